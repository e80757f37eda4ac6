"""Programs are recovered where they were planted, and not found where there are none."""

import gzip
import json
from contextlib import nullcontext
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algebra import InputError
from instruments.core.readings import Readings
from instruments.diagnosis import Task
from instruments.explain import Explanation, explain
from instruments.explain.words.functions import kind_of
from model.planted import fourier_circuit, to_mlp
from model.planted.controls import untrained
from model.planted.sieve import cutting_blocks, planted_sieve
from model.protocol import LogitsModel
from model.settings import Settings
from model.training import train
from tests.helpers import group, groups
from tests.sieves import characters, explained, logits_of, planted, scores_of
from verify.checker.claims import FalseClaim
from verify.checker.program import check_program


def _text(found):
    return " ".join(str(found).split())


def _outline(found):
    return [(cells["candidates"], cells["terms"]) for cells in found.stages]


@pytest.mark.parametrize(
    ("name", "last_irrep", "outline"),
    [
        ("D8", "real, degree 2", [(4, 1), (2, 1), (1, 4)]),
        ("Q8", "quaternionic, degree 2", [(4, 1), (2, 1), (1, 8)]),
        ("SL(2,3)", "complex, degree 2", [(8, 3), (1, 12)]),
        ("27,3", "complex, degree 3", [(9, 3), (3, 3), (1, 27)]),
        ("S4", "real, degree 3", [(12, 1), (4, 4), (1, 9)]),
        ("32,49", "real, degree 4", [(16, 1), (8, 1), (4, 1), (2, 1), (1, 16)]),
    ],
)
def test_a_planted_sieve_is_recovered(name, last_irrep, outline):
    sieve, found = planted(name), explained(name)
    assert list(zip(sieve.candidates, sieve.terms, strict=True)) == outline
    assert [cells["candidates"] for cells in found.stages] == list(sieve.candidates)
    assert sorted(block for cells in found.stages for block in cells["blocks"]) == sorted(sieve.blocks)
    # A complex product's last few terms may fall within the 3% that a fit leaves. A real one's rank is certain.
    slack = 3 if "complex" in last_irrep else 0
    assert _outline(found)[:-1] == outline[:-1] and 0 <= outline[-1][1] - found.stages[-1]["terms"] <= slack
    assert found.proved and found.faithful and found.r2 > 0.96 and found.agreement == 1
    assert found.account == "sieve" and last_irrep in _text(found)
    assert check_program(found.program_json()).candidates == list(sieve.candidates)


@settings(max_examples=12)
@given(groups(24, 2), st.integers(0, 99))
def test_what_is_reported_is_true_of_the_saved_program(g, seed):
    logits = logits_of(planted_sieve(g, cutting_blocks(g), seed).network)
    logits += 0.01 * np.random.default_rng(seed).standard_normal(logits.shape)
    found = explain(logits, g)
    scores = scores_of(found.program_json())
    centred = [(x - x.mean(2, keepdims=True)).ravel() for x in (scores, logits)]
    assert found.r2 == pytest.approx(np.corrcoef(*centred)[0, 1] ** 2, abs=1e-4)
    assert found.proved and (scores.argmax(2) == g.table).all()
    assert found.agreement == (scores.argmax(2) == logits.argmax(2)).mean()
    assert sum(cells["terms"] for cells in found.stages) == found.to_json()["terms"]
    assert found.program(1, 1) == g.table[1, 1] and (found.program.scores(0, 1) == scores[0, 1]).all()
    check_program(found.program_json())


def test_relabelling_changes_nothing():
    g, rng = group("32,7"), np.random.default_rng(0)
    logits = logits_of(planted("32,7").network) + 0.05 * rng.standard_normal((32, 32, 32))
    found, number = explain(logits, g), rng.permutation(32)
    old = np.argsort(number)
    renumbered = explain(logits[np.ix_(old, old, old)], g.relabelled(number))
    assert _outline(renumbered) == _outline(found) and renumbered.r2 == pytest.approx(found.r2, abs=1e-3)
    for ours, theirs in zip(found.program.stages, renumbered.program.stages, strict=True):
        assert (theirs.after[number] == ours.after).all()

    # With no group, and other tokens on each of the three axes.
    scrambled = logits[np.ix_(*(rng.permutation(32) for _ in range(3)))]
    recovered = explain(scrambled.reshape(-1, 32))
    assert recovered.to_json()["id"] == [32, 7] and recovered.proved
    assert [cells["candidates"] for cells in recovered.stages] == [cells["candidates"] for cells in found.stages]
    assert recovered.program_json()["table"] == scrambled.argmax(2).tolist()
    assert (scores_of(recovered.program_json()).argmax(2) == scrambled.argmax(2)).all()


def test_a_token_that_is_no_element_is_left_out_of_the_file():
    residues = np.arange(7)
    record = explain(np.eye(7)[np.outer(residues, residues) % 7]).program_json()
    assert record["table"][0] == [None] * 7 and record["table"][3] == [None, 3, 6, 2, 5, 1, 4]
    assert check_program(record).order == 6


def test_terms_in_c_alone_and_terms_that_join_blocks_are_found():
    g, (first, second, last) = group("D8"), planted("D8").blocks
    sign, other, entry = g.blocks[first].basis[:, 0], g.blocks[second].basis[:, 0], g.blocks[last].basis[:, 0]
    side = 2 * entry + 20 * np.einsum("a,b,c->abc", sign, other, entry)
    found = explain(logits_of(planted("D8").network) + side, g)
    side_blocks = {term.blocks for term in found.program.terms if term.main_block is None}
    assert side_blocks == {((0,), (0,), (last,)), ((first,), (second,), (last,))}
    assert found.r2 > 0.99 and " alone and 1 joining different irreps" in _text(found)


def test_a_stage_is_found_however_weak_it_is():
    g = group("32,7")
    found = explain(sum(10.0**-place * characters(g, block) for place, block in enumerate(cutting_blocks(g))), g)
    assert found.proved and found.faithful and found.stages[-1]["energy"] < 1e-6


def test_two_blocks_that_each_fail_alone_are_one_stage():
    g = group("C2 x D8")
    signs, (one, other) = cutting_blocks(g)[:-1], [block for block in g.blocks if block.degree == 2]

    # Each part has half of the products in ρ(abc⁻¹)[0, 0], and is zero for half of the values of a.
    def part(block, row):
        matrices = block.real_matrices
        return np.einsum("a,bj,cj->abc", matrices[:, 0, row], matrices[:, row], matrices[:, 0])

    found = explain(4 * sum(characters(g, block) for block in signs) + part(one, 0) + part(other, 1), g)
    assert found.proved and sorted(found.stages[-1]["blocks"]) == [one.index, other.index]
    alone = explain(4 * sum(characters(g, block) for block in signs) + part(one, 0), g)
    assert not alone.proved and alone.missing[0]["program_accuracy"] == pytest.approx(0.75)


def test_a_sieve_that_stops_short_lacks_its_last_stage():
    g = group("32,49")
    found = explain(planted_sieve(g, cutting_blocks(g)[:-1]).network, g)
    assert _outline(found) == [(16, 1), (8, 1), (4, 1), (2, 1)] and not (found.proved or found.faithful)
    assert [(cells["candidates_before"], cells["blocks"]) for cells in found.missing] == [(2, [])]
    assert found.summary == "No faithful program: the network has stages 1 to 4, and lacks stage 5 (2 → 1 candidates)."


def test_the_program_follows_the_network_and_not_the_table():
    g = group("D8")
    (centre,) = np.flatnonzero(explained("D8").program.stages[1].after & (g.elements != g.identity))
    first, second, last = planted("D8").blocks
    sign = np.sign(g.blocks[first].basis[:, 0] * g.blocks[first].basis[g.identity, 0])
    # The last stage has the wrong sign for half of the values of a.
    logits = 4 * (characters(g, first) + characters(g, second)) + sign[:, None, None] * characters(g, last)
    assert (logits.argmax(2) == np.where(sign[:, None] > 0, g.table, g.table[g.table, centre])).all()
    found = explain(_as_task(logits, g))
    values = found.readings.values
    assert values["program_accuracy"] == 0.5 and found.agreement == values["program_error_agreement"] == 1
    assert not (found.proved or found.faithful)


def _as_task(logits, g):
    """Take the numbering on trust. Left to itself, `explain` would find the table that these logits do multiply in."""
    return Task(g, LogitsModel(logits), g.elements, g.elements, g.elements, inferred=False, accuracy=0.5)


def _no_program(found):
    assert found.summary.startswith("No faithful program: the network has learnt no stage") and found.account == "none"
    assert (found.stages, found.proved, found.faithful, found.to_json()["terms"]) == ([], False, False, 0)


def test_nothing_is_found_in_an_untrained_network_or_in_constant_logits():
    control = untrained(group("16,6"))
    _no_program(explain(control.network, control.group, control.split))
    _no_program(explain(np.zeros((16, 16, 16)), control.group))


def test_nothing_is_found_in_shuffled_labels():
    g, small = group("16,6"), Settings(architecture="mlp", width=32, epochs=300, learning_rate=0.01)
    labels = np.random.default_rng(0).permutation(g.table.ravel()).reshape(16, 16)
    outcome = train(g, small, labels=labels)
    assert (logits_of(outcome.network).argmax(2) == labels).flat[outcome.split.train].mean() > 0.9
    _no_program(explain(outcome.network, g, outcome.split))


def test_a_memorised_table_gives_no_program_though_terms_fitted_to_it_would_multiply():
    g, rng = group("S4"), np.random.default_rng(0)
    known = rng.random((24, 24)) < 0.8
    lookup = 10 * np.eye(24)[g.table] * known[:, :, None] + 0.1 * rng.standard_normal((24, 24, 24))
    _no_program(explain(lookup, g))
    _no_program(explain(lookup, g, np.argwhere(known)))
    # With the sign truly learnt, that one stage is found.
    found = explain(lookup + 3 * characters(g, 1), g, np.argwhere(known))
    assert [cells["candidates"] for cells in found.stages] == [12] and not (found.proved or found.faithful)


def test_where_the_sieve_is_not_the_best_account_it_says_so():
    cyclic = explain(to_mlp(fourier_circuit(group("C23"), [2, 5, 9])), group("C23"))
    assert cyclic.account == "fourier" and "frequencies 2, 5 and 9" in cyclic.summary and _outline(cyclic) == [(1, 9)]
    whole = explain(np.eye(6)[group("S3").table], group("S3"))
    assert whole.account == "characters" and _outline(whole) == [(3, 1), (1, 7)]  # Strassen's seven
    a5 = group("A5")
    simple = explain(planted_sieve(a5, [1]).network, a5)
    assert simple.account == "one stage" and "there is no sieve" in _text(simple)


def test_a_large_character_is_written_down():
    for g, terms in ((group("A5"), 125), (group("55,1"), 375)):
        block = max(g.blocks, key=lambda block: block.degree)
        logits = (np.exp(0.2j) * block.irrep.character).real[g.table[g.inverse[g.table]]]
        found = explain(logits, g)
        assert found.proved and found.r2 > 0.99 and len(found.program.terms) <= terms


def test_functions_are_named():
    g = group("D8")
    sign, block = np.sign(g.blocks[1].basis[:, 0]).astype(int), g.blocks[4]
    entries = np.rint(block.real_matrices).astype(int)
    assert kind_of(g, np.ones(8, dtype=int), (0,)) == "constant"
    assert kind_of(g, sign, (1,)) == "sign"
    assert kind_of(g, entries[:, 0, 0], (4,)) == "signed coset indicator"
    assert kind_of(g, 3 * entries[:, 0, 0] + entries[:, 0, 1], (4,)) == "matrix entry"
    assert kind_of(g, 3 * entries[:, 0, 0] + 2 * entries[:, 1, 1], (4,)) == "sum of matrix entries"
    assert kind_of(g, 4 * g.generated([g.element_orders.tolist().index(2)]) - 1, (1, 4)) == "coset indicator"
    assert kind_of(group("C5"), np.array([3, 1, -2, -2, 1]), (1,)) == "cosine"


def test_stored_readings_give_the_same_words_and_file_without_the_network():
    found = explained("32,49")
    stored = json.dumps(asdict(found.readings), allow_nan=False)
    again = Explanation(found.group, Readings(**json.loads(stored)))
    assert (str(again), again.to_json(), again.program_json()) == (str(found), found.to_json(), found.program_json())
    assert len(gzip.compress(stored.encode())) < 4000
    with pytest.raises(InputError, match="no program"):
        Explanation(found.group, Readings())
    with pytest.raises(InputError, match="order 32"):
        Explanation(group("S3"), found.readings)


@pytest.mark.parametrize(
    ("logits", "cause"),
    [(np.full((6, 6, 6), np.nan), "finite"), (np.zeros((6, 5, 4)), "shape"), (np.zeros(216), "shape")],
)
def test_bad_logits_get_one_line(logits, cause):
    with pytest.raises(InputError, match=cause) as error:
        explain(logits, group("S3"))
    assert "\n" not in str(error.value)


@settings(max_examples=15)
@given(st.floats(0.85, 0.97), st.integers(0, 99))
def test_the_checker_agrees_with_the_verdict_on_half_learnt_tables(known_share, seed):
    g, rng = group("S4"), np.random.default_rng(seed)
    known = rng.random((24, 24, 1)) < known_share
    found = explain(np.where(known, 10 * np.eye(24)[g.table], 3 * rng.standard_normal((24, 24, 24))), g)
    assert not found.faithful
    with nullcontext() if found.proved else pytest.raises(FalseClaim, match="pair"):
        check_program(found.program_json())
