"""Ablating and patching, held to edits of the weights and to networks whose algorithm is known."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from algebra import InputError
from model.planted import irrep_circuit, to_mlp, to_transformer
from model.probing import trace
from model.settings import Settings
from model.training.loop import network_from_flat
from model.weights import initial_weights
from tests.helpers import group

DEEP = Settings(width=8, heads=2, layers=2, norm="layer", activation="gelu")


@pytest.fixture(autouse=True)
def several_passes(monkeypatch):
    monkeypatch.setattr(trace, "PASS_PAIRS", 100)


@pytest.fixture
def deep():
    return network_from_flat(DEEP, 12, initial_weights(DEEP, 12, 0))


def _without(network, rows):
    weights = {name: x.clone() for name, x in network.weights.items()}
    for name, chosen in rows.items():
        weights[name][chosen] = 0
    return replace(network, weights=weights)


def test_pairs_are_given_in_three_ways(deep):
    whole = deep.activations()
    torch.testing.assert_close(whole.logits, deep.run().logits)
    for some in (deep.activations(9, [1, 5]), deep.activations(pairs=np.array([109, 113]))):
        torch.testing.assert_close(dict(some), {name: x[[109, 113]] for name, x in whole.items()})
    assert list(deep.activations(sites="blocks.1.attn.z")) == ["blocks.1.attn.z", "logits"]
    assert len(repr(whole)) < 360


def test_zeroing_is_deleting_the_weights_that_read_them(deep):
    cut = _without(deep, {"blocks.0.mlp.W_out": [3], "blocks.1.mlp.W_out": [0, 5], "blocks.1.attn.W_O": [0]})
    for chosen in ({"neurons": [3, 16, 21], "heads": 2}, {"neurons": {0: 3, 1: np.array([0, 5])}, "heads": {1: [0]}}):
        torch.testing.assert_close(deep.ablate(**chosen, to="zero").logits, cut.run().logits)


def test_the_mean_is_over_all_pairs_at_each_position(deep):
    name = "blocks.0.mlp.post"
    intact = deep.activations()[name]
    expected = intact[[14]].clone()
    expected[..., 4] = intact.mean(0)[..., 4]
    torch.testing.assert_close(deep.ablate(1, 2, neurons=[4])[name], expected)


@pytest.mark.parametrize("realise", [to_transformer, to_mlp])
def test_only_the_planted_block_matters(realise):
    a4 = group("A4")
    *others, planted = a4.blocks
    network = realise(irrep_circuit(a4, [planted.index]))
    assert network.ablate(blocks=others, group=a4).accuracy(a4) == 1
    assert network.ablate(blocks=planted.name, group=a4).accuracy(a4) == pytest.approx(1 / 12)
    a, b, c, d = np.random.default_rng(0).integers(12, size=(4, 250))
    for blocks, expected in [([planted.index], a4.table[c, d]), (others, a4.table[a, b])]:
        assert network.patch(a, b, source=(c, d), blocks=blocks, group=a4).answers.tolist() == expected.tolist()


def test_patching_every_block_is_running_the_source(deep):
    a4 = group("A4")
    patched = deep.patch([1, 2], 3, source=([4, 5], [6, 7]), blocks=a4.blocks, group=a4)
    torch.testing.assert_close(patched.logits, deep.activations([4, 5], [6, 7]).logits)
    for source in ([4, 5], (4,), ([4, 5, 6], 0)):
        with pytest.raises(InputError, match="source must"):
            deep.patch([1, 2], 3, source=source)


def test_an_mlp_has_no_heads():
    with pytest.raises(InputError, match="no heads"):
        to_mlp(irrep_circuit(group("S3"), [2])).ablate(heads=[0])


def test_the_block_of_the_constants_is_its_own_mean(deep):
    a4 = group("A4")
    torch.testing.assert_close(deep.ablate(blocks=[0], group=a4).logits, deep.run().logits)
    centred = deep.run(embedding=deep.embedding - deep.embedding.mean(0)).logits
    torch.testing.assert_close(deep.ablate(blocks=[0], group=a4, to="zero").logits, centred)


def test_patching_the_head_that_reads_an_operand_replaces_that_operand():
    a4 = group("A4")
    network = to_transformer(irrep_circuit(a4, a4.min_faithful_blocks))
    assert network.activations(3, 5)["blocks.0.attn.pattern"][0, :2, -1].round().tolist() == [[1, 0, 0], [0, 1, 0]]
    a, b = np.divmod(np.arange(144), 12)
    assert network.patch(source=(7, 2), heads=[0]).answers.tolist() == a4.table[7, b].tolist()
    assert network.patch(source=(7, 2), heads=[1]).answers.tolist() == a4.table[a, 2].tolist()
    every_neuron = range(network.run().post.shape[1])
    assert network.patch(source=(b, a), neurons=every_neuron).answers.tolist() == a4.table[b, a].tolist()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"a": 12, "b": 0}, "a must be whole numbers from 0 to 11"),
        ({"a": 1}, "both a and b"),
        ({"a": [1, 2], "b": [1, 2, 3]}, "shape"),
        ({"pairs": []}, "no pair"),
        ({"neurons": [-1]}, "from 0 to 31"),
        ({"neurons": np.ones(32, dtype=bool)}, "whole numbers"),
        ({"heads": [(1, 0)]}, "dict of such lists by layer"),
        ({"heads": {2: [0]}}, "layers must be"),
        ({"blocks": [1]}, "pass group="),
        ({"blocks": [1], "group": "S3"}, "has 6"),
        ({"blocks": ["9z"], "group": "A4"}, "no block '9z'"),
        ({"to": "median"}, "median"),
        ({"sites": ["pattern"]}, "did you mean 'blocks.0.attn.pattern'"),
    ],
)
def test_bad_requests_are_named(deep, wrong, message):
    with pytest.raises(InputError, match=message):
        deep.ablate(**{key: group(x) if key == "group" else x for key, x in wrong.items()})


def test_too_many_activations_are_refused(deep, monkeypatch):
    monkeypatch.setattr(trace, "MOST_BYTES", 10_000)
    with pytest.raises(InputError, match="name the sites"):
        deep.activations()
    assert deep.activations(sites=[]).logits.shape == (144, 12)
