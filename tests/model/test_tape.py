"""A tape played on new inputs gives what torch gives, whatever the shapes and strides."""

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from model.engines.fused.tape.recording import Tape

SIZES = st.sampled_from([1, 2, 7, 8, 16, 27, 32, 33, 70])


def assert_replays(function, *inputs):
    with Tape() as tape:
        results = function(*inputs)
    random = torch.Generator().manual_seed(0)
    for x in inputs:
        x.normal_(generator=random)
    tape.play()
    torch.testing.assert_close(results, function(*inputs), atol=1e-4, rtol=1e-4)


def matrices(count, rows, columns, by_columns):
    return torch.zeros(count, columns, rows).mT if by_columns else torch.zeros(count, rows, columns)


@given(SIZES, SIZES, SIZES, st.booleans(), st.booleans())
@example(33, 70, 70, False, True)
@example(70, 33, 27, True, True)
@example(9, 33, 70, True, False)
def test_products(rows, terms, columns, left_by_columns, right_by_columns):
    left, right = matrices(3, rows, terms, left_by_columns), matrices(3, terms, columns, right_by_columns)
    assert_replays(lambda x, y: [x @ y, x[0] @ y[1], x[0].expand(3, -1, -1).bmm(y)], left, right)


@given(SIZES, SIZES, st.booleans())
@example(70, 33, True)
@example(33, 70, False)
def test_copies_sums_and_arithmetic(rows, columns, by_columns):
    def everything(x, y):
        arithmetic = [x + y, x - y, -x, x * y[:, :1], x[..., :1] * y, 0.3 * x, x.add(y, alpha=2), x[None, None] + y]
        sums = [x.sum(0), x.sum(1, keepdim=True), x.sum(-1), x.sum((0, 1))]
        return [*arithmetic, *sums, torch.cat([x, y]), torch.cat([x, y], -1), x.contiguous(), x.mT.contiguous()]

    assert_replays(everything, matrices(3, rows, columns, by_columns), torch.zeros(3, rows, columns))


def test_a_tape_that_is_not_played_is_caught():
    """So the check above can fail: a result that the tape does not own keeps its old value."""
    with pytest.raises(AssertionError, match="not close"):
        assert_replays(lambda x: torch.from_numpy(x.numpy() + 1), torch.zeros(3))
