"""Each rule that chooses or judges, on a case made so that a near miss of the rule gives another answer."""

import numpy as np
import pytest
import torch

from instruments.core.readings import column
from instruments.core.subject import Subject
from instruments.embedding import quotients
from instruments.embedding.sufficiency import minimal_set
from instruments.neurons.accounts import accounts
from instruments.neurons.cosets import coset_concentration
from instruments.neurons.purity import neuron_purity
from instruments.occupancy import occupied_set
from instruments.product.readout import readout
from instruments.product.share import product_share
from instruments.published.quotients import published_quotient
from instruments.published.used_set import used_set_audit
from model.architectures import MLP
from model.planted import coset_circuit, irrep_circuit, to_mlp
from model.training.split import draw_split
from tests.helpers import group
from tests.instruments.helpers import TableModel


def _planted(blocks):
    return to_mlp(irrep_circuit(group("S4"), blocks))


def test_a_small_quotient_must_win_by_more_than_its_luck(monkeypatch):
    kernels, _ = group("S4").normal_subgroups(10)
    excess = np.tile(np.where(kernels.sum(1) == 12, 0.4, 0.3), (3, 1))  # the quotient of order 2 leads
    names = ("sufficiency_excess", "necessity_excess", "accuracy_restricted", "accuracy_ablated")
    tests = quotients.QuotientTests(kernels, True, dict.fromkeys(names, excess))
    monkeypatch.setattr(quotients.quotient_tests, "on", lambda subject: tests)
    assert quotients.quotient_coordinates(_planted([3]), group("S4")).values["quotient_order"] == 6
    assert published_quotient(_planted([3]), group("S4")).values["published.quotient_order"] == 2


def test_the_minimal_set_is_chosen_on_training_pairs_and_scored_on_clean_ones(monkeypatch):
    split, asked = draw_split(group("S4"), 0), []
    subject = Subject(_planted([3, 4]), group("S4"), split)
    predict = subject.predict
    monkeypatch.setattr(subject, "predict", lambda edits, pairs: asked.append(set(pairs)) or predict(edits, pairs))
    assert minimal_set.on(subject).values["minimal_blocks"] == 1
    *searched, scored = asked
    assert set().union(*searched) == set(split.train) and scored == set(split.clean)


def test_the_published_verdicts_drop_the_mean_and_need_every_block():
    centred = _planted([1, 3])
    weights = dict(centred.weights)
    weights |= {"W_E": weights["W_E"] + 3, "b": weights["b"] - 3 * weights["W"].sum(0)}  # the same logits

    def verdicts(network, excess):
        values = used_set_audit(network, group("S4"), blocks=[1, 3], excess=excess).values
        assert values["published.retention_average"] == 1
        return [values[f"published.{name}"] for name in ("sufficient", "minimal", "sufficient_and_minimal")]

    assert verdicts(centred, [0, 0.1, 0, 0.1, 0]) == [1, 1, 1]
    assert verdicts(centred, [0, 0.01, 0, 0.1, 0]) == [1, 0, 0]
    assert verdicts(MLP(weights), [0, 0.1, 0, 0.1, 0]) == [0, 1, 0]


def test_noise_in_a_small_group_has_no_key_irreps():
    found = [readout(TableModel(x), group("S3")) for x in np.random.default_rng(0).standard_normal((5, 6, 6, 6))]
    assert max(column(readings.blocks, "character_cosine").max() for readings in found) > 0.05
    assert [readings.values["key_irreps"] for readings in found] == [0] * 5


def test_the_occupied_set_covers_both_of_an_mlp_s_operands():
    left, right = (torch.tensor(group("S4").blocks[j].basis, dtype=torch.float32) for j in (3, 4))
    network = MLP({"W_x": left, "W_y": right / 100, "W": torch.eye(18), "W_U": torch.ones(18, 24)})
    assert np.flatnonzero(column(occupied_set(network, group("S4")).blocks, "occupied")).tolist() == [3, 4]


def test_a_nearly_empty_block_gets_no_held_out_share():
    logits = _planted([3]).run().logits.numpy().reshape(24, 24, 24)
    model = TableModel(logits + 0.01 * np.random.default_rng(0).standard_normal(logits.shape))
    blocks = product_share(model, group("S4"), draw_split(group("S4"), 0)).blocks
    assert "product_share_logits" in blocks[1] and "product_share_logits_heldout" not in blocks[1]
    assert blocks[3]["product_share_logits_heldout"] == pytest.approx(1, abs=0.05)


def test_rank_is_counted_over_the_quaternions():
    """In Q8's block every function is one quaternionic entry, though it has two equal singular values."""
    found = group("Q8")
    readings = neuron_purity(to_mlp(irrep_circuit(found, found.min_faithful_blocks)), found)
    assert "rank one" in readings.undefined["neuron_rank_one"]


@pytest.mark.parametrize(("null", "kind"), [(0.5, "account_both"), (0.85, "account_forced")])
def test_cosets_count_only_if_they_leave_far_less_than_their_null(null, kind):
    found = group("S4")
    subject = Subject(to_mlp(coset_circuit(found, found.subgroups.members[found.subgroups.orders == 6])), found)
    for cells in coset_concentration.on(subject).neurons:
        cells |= {"coset_concentration": 0.95, "coset_concentration_same_rank": null}
    assert accounts.on(subject).values[kind] == pytest.approx(1)
