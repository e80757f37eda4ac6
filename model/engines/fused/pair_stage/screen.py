"""Rough logits from 16-bit integers, at twice the speed of floats; and float32 ones for the major entries alone.

A tile's activations are scaled so that the longest row, h, has the length FULL_SCALE, and are rounded. So is the
readout, by its longest column r. Rounding moves a vector of k entries by at most sqrt(k) / 2. So by Cauchy and
Schwarz no sum reaches 2^31, and a rough logit is within about |h| |r| sqrt(k) / FULL_SCALE of the true one.
"""

import math
from typing import Any

import numpy as np

from model.engines.fused.compiling import inlined, stage
from model.engines.fused.pair_stage.buffers import Layout, Lists, Packed, Screen, Tile
from model.engines.fused.vectors.arrays import Floats
from model.engines.fused.vectors.integers import add_word_products, as_floats, store_rounded, to_words
from model.engines.fused.vectors.simd import (
    LANES,
    ONE_VECTOR,
    ROW_BANK,
    ROWS,
    SPAN,
    SPAN_BANK,
    fma,
    load,
    load_bank,
    splat,
    store,
    total,
    zero_bank,
)

FULL_SCALE = 32_000.0  # a little under 2^15
MOST_DOUBT = 1.0  # a tile is not screened if that bound is larger.
_TINY = 1e-15  # added to a length, so that rows of zeros can be scaled


@stage
def _round_rows(layout: Layout, rows: Floats, count: int, words: Floats, word_stride: int) -> float:
    """Scale the neurons of some rows alike, and round them. Returns what 1 then stands for."""
    most = np.float32(0)
    for at in range(0, count * layout.stride, layout.stride):
        squares = splat(0)
        for neuron in range(at, at + layout.neurons, LANES):
            squares = squares + load(rows, neuron) * load(rows, neuron)
        most = np.maximum(most, total(squares))  # which keeps a NaN
    unit = (math.sqrt(most) + _TINY) / FULL_SCALE
    scale = splat(1 / unit)
    for row in range(count):
        for neuron in range(0, layout.neurons, LANES):
            store_rounded(words, row * word_stride + neuron // 2, load(rows, row * layout.stride + neuron) * scale)
    return unit


@stage
def round_readout(layout: Layout, tables: Packed, tile: Tile, screen: Screen) -> None:
    screen.units[1] = _round_rows(layout, tables.readout, layout.order, screen.readout, screen.stride)
    scale = splat(1 / screen.units[1])
    half = LANES * LANES // 2  # a word holds two neurons that are half a vector apart, and each has LANES outputs
    for start in range(0, len(tile.panels), 2 * half):
        for at in range(0, half, LANES):
            low, high = load(tile.panels, start + at), load(tile.panels, start + half + at)
            store(screen.panels, start // 2 + at, to_words(low * scale, high * scale))


@stage
def round_activations(layout: Layout, tile: Tile, screen: Screen, count: int) -> bool:
    """Returns whether rough logits will be near enough to go by."""
    screen.units[0] = _round_rows(layout, tile.work, count, screen.activations, screen.stride)
    return screen.units[0] * screen.units[1] * FULL_SCALE * math.sqrt(layout.neurons) < MOST_DOUBT


@stage
def read_out_roughly(layout: Layout, tile: Tile, screen: Screen, count: int) -> None:
    """Add the neurons' part to the logits."""
    words, unit = layout.neurons // 2, splat(screen.units[0] * screen.units[1])
    for first in range(0, count, ROWS):
        for output in range(0, layout.outputs, LANES):
            bank = zero_bank(ROW_BANK)
            for word in range(words):
                column = load(screen.panels, output * words + word * LANES)
                bank = add_word_products(bank, screen.activations, first * screen.stride + word, screen.stride, column)
            for row in range(ROWS):
                at = (first + row) * layout.stride + layout.neurons + output
                direct = load(tile.work, at)
                store(screen.direct, (first + row) * layout.outputs + output, direct)
                store(tile.work, at, fma(as_floats(bank[row]), unit, direct))


@inlined
def _add_span(like: Any, layout: Layout, tables: Packed, tile: Tile, outputs: Any, row: int, neuron: int) -> None:
    """Add a bank's worth of one pair's neurons to the logits of the given outputs."""
    activations = load_bank(like, tile.work, row + neuron)
    for output in outputs:
        weights = load_bank(like, tables.readout, output * layout.stride + neuron)
        sums = activations[0] * weights[0]
        for vector in range(1, len(like)):
            sums = fma(activations[vector], weights[vector], sums)
        tile.work[row + layout.neurons + output] += total(sums)


@stage
def refine(layout: Layout, tables: Packed, tile: Tile, screen: Screen, by_pair: Lists, count: int) -> None:
    """Compute the major entries' logits in float32."""
    spanned = layout.neurons - layout.neurons % SPAN
    for pair in range(count):
        row, outputs = pair * layout.stride, by_pair.items[pair * by_pair.room : by_pair.majors[pair]]
        for output in outputs:
            tile.work[row + layout.neurons + output] = screen.direct[pair * layout.outputs + output]
        for neuron in range(0, spanned, SPAN):
            _add_span(SPAN_BANK, layout, tables, tile, outputs, row, neuron)
        for neuron in range(spanned, layout.neurons, LANES):
            _add_span(ONE_VECTOR, layout, tables, tile, outputs, row, neuron)
