"""Tensors in and out of the fused kernel: padding, alignment and the order in which pairs are visited."""

import math
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from algebra.verified import InputError
from model.engines.fused.compiling import bound
from model.engines.fused.pair_stage import kernel
from model.engines.fused.pair_stage.activations import ACTIVATIONS
from model.engines.fused.pair_stage.buffers import EXCLUDED, TILE, Layout, Lists, Packed, Pairs, Screen, Tile
from model.engines.fused.vectors.arrays import aligned_zeros
from model.engines.fused.vectors.simd import LANES, ROWS
from model.engines.tables import Tables

_MIXED_AT_ONCE = 1280  # heads times channels, so that the rows of the five elements in use fit the first cache


def _odd_lines(count: int) -> int:
    """Room for a row. Rows are an odd number of cache lines apart, so that they do not crowd into a few cache sets."""
    return 16 * (-(-count // 16) | 1)


def _lists(count: int, longest: int) -> Lists:
    room = _odd_lines(longest + 16)  # listing overwrites sixteen items past the end
    items, majors, ends = (aligned_zeros(size).view(np.uint32) for size in (count * room, count, count))
    return Lists(items, majors, ends, room)


def _whole_vectors(count: int) -> int:
    return -(-count // LANES) * LANES


def arrange(positions: NDArray[np.int64], labels: NDArray[np.integer]) -> tuple[Pairs, NDArray[np.int64]]:
    """Order pairs so that a tile touches few rows of the tables. Also returns their positions in that order."""
    order = len(labels)
    a, b = np.divmod(positions, order)
    # Blocks of 16 by 16 operands, each crossed in strips of four right operands.
    visit = np.lexsort((b, a, b // 4, a // 16, b // 16))
    rows = np.stack([a[visit], order + b[visit]]).astype(np.uint32)
    tile = np.arange(len(positions)) // TILE
    grouped = np.stack([np.lexsort((side, tile)) % TILE for side in rows]).astype(np.uint32)
    answers = labels.ravel()[positions[visit]].astype(np.uint32)
    margin, others = aligned_zeros(len(positions)), aligned_zeros(len(positions))
    return Pairs(rows.T.ravel(), grouped.T.ravel(), answers, margin, others), positions[visit]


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
        stride = _odd_lines(padded + outputs + ROWS)  # a block of ROWS outputs may pass the last one
        mixed = padded + (outputs if channels > neurons else 0)
        passes = math.ceil(mixed * heads / _MIXED_AT_ONCE)
        self._heads = (0,) * heads
        self._layout = Layout(
            order=order,
            neurons=padded,
            outputs=outputs,
            mixed=mixed,
            stride=stride,
            block=_whole_vectors(mixed // passes),
            attends=like.scores is not None,
            activation=ACTIVATIONS.index(activation),
            rounds=loss == "float32",
        )
        sizes = [(2, order, heads, stride), (stride,), (outputs + ROWS, stride), (2, order, heads)]
        self._tables, self._grad = (Packed(*(aligned_zeros(*size) for size in sizes)) for _ in range(2))
        self._tables.constant[padded + order :] = EXCLUDED
        self._tile = Tile(
            work=aligned_zeros(TILE, stride),
            slopes=aligned_zeros(TILE, stride),
            attention=aligned_zeros(2, heads, TILE),
            pulls=aligned_zeros(2, heads, TILE),
            top=aligned_zeros(TILE),
            panels=aligned_zeros(outputs, padded),
        )
        self._by_pair, self._by_output = _lists(TILE, outputs), _lists(outputs, TILE)
        words = _odd_lines(padded // 2)
        self._screen = Screen(
            activations=aligned_zeros(TILE, words),
            readout=aligned_zeros(outputs, words),
            panels=aligned_zeros(outputs, padded // 2),
            units=aligned_zeros(2),
            direct=aligned_zeros(TILE, outputs),
            stride=words,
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
        scratch = self._tile, self._by_pair, self._by_output, self._screen
        return bound(kernel.run, self._heads, self._layout, self._tables, pairs, *scratch, self._grad, learn)
