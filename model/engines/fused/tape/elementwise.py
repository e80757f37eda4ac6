"""One compiled loop that stands in for torch's copies, sums and arithmetic on the tape.

Most of those operations are so small that calling torch costs several times as much as the work.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numba import types

from model.engines.fused.compiling import entry_point, inlined
from model.engines.fused.vectors.arrays import Floats
from model.engines.fused.vectors.simd import LANES, ONE_VECTOR, fma, load, splat_bank, store

_OUT = types.Array(types.float32, 4, "A")  # of any strides, so that one compilation serves all
_ADDED = _OUT.copy(readonly=True)
_FACTOR = _ADDED.copy(ndim=5)


def prepared_sum(out: Floats, x: Any, y: Any = 1, plus: Any = 0, axes: Sequence[int] = ()) -> Callable[[], Any]:
    """A call that sets out = plus + x * y, where the product is first summed over the given axes.

    All broadcast together. `out` has at most four axes, and keeps the summed ones with size 1.
    """
    x, y, plus = (np.asarray(operand, dtype=np.float32) for operand in (x, y, plus))
    shape = np.broadcast_shapes(out.shape, x.shape, y.shape)
    summed = [axis % len(shape) for axis in axes if shape[axis] > 1]
    if len(summed) > 1 or len(shape) > 4:
        raise NotImplementedError(f"the tape cannot sum the shape {shape} over the axes {axes}")
    # The summed axis goes first. The others go as they lie in the output, after any of size 1.
    kept = [axis for axis in range(len(shape)) if axis not in summed]
    kept.sort(key=lambda axis: (shape[axis] > 1, -out.strides[axis]))

    def arranged(array: Floats) -> Floats:
        """[term, and four axes]"""
        array = array.transpose(*summed, *kept)
        array = array if summed else array[None]
        return np.expand_dims(array, tuple(range(1, 5 - len(kept))))

    factors = [arranged(np.broadcast_to(factor, shape)) for factor in (x, y)]
    added = arranged(np.broadcast_to(plus, out.shape))[0]
    return partial(_sum.compile((_OUT, _FACTOR, _FACTOR, _ADDED)), arranged(out)[0], *factors, added)


@inlined
def _offset(array: Floats, i: int, j: int, k: int) -> int:
    return (i * array.strides[-4] + j * array.strides[-3] + k * array.strides[-2]) // 4


@inlined
def _vector(array: Floats, row: int, at: int) -> Any:
    """Part of a row that is contiguous, or that is one number repeated."""
    return load(array, row + at) if array.strides[-1] else splat_bank(ONE_VECTOR, array, row, 0)[0]


@entry_point
def _sum(out: Floats, x: Floats, y: Floats, plus: Floats) -> None:
    terms, length = len(x), out.shape[3]
    x_step, y_step = x.strides[0] // 4, y.strides[0] // 4
    vectors = length >= LANES and out.strides[3] == 4 and max(x.strides[4], y.strides[4], plus.strides[3]) <= 4
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            for k in range(out.shape[2]):
                if not vectors:
                    for at in range(length):
                        total = plus[i, j, k, at]
                        for term in range(terms):
                            total += x[term, i, j, k, at] * y[term, i, j, k, at]
                        out[i, j, k, at] = total
                    continue
                row, added = _offset(out, i, j, k), _offset(plus, i, j, k)
                xs, ys = _offset(x, i, j, k), _offset(y, i, j, k)
                for wanted in range(0, length, LANES):
                    at = min(wanted, length - LANES)  # the last vector overlaps the one before
                    sums = fma(_vector(x, xs, at), _vector(y, ys, at), _vector(plus, added, at))
                    for term in range(1, terms):
                        sums = fma(_vector(x, xs + term * x_step, at), _vector(y, ys + term * y_step, at), sums)
                    store(out, row + at, sums)
