"""Tensors in and out of the fused kernel: padding, alignment and the order in which pairs are visited."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from model.engines.fused import kernel
from model.engines.fused.kernel import TILE, Layout, Packed, Pairs, Scratch
from model.engines.fused.simd import LANES, ROWS
from model.engines.tables import Tables


def _zeros(*shape: int) -> kernel.Floats:
    return torch.zeros(shape, dtype=torch.float32).numpy().ravel()  # torch aligns to a cache line


def _whole_vectors(count: int) -> int:
    return -(-count // LANES) * LANES


def arrange(positions: NDArray[np.int64], labels: NDArray[np.integer]) -> tuple[Pairs, NDArray[np.int64]]:
    """Order pairs so that a tile touches few rows of the tables. Also returns their positions in that order."""
    order = len(labels)
    a, b = np.divmod(positions, order)
    visit = np.lexsort((b, a, b // 4, a // 16, b // 16))
    rows = np.stack([a[visit], order + b[visit]]).astype(np.int32)
    tile = np.arange(len(positions)) // TILE
    grouped = np.stack([np.lexsort((side, tile)) % TILE for side in rows]).astype(np.int32)
    answers = labels.ravel()[positions[visit]].astype(np.int32)
    return Pairs(rows, grouped, answers, _zeros(len(positions)), _zeros(len(positions))), positions[visit]


def losses(pairs: Pairs) -> NDArray[np.float64]:
    """Each pair's cross-entropy, from the last run."""
    deficit = np.maximum(-pairs.margin, 0, dtype=np.float64)
    return deficit + np.log1p(np.expm1(-deficit) + pairs.others)


class FusedPairStage:
    """The kernel's buffers for tables of one shape. `gradient` holds views of what `learn` last found."""

    def __init__(self, like: Tables, activation: str) -> None:
        heads, _, order, channels = like.values.shape
        neurons = len(like.readout)
        padded, outputs = _whole_vectors(neurons), _whole_vectors(order)
        # Rows are an odd number of cache lines apart, so that a column does not crowd into a few cache sets.
        stride = 16 * ((padded + outputs) // 16 + 1 | 1)
        self._layout = Layout(
            heads=(0,) * heads,
            order=order,
            neurons=padded,
            outputs=outputs,
            mixed=padded + (outputs if channels > neurons else 0),
            stride=stride,
            attends=like.scores is not None,
            quadratic=activation == "quadratic",
        )
        sizes = [(2, order, heads, stride), (stride,), (outputs + ROWS, stride), (2, order, heads)]
        self._tables, self._grad = (Packed(*(_zeros(*size) for size in sizes)) for _ in range(2))
        self._tables.constant[padded + order :] = kernel.EXCLUDED
        self._scratch = Scratch(
            _zeros(TILE, stride),
            _zeros(TILE, stride),
            _zeros(2, heads, TILE),
            _zeros(2, heads),
            _zeros(outputs, padded),
        )
        # Spare neurons go in front, so that the real channels are one slice.
        real = slice(padded - neurons, padded - neurons + channels)

        def views(packed: Packed) -> Tables:
            values, constant, readout, scores = (
                torch.from_numpy(array).view(size) for array, size in zip(packed, sizes, strict=True)
            )
            return Tables(
                values[..., real].permute(2, 0, 1, 3),
                constant[real],
                readout[:order, real.start : padded].T,
                None if like.scores is None else scores.permute(2, 0, 1),
            )

        self._inputs, self.gradient = views(self._tables), views(self._grad)
        readout = torch.from_numpy(self._tables.readout).view(-1, stride)[:outputs, :padded]
        self._by_panel: Tensor = readout.unflatten(0, (-1, LANES)).mT
        self._panels = torch.from_numpy(self._scratch.panels).view(self._by_panel.shape)

    def set_tables(self, tables: Tables) -> None:
        for mine, given in zip(self._inputs, tables, strict=True):
            if mine is not None and given is not None:
                mine.copy_(given.detach())
        self._panels.copy_(self._by_panel)

    def score(self, pairs: Pairs) -> None:
        kernel.run(self._layout, self._tables, pairs, self._scratch, self._grad, False)

    def learn(self, pairs: Pairs) -> None:
        """Score the pairs, and find the gradient of their mean loss."""
        for array in self._grad:
            array.fill(0)
        kernel.run(self._layout, self._tables, pairs, self._scratch, self._grad, True)
