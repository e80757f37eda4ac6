"""Recovering a group, and its tokens, from answers alone."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from algebra import InputError
from instruments.diagnosis import read_task, require_right_table
from model.answers.recovery import recover_group
from model.answers.relabelling import relabelled
from model.planted import irrep_circuit, to_mlp, to_transformer
from model.protocol import LogitsModel, neuron_patcher
from model.training.split import draw_split
from tests.helpers import group, groups

A, B = np.indices((13, 13))


def logits_of(table, outputs=None):
    return np.eye(outputs or np.max(table) + 1, dtype=np.float32)[table]


def with_mistakes(table, share, seed=0):
    random, n = np.random.default_rng(seed), len(table)
    wrong = random.permutation(table.size)[: int(share * table.size)]
    spoilt = table.copy()
    spoilt.flat[wrong] = (table.flat[wrong] + random.integers(1, n, len(wrong))) % n
    return spoilt


def assert_multiplies(task):
    assert np.array_equal(task.model.run().logits.argmax(1).numpy(), task.group.table.ravel())


@given(groups(48, 6), st.integers(0, 999), st.sampled_from([0, 0.03, 0.09]))
def test_any_isotope_is_recovered_through_its_mistakes(found, seed, share):
    random = np.random.default_rng(seed)
    rows, columns, answers = (random.permutation(found.order) for _ in range(3))
    exact = answers[found.table[np.ix_(rows, columns)]]
    task = read_task(logits_of(with_mistakes(exact, share, seed), found.order))
    assert task.group.id == found.id and task.inferred and "inferred" in task.notes[0]
    assert np.array_equal(exact[np.ix_(task.left, task.right)], task.answers[task.group.table])
    assert task.accuracy == pytest.approx(1 - int(share * exact.size) / exact.size)


@given(groups(32, 2), st.integers(0, 99))
def test_a_groups_own_table_keeps_its_numbering(found, seed):
    table = found.relabelled_table(np.random.default_rng(seed).permutation(found.order))
    model = LogitsModel(logits_of(table))
    task = read_task(model)
    assert task.model is model and np.array_equal(task.group.table, table) and not task.relabelled


def test_mistakes_that_keep_to_one_token_or_one_subgroup():
    found = group("64,74")
    unlearnt = found.table.copy()
    unlearnt[5], unlearnt[:, 9] = 0, np.random.default_rng(0).integers(64, size=64)
    never_said = np.where(found.table == 3, 4, found.table)
    centre = np.flatnonzero((found.table == found.table.T).all(1))[-1]
    off_by_centre = np.where(
        np.random.default_rng(0).random((64, 64)) < 0.09, found.table[centre][found.table], found.table
    )
    for table in (unlearnt, never_said, off_by_centre):
        assert np.array_equal(read_task(logits_of(table, 64)).group.table, found.table)


def test_the_largest_order():
    tokens = np.arange(1024)
    exact = (tokens[:, None] - tokens) % 1024
    assert recover_group(with_mistakes(exact, 0.05)).agreement(exact) == 1


@pytest.mark.parametrize(
    ("table", "group_id", "note"),
    [
        ((A - B) % 13, (13, 1), "computes ab⁻¹"),
        ((A + 2 * B) % 13, (13, 1), "relabelled"),
        (A * B % 13, (12, 2), "left out: 0, 13."),
        (A * B**11 % 13, (12, 2), "computes ab⁻¹"),
        ((A * B**11 % 13)[:, 1:], (12, 2), "left out"),  # a divisor is never 0
        (np.pad((A + B) % 13, (0, 1)), (13, 1), "left out: 13."),  # "=" as an operand
    ],
)
def test_the_usual_tasks_on_residues(table, group_id, note):
    for task in (read_task(logits_of(table, 14)), read_task(logits_of(table, 14), table)):
        assert task.group.id == group_id and task.accuracy == 1 and note in " ".join(task.notes)
        assert_multiplies(task)


def test_a_named_group_is_read_in_its_own_terms_and_a_table_must_agree():
    s4 = group("S4")
    shuffled = s4.relabelled_table(np.random.default_rng(0).permutation(24))
    for table, said, refusal in (
        (s4.table[:, s4.inverse], "computes ab⁻¹", "computes ab⁻¹"),
        (s4.table.T, "computes ba", "transposed"),
        (shuffled, "tokens in another order", "tokens in another order"),
    ):
        task = read_task(logits_of(table), s4)
        assert task.group is s4 and said in task.notes[0] and not task.inferred
        assert_multiplies(task)
        with pytest.raises(InputError, match=refusal):
            read_task(logits_of(table), s4.table, unfinished=True)
        with pytest.raises(InputError, match=refusal):
            require_right_table(LogitsModel(logits_of(table)), s4)


def test_two_exchanged_tokens_are_not_taken_for_mistakes():
    s5 = group("S5")
    table = s5.relabelled_table(np.array([0, 2, 1, *range(3, 120)]))
    assert (table == s5.table).mean() > 0.9
    assert read_task(logits_of(table), s5).accuracy == 1


@pytest.mark.parametrize(
    ("table", "given_group", "cause"),
    [
        ((A * A + B) % 13, None, "each answer once"),
        ((A * B % 12)[:12, :12], None, "each answer once"),
        (2 * ((A + B) % 6)[:12, :12], None, "each answer once"),  # answers in a subgroup
        (
            [[0, 1, 2, 3, 4], [1, 0, 3, 4, 2], [2, 4, 0, 1, 3], [3, 2, 4, 0, 1], [4, 3, 1, 2, 0]],
            None,
            "quasigroup|to be sure",
        ),
        (with_mistakes((A + B) % 13, 0.2), None, "80.5% of the pairs"),
        (with_mistakes((A + B) % 13, 0.2), "C13", "--unfinished"),
        ((A + B) % 13, "A4", "given group has order 12"),
        (A[:8, :8] ^ B[:8, :8], "4,2", "given group has order 4"),  # the first tokens are a subgroup
        ((A + B) % 13, "S4", "13 outputs"),
        (A[:8, :8] ^ B[:8, :8], "8,3", r"table of SmallGroup\(8,5\)"),
    ],
)
def test_anything_else_is_refused_by_name(table, given_group, cause):
    with pytest.raises(InputError, match=cause):
        read_task(logits_of(table, len(table)), given_group and group(given_group))


def test_a_given_table_with_a_slip_is_refused_at_the_cell():
    table = (A - B) % 13
    slipped = table.copy()
    slipped[4, 2] = 0
    with pytest.raises(InputError, match="row 4 and column 2 should hold 2"):
        read_task(logits_of(table), slipped)


def test_a_model_that_has_only_memorised():
    found = group("C13")
    split = draw_split(found, 0, 0.4)
    table = np.random.default_rng(0).integers(13, size=(13, 13))
    table.flat[split.train] = found.table.flat[split.train]
    assert np.array_equal(read_task(logits_of(table), found, split).split.clean, split.clean)
    assert read_task(logits_of(table), found, unfinished=True).accuracy < 0.5
    with pytest.raises(InputError, match="--unfinished"):
        read_task(logits_of(table), found, draw_split(found, 1, 0.4))


def test_training_pairs_follow_the_relabelling():
    assert read_task(logits_of((A - B) % 13), split=[[2, 3]]).split.train.tolist() == [2 * 13 + 10]
    assert read_task(logits_of(A * B % 13), split=[[0, 3], [2, 3]]).split.train.tolist() == [1 * 12 + 2]


@pytest.mark.parametrize("build", [to_mlp, to_transformer])
@pytest.mark.parametrize("same_operands", [True, False])
def test_a_relabelled_network_keeps_its_neurons_and_takes_edits(build, same_operands):
    network, random = build(irrep_circuit(group("8,3"), [4])), np.random.default_rng(0)
    left, right, answers = (random.permutation(8) for _ in range(3))
    right = left if same_operands else right
    model, pairs = relabelled(network, left, right, answers), torch.tensor((left[:, None] * 8 + right).ravel())
    ours, theirs = model.run(), network.run(pairs)
    assert torch.allclose(ours.post, theirs.post, atol=1e-4)
    assert torch.allclose(ours.logits, theirs.logits[:, answers], atol=1e-4)
    assert torch.allclose(ours.mlp_logits, theirs.mlp_logits[:, answers], atol=1e-4)
    halved = network.run(pairs, network.embedding / 2).logits[:, answers]
    assert torch.allclose(model.run(embedding=model.embedding / 2).logits, halved, atol=1e-4)
    silenced = neuron_patcher(model)(0 * ours.post, torch.arange(64))
    assert torch.allclose(silenced, ours.logits - ours.mlp_logits, atol=1e-4)


@pytest.mark.parametrize(
    ("logits", "cause"),
    [
        (np.zeros((24, 5)), r"shape \[24, 5\]"),
        (np.zeros((25, 3, 5)), "last position"),
        (np.zeros((5, 5, 4)), "an output for every element"),
        (np.zeros((5, 5, 5), complex), "real numbers"),
        ([[1, 2], [3]], "equal length"),
        (np.where(np.arange(125).reshape(25, 5) == 38, np.nan, 0), r"3 for the pair \(1, 2\) is nan"),
    ],
)
def test_bad_logits_get_one_line(logits, cause):
    with pytest.raises(InputError, match=cause):
        LogitsModel(logits)
