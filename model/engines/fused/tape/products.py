"""Matrix products and transposes for the tape.

The fold's products are small, and BLAS spends as long in copying their factors as in multiplying them. Here only one
narrow *panel* of the right factor is copied at a time, and the left one is read where it lies.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba import types

from model.engines.fused.compiling import entry_point, stage
from model.engines.fused.vectors.arrays import Floats, aligned_zeros
from model.engines.fused.vectors.blocks import block
from model.engines.fused.vectors.simd import HALF, LANES, ROWS, load, store, transpose

_LARGEST_LEFT = 2**20  # entries. It is read again for each panel, so beyond the cache BLAS's copying pays
_BATCH = types.Array(types.float32, 3, "A")  # of any strides, so that one compilation serves all
_MATRIX = _BATCH.copy(ndim=2)


def prepared_product(left: Floats, right: Floats, out: Floats) -> Callable[[], Any]:
    """A call that sets out = left @ right, for two matrices or two batches of them."""
    rows, terms = left.shape[-2:]
    if rows < ROWS or out.shape[-1] < HALF or rows * terms > _LARGEST_LEFT or out.strides[-1] != out.itemsize:
        return partial(np.matmul, left, right, out=out)
    batches = (x if x.ndim == 3 else x[None] for x in (left, right, out))
    panel = aligned_zeros(terms + 1, LANES).reshape(-1, LANES)  # with one spare row
    return partial(_multiply.compile((_BATCH, _BATCH, _BATCH, _MATRIX)), *batches, panel)


def prepared_transpose(source: Floats, out: Floats) -> Callable[[], Any]:
    """A call that copies a matrix, or a batch of them, that lies by columns into one that lies by rows."""
    return partial(_copy.compile((_BATCH, _BATCH)), *(x if x.ndim == 3 else x[None] for x in (source, out)))


@stage
def _copy_matrix(source: Floats, target: Floats) -> None:
    """Copy into the first rows and columns of a matrix that lies by rows."""
    (rows, columns), step = source.shape, target.strides[0] // 4
    down, along = source.strides[0] // 4, source.strides[1] // 4
    done_rows, done_columns = 0, 0
    if along == 1 and columns == LANES:
        done_rows, done_columns = rows, columns
        for row in range(rows):
            store(target, row * step, load(source, row * down))
    elif down == 1:
        done_rows, done_columns = rows - rows % HALF, columns - columns % HALF
        for column in range(0, done_columns, HALF):
            for row in range(0, done_rows, HALF):
                transpose(source, column * along + row, along, target, row * step + column, step)
    for row in range(done_rows if done_columns == columns else 0, rows):
        for column in range(done_columns if row < done_rows else 0, columns):
            target[row, column] = source[row, column]


@entry_point
def _copy(sources: Floats, targets: Floats) -> None:
    for batch in range(len(sources)):
        _copy_matrix(sources[batch], targets[batch])


@entry_point
def _multiply(lefts: Floats, rights: Floats, outs: Floats, panel: Floats) -> None:
    """The last block of rows, and the last panel, overlap those before them rather than pass the edge."""
    _, rows, terms = lefts.shape
    columns, down, along = outs.shape[2], lefts.strides[1] // 4, lefts.strides[2] // 4
    width = min(LANES, columns)
    for batch in range(len(lefts)):
        left, out, out_step = lefts[batch], outs[batch], outs.strides[1] // 4
        for wanted_column in range(0, columns, LANES):
            first = min(wanted_column, columns - width)
            _copy_matrix(rights[batch, :, first : first + width], panel)
            for wanted_row in range(0, rows, ROWS):
                top = min(wanted_row, rows - ROWS)
                sums = block(left, top * down, down, along, panel, 0, LANES, terms)
                if width == LANES:
                    for row in range(ROWS):
                        store(out, (top + row) * out_step + first, sums[row])
                else:
                    for row in range(ROWS):
                        store(panel, terms * LANES, sums[row])
                        for column in range(width):
                            out[top + row, column] = panel[terms, column]
