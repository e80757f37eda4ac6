"""Tensors in and out of the fused kernel: padding, alignment and the order in which pairs are visited."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from algebra.verified import InputError
from model.engines.fused import kernel
from model.engines.fused.activations import ACTIVATIONS
from model.engines.fused.buffers import EXCLUDED, TILE, Entries, Floats, Indices, Layout, Packed, Pairs, Screen, Tile
from model.engines.fused.compiling import bound
from model.engines.fused.simd import LANES, ROWS
from model.engines.tables import Tables


def _zeros(*shape: int) -> Floats:
    return torch.zeros(shape, dtype=torch.float32).numpy().ravel()  # torch aligns to a cache line


def _indices(*shape: int) -> Indices:
    return _zeros(*shape).view(np.uint32)


def _whole_vectors(count: int) -> int:
    return -(-count // LANES) * LANES


def arrange(positions: NDArray[np.int64], labels: NDArray[np.integer]) -> tuple[Pairs, NDArray[np.int64]]:
    """Order pairs so that a tile touches few rows of the tables. Also returns their positions in that order."""
    order = len(labels)
    a, b = np.divmod(positions, order)
    visit = np.lexsort((b, a, b // 4, a // 16, b // 16))
    rows = np.stack([a[visit], order + b[visit]]).astype(np.uint32)
    tile = np.arange(len(positions)) // TILE
    grouped = np.stack([np.lexsort((side, tile)) % TILE for side in rows]).astype(np.uint32)
    answers = labels.ravel()[positions[visit]].astype(np.uint32)
    return Pairs(rows.T.ravel(), grouped.T.ravel(), answers, _zeros(len(positions)), _zeros(len(positions))), positions[
        visit
    ]


def losses(pairs: Pairs) -> NDArray[np.float64]:
    """Each pair's cross-entropy, from the last run."""
    deficit = np.maximum(-pairs.margin, 0, dtype=np.float64)
    return deficit + np.log1p(np.expm1(-deficit) + pairs.others)


class FusedPairStage:
    """The kernel's buffers for tables of one shape. `gradient` holds views of what was last learnt."""

    def __init__(self, like: Tables, activation: str, loss: str = "exact") -> None:
        if activation not in ACTIVATIONS:
            raise InputError(f"the fused engine has no activation {activation!r}, only {', '.join(ACTIVATIONS)}")
        heads, _, order, channels = like.values.shape
        neurons = len(like.readout)
        padded, outputs = _whole_vectors(neurons), _whole_vectors(order)
        # Rows are an odd number of cache lines apart, so that a column does not crowd into a few cache sets.
        stride = 16 * ((padded + outputs) // 16 + 1 | 1)
        self._heads = (0,) * heads
        self._layout = Layout(
            order=order,
            neurons=padded,
            outputs=outputs,
            mixed=padded + (outputs if channels > neurons else 0),
            stride=stride,
            attends=like.scores is not None,
            activation=ACTIVATIONS.index(activation),
            rounds=loss == "float32",
        )
        sizes = [(2, order, heads, stride), (stride,), (outputs + ROWS, stride), (2, order, heads)]
        self._tables, self._grad = (Packed(*(_zeros(*size) for size in sizes)) for _ in range(2))
        self._tables.constant[padded + order :] = EXCLUDED
        self._tile = Tile(
            work=_zeros(TILE, stride),
            slopes=_zeros(TILE, stride),
            attention=_zeros(2, heads, TILE),
            pulls=_zeros(2, heads, TILE),
            top=_zeros(TILE),
            panels=_zeros(outputs, padded),
        )
        self._entries = Entries(
            starts=_indices(TILE + 1),
            outputs=_indices(TILE + 1, outputs + 1),  # with room for what listing overwrites
            counts=_indices(outputs),
            pairs=_indices(outputs, TILE),
        )
        self._screen = Screen(
            panels=_zeros(outputs, padded // 2),
            activations=_zeros(TILE, stride // 2),
            lengths=_zeros(TILE),
            direct=_zeros(TILE, outputs),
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
        self._panels = torch.from_numpy(self._tile.panels).view(self._by_panel.shape)

    def set_tables(self, tables: Tables) -> None:
        for mine, given in zip(self._inputs, tables, strict=True):
            if mine is not None and given is not None:
                mine.copy_(given.detach())
        self._panels.copy_(self._by_panel)

    def prepare(self, pairs: Pairs, learn: bool) -> Callable[[], int]:
        """A call that scores the pairs by the current tables and, if `learn`, finds the gradient of their mean loss."""
        scratch = self._tile, self._entries, self._screen
        return bound(kernel.run, self._heads, self._layout, self._tables, pairs, *scratch, self._grad, learn)
