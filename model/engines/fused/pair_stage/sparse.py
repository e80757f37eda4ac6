"""The readout's gradient over the listed entries alone.

Each entry adds a multiple of one row to another. That is bound by the cache's speed, so minor entries read their
rows from the screen, where they are half the size.
"""

from typing import Any

import numpy as np

from model.engines.fused.compiling import inlined, stage
from model.engines.fused.pair_stage.activations import pass_back
from model.engines.fused.pair_stage.buffers import Layout, Lists, Packed, Screen, Tile
from model.engines.fused.vectors.integers import add_rounded_products
from model.engines.fused.vectors.simd import (
    LANES,
    ONE_VECTOR,
    SPAN,
    SPAN_BANK,
    add_bank,
    add_products,
    splat,
    zero_bank,
)


@inlined
def _weighted_sum(like: Any, lists: Lists, which: int, weights: Any, rows: Any, rounded: Any, neuron: int) -> Any:
    """The sum of weight i times row i over a list, for a bank's worth of neurons from `neuron` on.

    The weights, the rows and the rounded rows each come as an array and the step from one to the next.
    """
    slopes, slope_step = weights
    floats, float_step = rows
    words, word_step, unit = rounded
    bank, unit = zero_bank(like), unit * np.float32(2.0**-16)
    for i in lists.items[which * lists.room : lists.majors[which]]:
        bank = add_products(bank, floats, i * float_step + neuron, LANES, splat(slopes[i * slope_step]))
    for i in lists.items[lists.majors[which] : lists.ends[which]]:
        weight = splat(slopes[i * slope_step] * unit)
        bank = add_rounded_products(bank, words, i * word_step + neuron // 2, LANES // 2, weight)
    return bank


@stage
def to_readout(layout: Layout, tile: Tile, screen: Screen, by_output: Lists, grad: Packed) -> None:
    """Add to the readout's gradient."""
    stride, neurons = layout.stride, layout.neurons
    spanned = neurons - neurons % SPAN
    rows, rounded = (tile.work, stride), (screen.activations, screen.stride, screen.units[0])
    for output in range(layout.order):
        weights = tile.work[neurons + output :], stride
        for neuron in range(0, spanned, SPAN):
            sums = _weighted_sum(SPAN_BANK, by_output, output, weights, rows, rounded, neuron)
            add_bank(grad.readout, output * stride + neuron, LANES, sums)
        for neuron in range(spanned, neurons, LANES):
            rest = _weighted_sum(ONE_VECTOR, by_output, output, weights, rows, rounded, neuron)
            add_bank(grad.readout, output * stride + neuron, LANES, rest)


@stage
def to_neurons(layout: Layout, tables: Packed, tile: Tile, screen: Screen, by_pair: Lists, count: int) -> None:
    """Overwrite the activations with the gradient by the neurons' inputs."""
    stride, neurons = layout.stride, layout.neurons
    spanned = neurons - neurons % SPAN
    rows, rounded = (tables.readout, stride), (screen.readout, screen.stride, screen.units[1])
    for pair in range(count):
        weights = tile.work[pair * stride + neurons :], 1
        for neuron in range(0, spanned, SPAN):
            sums = _weighted_sum(SPAN_BANK, by_pair, pair, weights, rows, rounded, neuron)
            for vector in range(len(SPAN_BANK)):
                pass_back(layout, tile, pair * stride + neuron + vector * LANES, sums[vector])
        for neuron in range(spanned, neurons, LANES):
            rest = _weighted_sum(ONE_VECTOR, by_pair, pair, weights, rows, rounded, neuron)
            pass_back(layout, tile, pair * stride + neuron, rest[0])
