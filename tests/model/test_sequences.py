from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algebra import InputError, group_from_table
from model import sequences
from model.sequences import alphabet, draw_words, running_products
from tests.helpers import group, groups


@given(groups(24), st.integers(1, 4), st.integers(1, 70))
def test_targets_are_running_products_on_either_side(found, count, length):
    steps = {"right": lambda so_far, x: found.table[so_far, x], "left": lambda so_far, x: found.table[x, so_far]}
    for side, step in steps.items():
        inputs, targets = draw_words(found, count, length, multiply=side)
        assert targets.tolist() == [list(accumulate(word, step)) for word in inputs.tolist()]
        assert np.array_equal(running_products(found, inputs.astype(np.uint8), side), targets)


def test_a_seed_fixes_the_words_however_many_are_drawn(monkeypatch):
    s5 = group("S5")
    expected = np.random.PCG64(7).random_raw(9 * 5).reshape(9, 5) % 120
    monkeypatch.setattr(sequences, "BATCH_TOKENS", 12)
    inputs, targets = draw_words(s5, 9, 5, seed=7)
    assert inputs.tolist() == expected.tolist() != draw_words(s5, 9, 5, seed=8).inputs.tolist()
    assert np.array_equal(draw_words(s5, 3, 5, seed=7).targets, targets[:3])
    assert np.array_equal(running_products(s5, inputs), targets)


@pytest.mark.parametrize("inputs", [[1, 2], [[]], [[6]], [[-1]], [[1.0]]], ids=str)
def test_only_words_of_elements_have_products(inputs):
    with pytest.raises(InputError):
        running_products(group("C6"), inputs)


def test_generators_by_number_or_name():
    names = ["()", "(1,2)(3,4)", "(1,3)(2,4)", "(1,4)(2,3)"]
    v4 = group_from_table(np.bitwise_xor.outer(range(4), range(4)), names)
    for spelling in ([3, 1], "1, 3", "(1 2)(3 4); (1, 4)(2, 3)", ["(1,4) (2,3)", np.int64(1), "1"]):
        assert alphabet(v4, spelling).tolist() == [1, 3]
    counts = np.bincount(draw_words(v4, 100, 100, generators=[1, 3]).inputs.ravel())
    assert counts.tolist() == pytest.approx([0, 5000, 0, 5000], rel=0.04)
    assert len(auto := alphabet(group("S4"), "Auto")) <= 3 and group("S4").generated(auto).all()


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"count": 0}, "number of words"),
        ({"length": 2.5}, "length"),
        ({"seed": -1}, "seed"),
        ({"count": 10**9}, "at most"),
        ({"generators": [2]}, "subgroup of order 3"),
        ({"generators": [6]}, "from 0 to 5"),
        ({"generators": "x"}, "no element 'x'"),
        ({"generators": []}, "no generator"),
        ({"multiply": "up"}, "'right' or 'left'"),
    ],
)
def test_bad_requests_are_named(wrong, message):
    with pytest.raises(InputError, match=message):
        draw_words(group("C6"), **{"count": 2, "length": 3} | wrong)
