"""Planted predictors, which know the running product up to a subgroup that we choose."""

import numpy as np
import pytest

from algebra import InputError
from instruments.tracking import track
from model.sequences import draw_words
from tests.helpers import group


def _blurred(found, truth, members, side="left", noise=0.0):
    """Each answer is drawn from the right coset, or with the chance `noise` from the whole group."""
    random = np.random.default_rng(0)
    errors = random.choice(np.flatnonzero(members), truth.shape)
    answers = found.table[truth, errors] if side == "left" else found.table[errors, truth]
    return np.where(random.random(truth.shape) < noise, random.integers(found.order, size=truth.shape), answers)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", ["S4", "A5", "16,13"])
def test_every_subgroup_is_found_on_its_side_through_noise(name, side):
    found = group(name)
    inputs, targets = draw_words(found, 2000, 1)
    for members, conjugates in zip(found.subgroups.members, found.subgroups.sizes, strict=True):
        (position,) = track(found, inputs, _blurred(found, targets, members, side, noise=0.02)).positions
        assert position.members == tuple(np.flatnonzero(members))
        assert (position.subgroup_order, position.normal) == (members.sum(), conjugates == 1)
        assert position.side == (side if conjugates > 1 else "left")
        assert position.accuracy == pytest.approx(1 / members.sum(), abs=0.04)


def test_a_predictor_that_stalls_at_the_commutator_subgroup():
    s4 = group("S4")
    inputs, targets = draw_words(s4, 1000, 8)
    even = s4.mask(s4.power(2))
    found = track(s4, inputs, np.hstack([targets[:, :3], _blurred(s4, targets[:, 3:], even)]))
    assert [(x.subgroup_order, x.is_commutator_subgroup) for x in found.positions] == [(1, False)] * 3 + [
        (12, True)
    ] * 5
    exact, stalled = found.stretches()
    assert exact == ("0 to 2", "1.000", "order 1: it knows the product")
    assert stalled[0] == "3 to 7" and stalled[2].endswith("the commutator subgroup")
    assert found.notes == [] and len(repr(found).splitlines()) == 3


@pytest.mark.parametrize(("noise", "order"), [(0.03, 1), (0.08, 24), (0.5, 24)])
def test_errors_at_random_show_no_subgroup(noise, order):
    s4 = group("S4")
    inputs, targets = draw_words(s4, 2000, 3)
    answers = _blurred(s4, targets, s4.mask([s4.identity]), noise=noise)
    found = track(s4, inputs, answers)
    assert {x.subgroup_order for x in found.positions} == {order}
    assert found.stretches()[0][2].endswith("the whole group") == (order == 24)


def test_what_the_position_alone_gives_away_is_marked():
    """Over transpositions, the product's sign is that of the length."""
    s4 = group("S4")
    transpositions = np.flatnonzero((s4.element_orders == 2) & ~s4.mask(s4.power(2)))
    inputs, targets = draw_words(s4, 1000, 12, generators=transpositions)
    found = track(s4, inputs, np.roll(targets, 1, axis=0))
    assert found.positions[-1].subgroup_order == found.positions[-1].blind_subgroup_order == 12
    assert found.stretches()[-1][2].endswith("as for a blind guess")
    assert found.positions[0].blind_accuracy == pytest.approx(1 / 6, abs=0.05)


def test_products_taken_backwards_do_not_pass_for_a_stall():
    s4 = group("S4")
    inputs, targets = draw_words(s4, 200, 6, multiply="left")
    for given in (None, targets):
        with pytest.raises(InputError, match="--multiply left"):
            track(s4, inputs, targets, given)
    assert {x.accuracy for x in track(s4, inputs, targets, targets, multiply="left").positions} == {1}


def test_another_numbering_is_noticed():
    s4 = group("S4")
    inputs, targets = draw_words(s4.relabelled(np.random.default_rng(0).permutation(24)), 500, 4)
    assert "numbered otherwise" in track(s4, inputs, targets).notes[0]
    with pytest.raises(InputError, match=r"word 0 has \d+ at position 1"):
        track(s4, inputs, targets, targets)


def test_a_single_wrong_target_is_noticed():
    with pytest.raises(InputError, match="word 0 has 0 at position 1, and not 3"):
        track(group("C6"), [[1, 2]], [[1, 3]], [[1, 0]])


def test_padding_is_left_out_and_logits_are_read():
    s3 = group("S3")
    inputs, targets = draw_words(s3, 150, 4)
    inputs[60:, 3], targets[60:, 3] = -1, 0
    found = track(s3, inputs, np.eye(6)[targets])
    assert [(x.words, x.accuracy) for x in found.positions] == [(150, 1), (150, 1), (150, 1), (60, 1)]
    assert "Position 3 has only 60" in found.notes[0]
    targets[:, :2] = -100
    assert [x.position for x in track(s3, inputs, targets.astype(float)).positions] == [2, 3]


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([[0, 6]], "token 6.* 0 to 5"),
        ([[0]], "one a token"),
        ([0, 1], r"\[word, position\]"),
        ([[0, 1], [0]], "unequal"),
        ([[0.5, 1]], "whole numbers"),
        ([[np.nan, 1]], "whole numbers"),
        ([[-1, -1]], "no prediction"),
        (np.zeros((1, 2, 7)), "7 logits"),
        (np.full((1, 2, 6), np.nan), "NaN"),
    ],
)
def test_bad_predictions_are_named(predictions, message):
    with pytest.raises(InputError, match=message):
        track(group("S3"), [[0, 1]], predictions)
