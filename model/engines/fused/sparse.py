"""The readout's gradient from the few entries of the loss's gradient that matter. docs/trainer.md gives the bound."""

import math
from typing import Any

import numpy as np

from model.engines.fused.activations import pass_back
from model.engines.fused.buffers import TILE, Entries, Floats, Indices, Layout, Packed, Pairs, Tile
from model.engines.fused.compiling import inlined, stage
from model.engines.fused.simd import LANES, SPAN_BANK, add_bank, add_products, list_above, load, splat, zero_bank

# A wrong output is left out if its probability is below this share of the tile's mean probability of being wrong.
# That moves a gradient by about 1e-6 of its length. Rounding the logits to float32 moves it by 1e-5 to 1e-4.
NEGLIGIBLE = 2.0**-20

_SPAN = len(SPAN_BANK) * LANES  # neurons that are summed in registers at once
_ONE_VECTOR = (0,)


@stage
def list_entries(layout: Layout, pairs: Pairs, tile: Tile, entries: Entries, doubt: float) -> int:
    """List each pair's correct output and its rivals, from ranked logits that may each be wrong by `doubt`.

    Returns the number of entries.
    """
    count = len(pairs.labels)
    # A pair's probability of being wrong is at least that of its best rival, were there no other.
    wrong = 0.0
    for pair in range(count):
        wrong += 1 / (1 + math.exp(pairs.margin[pair] + np.float32(2 * doubt)))
    # An output's probability is at most exp(its logit - the largest logit).
    depth = np.float32(max(math.log(NEGLIGIBLE * wrong / count), _UNDERFLOW) - 2 * doubt)
    listed = 0
    for pair in range(count):
        row, floor = pair * layout.stride + layout.neurons, splat(tile.top[pair] + depth)
        entries.starts[pair], entries.outputs[listed] = listed, pairs.labels[pair]
        listed += 1
        for output in range(0, layout.outputs, LANES):
            listed = list_above(entries.outputs, listed, output, load(tile.work, row + output), floor)
    entries.starts[count] = listed
    return listed


_UNDERFLOW = -88.0  # exp of anything less is 0 in float32


@inlined
def _weighted_rows(
    like: Any, places: Indices, weights: Floats, at: int, step: int, rows: Floats, to: int, stride: int
) -> Any:
    """The sum of weights[at + i * step] * rows[to + i * stride:] over each i in `places`, a bank's worth of it."""
    bank = zero_bank(like)
    for i in places:
        bank = add_products(bank, rows, to + i * stride, LANES, splat(weights[at + i * step]))
    return bank


@stage
def read_out_gradient(layout: Layout, tables: Packed, tile: Tile, entries: Entries, grad: Packed, count: int) -> None:
    """As `dense.read_out_gradient`, over the listed entries."""
    work, stride, neurons = tile.work, layout.stride, layout.neurons
    spanned = neurons - neurons % _SPAN

    _list_by_output(layout, entries, count)
    for output in range(layout.order):
        pairs = entries.pairs[output * TILE : output * TILE + entries.counts[output]]
        for neuron in range(0, spanned, _SPAN):
            sums = _weighted_rows(SPAN_BANK, pairs, work, neurons + output, stride, work, neuron, stride)
            add_bank(grad.readout, output * stride + neuron, LANES, sums)
        for neuron in range(spanned, neurons, LANES):
            rest = _weighted_rows(_ONE_VECTOR, pairs, work, neurons + output, stride, work, neuron, stride)
            add_bank(grad.readout, output * stride + neuron, LANES, rest)

    for pair in range(count):
        row, outputs = pair * stride, entries.outputs[entries.starts[pair] : entries.starts[pair + 1]]
        for neuron in range(0, spanned, _SPAN):
            sums = _weighted_rows(SPAN_BANK, outputs, work, row + neurons, 1, tables.readout, neuron, stride)
            for vector in range(len(SPAN_BANK)):
                pass_back(layout, tile, row + neuron + vector * LANES, sums[vector])
        for neuron in range(spanned, neurons, LANES):
            rest = _weighted_rows(_ONE_VECTOR, outputs, work, row + neurons, 1, tables.readout, neuron, stride)
            pass_back(layout, tile, row + neuron, rest[0])


@inlined
def _list_by_output(layout: Layout, entries: Entries, count: int) -> None:
    for output in range(layout.outputs):
        entries.counts[output] = 0
    for pair in range(count):
        for output in entries.outputs[entries.starts[pair] : entries.starts[pair + 1]]:
            entries.pairs[output * TILE + entries.counts[output]] = pair
            entries.counts[output] += 1
