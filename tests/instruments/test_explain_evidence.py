"""The evidence about a network's insides reads true where the insides are known."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from instruments.core.subject import Subject
from instruments.explain import Explanation, explain
from instruments.explain.circuits.rho_sets import find_rho_sets
from instruments.explain.evidence.neurons import read_neurons
from instruments.explain.extraction.polishing import _Contests, _moved, _shortfall
from instruments.explain.extraction.search import extracted
from instruments.explain.words.evidence import evidence_sentences
from model.planted import Circuit, irrep_circuit, to_mlp
from model.planted.controls import untrained
from model.planted.sieve import cutting_blocks, planted_sieve, rho_set_circuit
from model.protocol import ModuleModel
from tests.helpers import group
from tests.sieves import characters, explained, planted


def test_neurons_sort_by_stage_and_a_lost_stage_leaves_errors_in_its_subgroup():
    found = explained("32,49")
    assert [cells["neurons"] for cells in found.stages] == [2, 2, 2, 2, 32]
    assert found.readings.values["stage_purity"] == pytest.approx(1)
    last = found.stages[-1]
    assert (found.group.generated(last["ablated_subgroup"]) == found.program.stages[-1].before).all()
    assert last["ablation_predicted"] and last["ablated_accuracy"] == pytest.approx(0.5, abs=0.06)


def test_the_program_predicts_shuffles_that_the_characters_do_not():
    values = explained("32,49").readings.values
    assert min(values["interventions_predicted"], values["interventions_predicted_by_blocks"]) > 0.9
    assert values["interventions_predicted_characters"] < 0.6


def test_the_characters_predict_shuffles_of_a_network_that_computes_them():
    g = group("C11")
    values = explain(to_mlp(irrep_circuit(g, [1, 3, 4])), g).readings.values
    assert values["interventions_predicted_characters"] > 0.85


def test_a_share_of_very_few_changed_answers_is_not_quoted():
    found = deepcopy(explained("Q8").readings)
    assert "of the changed answers" in " ".join(evidence_sentences(Explanation(group("Q8"), found)))
    for cells in found.stages:
        cells["answers_changed"] = 0.005
    said = " ".join(evidence_sentences(Explanation(group("Q8"), found)))
    assert "too few to test on" in said and "of the changed answers" not in said


def test_one_block_is_no_test_and_logits_have_no_neurons():
    g = group("C5")
    assert "only one" in explain(to_mlp(irrep_circuit(g, [1])), g).readings.undefined["interventions_predicted"]
    undefined = explain(characters(g, 1), g).readings.undefined
    assert "embedding" in undefined["interventions_predicted"] and "neurons" in undefined["stage_purity"]


class _HalfGated(nn.Module):
    """C2 x C2. One sign is multiplied before the ReLU, as attention can, and the other by the ReLU."""

    def __init__(self, signs):
        super().__init__()
        self.embed, self.hidden = nn.Embedding.from_pretrained(signs), nn.Identity()
        self.out = nn.Linear(6, 4, bias=False)
        self.out.weight.data = torch.cat(
            [signs[:, :1], -signs[:, :1], signs[:, 1:] * torch.tensor([0.5, 0.5, -0.5, -0.5])], dim=1
        )

    def forward(self, a, b):
        (gate, x), (value, y) = self.embed(a).T, self.embed(b).T
        neurons = [2 + gate * value, 2 - gate * value, x + y, -x - y, x - y, y - x]
        return self.out(self.hidden(torch.stack(neurons, dim=1)).relu())


def test_attention_and_the_relu_get_their_shares():
    g = group("C2 x C2")
    signs = torch.tensor(2 * np.hstack([g.blocks[1].basis, g.blocks[2].basis]), dtype=torch.float32)
    found = explain(ModuleModel(_HalfGated(signs), 4, "embed", "hidden", "out"), g)
    shares = {cells["blocks"][0]: cells["attention_share"] for cells in found.stages}
    assert found.proved and shares == pytest.approx({1: 1, 2: 0}, abs=1e-4)
    assert explained("D8").readings.values["attention_share"] == pytest.approx(0, abs=1e-4)


def _a5_circuit(v=None):
    g = group("A5")
    subgroup = g.subgroups.members[g.subgroups.orders == 5][0]
    return g, subgroup, rho_set_circuit(g, 1, subgroup, v, seed=9)  # a margin wide enough to bear some damage


def test_a_rho_set_circuit_is_recognised_and_its_ideal_form_mends_it():
    g, subgroup, whole = _a5_circuit()
    kept = np.random.default_rng(0).random(144) < 0.98
    damaged = Circuit(whole.embedding, whole.left[:, kept], whole.right[:, kept], whole.votes[kept])
    for circuit, r2 in ((whole, 0.999), (damaged, 0.95)):
        found = explain(to_mlp(circuit), g)
        (row,) = [cells for cells in found.readings.circuits if cells["kind"] == "rho-set"]
        assert (row["block"], row["points"], row["orders"]) == (1, 12, [5, 5, 5])
        assert (g.conjugates(subgroup) == g.generated(row["reads_a"])).all(1).any()
        values = found.readings.values
        assert values["rho_set_share"] > 0.99 and values["rho_set_ideal_r2"] > r2
        assert values["rho_set_ideal_accuracy"] == values["rho_set_alone_accuracy"] == 1
        assert values["rho_set_removed_accuracy"] < 0.05
        assert f"on the 12 cosets of {found.circuits[0]['reads_a']}" in " ".join(str(found).split())


def test_a_circuit_whose_v_is_one_of_its_points_has_no_margin():
    g, subgroup, _ = _a5_circuit()
    point = np.linalg.eigh(g.blocks[1].real_matrices[subgroup].mean(0)).eigenvectors[:, -1]
    assert not explain(to_mlp(_a5_circuit(point)[2]), g).faithful


def test_neurons_that_multiply_entries_or_write_elsewhere_are_no_rho_set():
    assert explained("S4").readings.values["rho_set_share"] < 0.1
    g, _, circuit = _a5_circuit()
    subject = Subject(to_mlp(circuit), g)
    neurons = read_neurons.on(subject)
    assert len(find_rho_sets(g, neurons, np.arange(144))) == 1
    assert find_rho_sets(g, replace(neurons, writes=-neurons.writes), np.arange(144)) == []
    assert find_rho_sets(g, neurons, np.arange(12)) == []  # too few of the pairs of points


def test_each_stage_is_dated():
    g = group("D8")
    blocks = cutting_blocks(g)
    snapshots = {0: untrained(g).network, 10: planted_sieve(g, blocks[:2]).network, 40: planted("D8").network}
    snapshots[20] = snapshots[10]
    found = explain(planted("D8").network, g, snapshots=snapshots)
    assert [(cells["learnt_after"], cells["learnt_by"]) for cells in found.stages] == [(0, 10), (0, 10), (20, 40)]
    assert "stages 1 and 2 between epochs 0 and 10; stage 3 between epochs 20 and 40" in " ".join(str(found).split())
    censored = explain(snapshots[10], g, snapshots={0: snapshots[0], 10: snapshots[10]})
    assert [(cells["stage"], cells["learnt_by"]) for cells in censored.missing] == [(3, None)]


def test_a_program_keeps_tiny_leads():
    """One frequency of a long cycle leads by a thousandth of the logits' size."""
    g = group("C127")
    found = explain(characters(g, 1), g)
    assert found.proved and len(found.program.terms) <= 4


def test_the_polishing_gradients_match_differences():
    spectrum = extracted.on(Subject(planted("D8").network, group("D8"))).spectrum
    rng = np.random.default_rng(0)
    start, factors, step = 0.2 * rng.standard_normal((3, 3, len(spectrum.columns), 4))
    contests = _Contests(np.arange(64), rng.integers(8, size=64))
    for cost in (lambda x: _moved(start, x), lambda x: _shortfall(spectrum, x, contests)):
        slope = (cost(factors + 1e-6 * step)[0] - cost(factors - 1e-6 * step)[0]) / 2e-6
        assert slope != 0 and slope == pytest.approx((cost(factors)[1] * step).sum(), rel=1e-4)
