"""Every kind of model gets the readings that it can give, by whichever route, and a reason for the rest."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from instruments import battery
from instruments.core import subject as subject_module
from instruments.core.measures import NEEDS
from instruments.core.readings import Readings, column, rows
from instruments.core.size import Size
from instruments.core.subject import SITES, Subject
from instruments.costs import measuring_bytes, measuring_seconds
from instruments.embedding.ablation import block_ablation
from instruments.product.fourier import key_losses
from instruments.published.cell import whole_cell
from model.architectures import Transformer
from model.architectures.transformer import B_IN, B_O, B_OUT, B_Q, B_U, B_V
from model.planted import fourier_circuit, irrep_circuit, to_mlp, to_transformer
from model.protocol import LogitsModel
from model.settings import Settings
from model.training.loop import network_from_flat
from model.training.split import draw_split
from model.weights import initial_weights
from tests.helpers import group
from tests.instruments.helpers import FIXED, measure_fixed


def _untrained(**settings):
    chosen = Settings(**{"width": 8, "neurons": 32} | settings)
    return network_from_flat(chosen, 24, initial_weights(chosen, 24, 0))


def _with_biases():
    shapes = {B_Q: (4, 2), B_V: (4, 2), B_O: (8,), B_IN: (32,), B_OUT: (8,), B_U: (24,)}
    generator = torch.Generator().manual_seed(0)
    biases = {name: torch.randn(shape, generator=generator) for name, shape in shapes.items()}
    return Transformer({**_untrained().weights, **biases}, "gelu")


class WithoutNeurons:
    def __init__(self, network):
        self._network, self.embedding = network, network.embedding

    def run(self, pairs=None, embedding=None):
        found = self._network.run(pairs, embedding)
        return found._replace(**dict.fromkeys(["pre", "post", "mlp_logits"], found.logits[:, :0]))


@cache
def _planted():
    return to_transformer(irrep_circuit(group("S4"), [1, 3]))


NETWORKS = {
    "narrow": _untrained,
    "wide": lambda: _untrained(width=32),
    "biases": _with_biases,
    "mlp": lambda: _untrained(architecture="mlp"),
    "two layers": lambda: _untrained(layers=2, norm="layer"),
}
MODELS = {
    "logits": (lambda: LogitsModel(_planted().run().logits.numpy()), {"embedding", "neurons", "patching"}),
    "no neurons": (lambda: WithoutNeurons(_planted()), {"neurons", "patching"}),
    "two layers": (NETWORKS["two layers"], set()),
    "planted": (_planted, set()),
}


@pytest.mark.parametrize("name", MODELS)
def test_each_measure_has_a_value_or_a_reason(name):
    build, lacking = MODELS[name]
    readings = measure_fixed(build(), group("S4"), draw_split(group("S4"), 0))
    assert not readings.values.keys() & readings.undefined.keys()
    for measure in battery.declared_measures(24).values():
        if lacking.intersection(measure.needs) and measure.instrument in FIXED:
            assert readings.undefined[measure.name] in {NEEDS[need] for need in lacking}
        elif measure.instrument in FIXED:
            assert measure.name in readings.values or readings.undefined[measure.name] not in NEEDS.values()
    assert {"product_share_logits", "readout_r2_entries", "restricted_loss"} <= readings.values.keys()


@pytest.mark.parametrize("name", ["logits", "no neurons"])
def test_what_a_poorer_model_can_give_is_what_the_whole_network_gives(name):
    whole, poorer = (measure_fixed(model, group("S4")) for model in (_planted(), MODELS[name][0]()))
    assert np.flatnonzero(column(poorer.blocks, "occupied")).tolist() == [1, 3]
    assert len(poorer.values) > 35
    del poorer.values["occupied_energy"]  # with no embedding, it is a share of the logits
    assert poorer.values == pytest.approx({name: whole.values[name] for name in poorer.values}, abs=2e-3)


@pytest.mark.parametrize("fold", [True, False])
@pytest.mark.parametrize("name", NETWORKS)
def test_every_route_gives_the_network_s_own_activations(name, fold, monkeypatch):
    monkeypatch.setattr(Size, "fold_pays", lambda size, pairs: size.folds and (fold or not size.heads))
    network, rng = NETWORKS[name](), np.random.default_rng(0)
    subject, expected = Subject(network, group("S4")), network.run()
    for site in (site for site in SITES if subject.widths[site]):
        values = getattr(expected, site).numpy()
        values = values - values.mean(1, keepdims=True) if site.endswith("logits") else values
        table, compact = (np.concatenate(list(subject.tables(site, compact))) for compact in (False, True))
        np.testing.assert_allclose(table.reshape(len(table), -1).T, values, atol=1e-4)
        assert (compact**2).sum() == pytest.approx((values**2).sum(), rel=1e-5)

    (component, other), scales = rng.standard_normal((2, *subject.embedding.shape)), np.array([0, 0.5, 0.5, 1, -2])
    lines, pairs = [(component, scales), (other, scales[1:])], subject.scored[:100]
    for (step, scales), found in zip(lines, subject.passes.predict_along(subject.embedding, lines, pairs), strict=True):
        edits = torch.tensor(subject.embedding + scales[:, None, None] * step, dtype=torch.float32)
        assert (found == network.run(torch.from_numpy(pairs), edits).logits.argmax(-1).numpy()).mean() > 0.995


@given(st.lists(st.sampled_from([0, 1e-9, 1e-3, 0.5, 0.5 + 1e-9, 1]), max_size=8))
def test_skipping_edits_that_change_nothing_changes_nothing(nudges):
    subject, pairs = Subject(_planted(), group("S4")), np.arange(20)
    edits = [subject.embedding * (1 + nudge) for nudge in nudges]
    found = subject.read_logits(edits, pairs, lambda logits, _: logits[..., 0])
    assert len(found) == len(edits)
    for edit, logits in zip(edits, found, strict=True):
        expected = _planted().run(torch.from_numpy(pairs), torch.tensor(edit, dtype=torch.float32)).logits[:, 0]
        np.testing.assert_allclose(logits, expected, atol=2e-4)


@pytest.mark.parametrize("name", ["biases", "mlp", "two layers"])
def test_holding_neurons_at_their_means(name):
    network, pairs = NETWORKS[name](), torch.arange(0, 576, 7)
    subject = Subject(network, group("S4"))
    held = [3, 5, subject.widths["post"] - 1]
    means, seen = network.run(pairs).post.mean(0), []

    def hold(site, value):
        if site.endswith("post") and "resid" not in site:
            for neuron in (neuron for neuron in held if neuron // 32 == len(seen)):
                (value[:, -1] if value.ndim == 3 else value)[:, neuron % 32] = means[neuron]
            seen.append(site)
        return value

    expected = network.forward(network.embedding, pairs // 24, pairs % 24, hold)
    assert (expected - network.run(pairs).logits).abs().max() > 0.01
    np.testing.assert_allclose(subject.passes.patcher(pairs.numpy())(np.array(held)), expected, atol=1e-4)


def test_a_snapshot_is_read_against_the_blocks_that_it_will_occupy():
    found = group("C23")
    early, late = (to_mlp(fourier_circuit(found, frequencies)) for frequencies in ([2, 5], [3, 7]))
    assert key_losses(early, found).values["key_logit_share"] > 0.9
    assert key_losses.on(Subject(early, found, final=Subject(late, found))).values["key_logit_share"] < 0.05


def test_edits_are_scored_on_a_sample_only_where_there_is_no_split(monkeypatch):
    found = group("S4")
    whole = block_ablation(_planted(), found).values
    monkeypatch.setattr(subject_module, "EDIT_PAIRS", 50)
    split = draw_split(found, 0)
    assert sorted(Subject(_planted(), found, split).edit_pairs) == split.clean.tolist()
    sampled = measure_fixed(_planted(), found).values
    assert sampled["scored_pairs"] == 576 and sampled["ablation_damage"] * 50 % 1 == pytest.approx(0)
    assert sampled["ablation_damage"] == pytest.approx(whole["ablation_damage"], abs=0.2)


def test_progress_rises_in_small_steps_to_one():
    subject, reports = Subject(_planted(), group("S4")), []
    battery.read(subject, FIXED, lambda done, name: reports.append((done, name)))
    shares = [done for done, _ in reports]
    assert list(dict.fromkeys(name for _, name in reports)) == FIXED
    assert (shares[0], shares[-1]) == (0, 1) and len(shares) > 3 * len(FIXED)
    assert all(-1e-12 <= later - earlier < 0.2 for earlier, later in pairwise(shares))


@pytest.mark.parametrize("settings", [Settings(), Settings(architecture="mlp"), Settings(layers=2)], ids=str)
def test_costs_grow_with_the_job(settings):
    seconds = [measuring_seconds(settings, order) for order in (6, 64, 256, 1024)]
    assert seconds == sorted(seconds) and 0.3 < seconds[1] < 20
    assert measuring_seconds(settings, 64, published=True) > seconds[1]
    many, few = (measuring_seconds(settings, 64, group=group(text)) for text in ("64,267", "64,1"))
    assert many > 1.5 * few
    assert measuring_bytes(settings, 64) < measuring_bytes(settings, 256) <= measuring_bytes(settings, 1024) < 4e9


def test_a_cell_is_read_from_its_seeds():
    def seed(left, excess, sufficiency):
        blocks = rows("block", rank=[1, 1, 4], left_energy=left, right_energy=[1, 1, 4])
        for cells, value in zip(blocks[1:], excess, strict=True):
            cells["published.ablation_excess"] = value
        quotients = [
            {"quotient": str(order), "order": order, "sufficiency_excess": value}
            | {"necessity_excess": value / 2, "accuracy_restricted": 1}
            for order, value in zip((2, 3), sufficiency, strict=True)
        ]
        return Readings({"neurons": 50}, blocks=blocks, quotients=quotients)

    found = whole_cell([seed([0, 6, 0], [0.9, 0.5], [0.6, 0.5]), seed([0, 0, 6], [0.0, 0.5], [0.0, 0.3])]).values
    expected = {
        "pooled_tv": (1 / 3 + 0) / 2,
        "pooled_tv_nontrivial": (0.3 + 0) / 2,
        "pooled_tv_nontrivial_floor": (2 * 0.2 * 0.8 / (np.pi * 100)) ** 0.5,
        "largest_mean_excess": 0.5,
        "cell_quotient_order": 3,
        "cell_quotient_necessity_excess": 0.2,
    }
    assert {name: found[f"published.{name}"] for name in expected} == pytest.approx(expected)
