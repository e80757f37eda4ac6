"""Find the logits that matter with 16-bit integers, at twice the speed of floats, and compute only those exactly.

A pair's activations h are scaled to the length FULL_SCALE and rounded, and so is the readout, by its longest column r.
Rounding moves a vector of k entries by at most sqrt(k) / 2, so by Cauchy and Schwarz a rough logit is within
|h| |r| sqrt(k) / FULL_SCALE of the true one, up to a second-order term. The same inequality keeps the sums below 2^31.
"""

import math

import numpy as np

from model.engines.fused.buffers import Entries, Layout, Packed, Screen, Tile
from model.engines.fused.compiling import stage
from model.engines.fused.integers import add_word_products, as_floats, store_rounded, to_words
from model.engines.fused.simd import LANES, ROW_BANK, ROWS, fma, largest, load, maximum, splat, store, total, zero_bank

FULL_SCALE = 32_000.0  # a little under 2^15
_SLACK = 1.01  # covers the second-order term, and the float32 rounding of the scales
_TINY = 1e-15  # added to a length, so that a vector of zeros can be scaled


@stage
def round_readout(layout: Layout, tile: Tile, screen: Screen) -> float:
    """Fill the screen's panels. Returns the length of the readout's longest column."""
    panel, squares = layout.neurons * LANES, splat(0)
    for start in range(0, len(tile.panels), panel):
        sums = splat(0)
        for at in range(start, start + panel, LANES):
            sums = fma(load(tile.panels, at), load(tile.panels, at), sums)
        squares = maximum(sums, squares)
    longest = math.sqrt(largest(squares)) + _TINY
    scale = splat(FULL_SCALE / longest)
    for at in range(0, len(tile.panels), 2 * LANES):
        store(screen.panels, at // 2, to_words(load(tile.panels, at) * scale, load(tile.panels, at + LANES) * scale))
    return longest


@stage
def read_out_roughly(layout: Layout, tile: Tile, screen: Screen, longest: float, count: int) -> float:
    """Add the neurons' part to the logits, roughly. Returns the most by which any logit can be wrong."""
    work, stride, neurons, lengths = tile.work, layout.stride, layout.neurons, screen.lengths
    words, row_words = neurons // 2, stride // 2
    most = np.float32(0)
    for pair in range(count):
        sums = splat(0)
        for at in range(pair * stride, pair * stride + neurons, LANES):
            sums = fma(load(work, at), load(work, at), sums)
        lengths[pair] = math.sqrt(total(sums)) + np.float32(_TINY)
        most = max(most, lengths[pair])
    for pair in range(count):
        scale = splat(np.float32(FULL_SCALE) / lengths[pair])
        for neuron in range(0, neurons, LANES):
            store_rounded(
                screen.activations, pair * row_words + neuron // 2, load(work, pair * stride + neuron) * scale
            )

    unit = np.float32(longest / FULL_SCALE**2)
    for first in range(0, count, ROWS):
        for output in range(0, layout.outputs, LANES):
            bank = zero_bank(ROW_BANK)
            for word in range(words):
                column = load(screen.panels, output * words + word * LANES)
                bank = add_word_products(bank, screen.activations, first * row_words + word, row_words, column)
            for row in range(ROWS):
                pair = first + row
                direct = load(work, pair * stride + neurons + output)
                store(screen.direct, pair * layout.outputs + output, direct)
                rough = fma(as_floats(bank[row]), splat(lengths[pair] * unit), direct)
                store(work, pair * stride + neurons + output, rough)
    return _SLACK * float(most) * longest * math.sqrt(neurons) / FULL_SCALE


@stage
def refine(layout: Layout, tables: Packed, tile: Tile, screen: Screen, entries: Entries, count: int) -> None:
    """Compute the listed logits in float32."""
    work, stride, neurons = tile.work, layout.stride, layout.neurons
    for pair in range(count):
        for output in entries.outputs[entries.starts[pair] : entries.starts[pair + 1]]:
            sums = splat(0)
            for neuron in range(0, neurons, LANES):
                sums = fma(load(work, pair * stride + neuron), load(tables.readout, output * stride + neuron), sums)
            work[pair * stride + neurons + output] = screen.direct[pair * layout.outputs + output] + total(sums)
