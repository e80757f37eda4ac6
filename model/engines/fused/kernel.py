"""The pair stage, its loss and its gradient, fused. `model.tables.pair_stage` defines what it must give.

Pairs go through in tiles small enough to stay in the processor's cache. A tile's `work` matrix has one row
per pair: the neurons' activations and then the logits, each later overwritten by its gradient.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from model.engines.fused.simd import (
    LANES,
    ROWS,
    add_products,
    add_scaled,
    exp,
    fma,
    largest,
    load,
    maximum,
    splat,
    store,
    total,
    where_positive,
    zero_bank,
)

TILE = 192  # pairs; a multiple of LANES and of ROWS
EXCLUDED = -1e30  # the logit of an output that takes no part in the softmax
_ROW_BANK = (0,) * ROWS

Floats = NDArray[np.float32]
# Nothing here allocates, so numba's reference counting (_nrt) would be pure cost.
_stage = njit(error_model="numpy", _nrt=False)


class Layout(NamedTuple):
    """The sizes of the padded tables."""

    heads: tuple[int, ...]  # one item per head: the kernel is compiled for each head count
    order: int
    neurons: int  # rounded up to whole vectors
    outputs: int  # rounded up to whole vectors
    mixed: int  # channels that depend on the operands: the neurons, and the outputs if there is a direct path
    stride: int  # between rows of channels
    attends: bool
    quadratic: bool


class Packed(NamedTuple):
    """Padded, flat tables, or their gradients."""

    values: Floats  # [side, element, head, stride]
    constant: Floats  # [stride]
    readout: Floats  # [output, stride]
    scores: Floats  # [side, element, head]


class Scratch(NamedTuple):
    work: Floats  # [TILE, stride]
    pre: Floats  # [TILE, stride]; only the quadratic activation needs it
    attention: Floats  # [side, head, TILE]
    slopes: Floats  # [side, head]: the loss's derivative by one pair's attention
    panels: Floats  # the readout again, as [vector of outputs, neuron, LANES]


class Pairs(NamedTuple):
    """The pairs to run, and what the kernel finds for each."""

    rows: NDArray[np.int32]  # [side, pair]: side * order + operand
    grouped: NDArray[np.int32]  # [side, pair]: each tile's pairs, sorted by that operand
    labels: NDArray[np.int32]
    margin: Floats  # the correct logit less the largest other one
    others: Floats  # the sum of exp(logit - largest logit) over the wrong outputs


@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def run(layout: Layout, tables: Packed, pairs: Pairs, scratch: Scratch, grad: Packed, learn: bool) -> None:
    """Score the pairs and, if `learn`, add the gradient of their mean cross-entropy to `grad`."""
    for first in range(0, len(pairs.labels), TILE):
        count = min(TILE, len(pairs.labels) - first)
        _attend(layout, tables, pairs, scratch, first, count)
        _mix(layout, tables, pairs, scratch, first, count)
        _read_out(layout, scratch, count)
        _softmax(layout, pairs, scratch.work, first, count)
        if learn:
            _read_out_gradient(layout, tables, scratch, grad, count)
            _mix_gradient(layout, pairs, scratch, grad, first, count)
            if layout.attends:
                _attend_gradient(layout, tables, pairs, scratch, grad, first, count)


@_stage
def _attend(layout: Layout, tables: Packed, pairs: Pairs, scratch: Scratch, first: int, count: int) -> None:
    heads, attention = len(layout.heads), scratch.attention
    if not layout.attends:
        attention[:] = 1
        return
    for side in range(2):
        for pair in range(count):
            row = pairs.rows[side, first + pair]
            for head in range(heads):
                attention[(side * heads + head) * TILE + pair] = tables.scores[row * heads + head]
    for at in range(0, heads * TILE, LANES):
        left, right = load(attention, at), load(attention, heads * TILE + at)
        top = maximum(maximum(left, right), splat(0))
        left, right = exp(left - top), exp(right - top)
        share = splat(1) / (left + right + exp(splat(0) - top))
        store(attention, at, left * share)
        store(attention, heads * TILE + at, right * share)


@_stage
def _mix(layout: Layout, tables: Packed, pairs: Pairs, scratch: Scratch, first: int, count: int) -> None:
    heads, stride, attention = len(layout.heads), layout.stride, scratch.attention
    for pair in range(count):
        left = pairs.rows[0, first + pair] * heads * stride
        right = pairs.rows[1, first + pair] * heads * stride
        for channel in range(0, layout.neurons + layout.outputs, LANES):
            x, y = load(tables.constant, channel), splat(0)
            if channel < layout.mixed:
                for head in range(heads):
                    at = head * stride + channel
                    x = fma(splat(attention[head * TILE + pair]), load(tables.values, left + at), x)
                    y = fma(splat(attention[(heads + head) * TILE + pair]), load(tables.values, right + at), y)
                x = x + y
            if channel < layout.neurons:
                if layout.quadratic:
                    store(scratch.pre, pair * stride + channel, x)
                x = x * x if layout.quadratic else maximum(x, splat(0))
            store(scratch.work, pair * stride + channel, x)


@njit(forceinline=True, _nrt=False)
def _product(left: Floats, at: int, down: int, along: int, right: Floats, to: int, step: int, terms: int) -> Any:
    """A ROWS x LANES block of a matrix product.

    Entry (r, k) of the left factor is left[at + r * down + k * along]; row k of the right one starts at
    right[to + k * step].
    """
    bank = zero_bank(_ROW_BANK)
    for k in range(terms):
        bank = add_scaled(bank, left, at + k * along, down, load(right, to + k * step))
    return bank


@njit(forceinline=True, _nrt=False)
def _add_bank(array: Floats, at: int, step: int, bank: Any) -> None:
    for row in range(len(bank)):
        store(array, at + row * step, load(array, at + row * step) + bank[row])


@_stage
def _read_out(layout: Layout, scratch: Scratch, count: int) -> None:
    work, stride, neurons = scratch.work, layout.stride, layout.neurons
    for row in range(0, count * stride, ROWS * stride):
        for output in range(0, layout.outputs, LANES):
            logits = _product(work, row, stride, 1, scratch.panels, output * neurons, LANES, neurons)
            _add_bank(work, row + neurons + output, stride, logits)


@_stage
def _softmax(layout: Layout, pairs: Pairs, work: Floats, first: int, count: int) -> None:
    """Turn the logits into the loss's gradient.

    The correct output's gradient is minus the sum of the others, since p - 1 rounds to zero once the
    training set is memorised. Each step has its own loop, so that no pair waits for its last result.
    """
    stride, outputs = layout.stride, layout.outputs
    labels, margin, others = pairs.labels[first:], pairs.margin[first:], pairs.others[first:]
    for pair in range(count):
        correct = pair * stride + layout.neurons + labels[pair]
        margin[pair], work[correct] = work[correct], EXCLUDED
    for pair in range(count):
        row, rivals = pair * stride + layout.neurons, splat(EXCLUDED)
        for at in range(row, row + outputs, LANES):
            rivals = maximum(load(work, at), rivals)
        rival = largest(rivals)
        margin[pair], others[pair] = margin[pair] - rival, max(margin[pair], rival)
    for pair in range(count):
        row, top, sums = pair * stride + layout.neurons, splat(others[pair]), splat(0)
        for at in range(row, row + outputs, LANES):
            weights = exp(load(work, at) - top)
            store(work, at, weights)
            sums = sums + weights
        others[pair] = total(sums)
    for pair in range(count):
        row = pair * stride + layout.neurons
        own = np.float32(1) if margin[pair] >= 0 else math.exp(margin[pair])
        scale = np.float32(1) / ((own + others[pair]) * np.float32(len(pairs.labels)))
        for at in range(row, row + outputs, LANES):
            store(work, at, load(work, at) * splat(scale))
        work[row + labels[pair]] = -others[pair] * scale


@_stage
def _read_out_gradient(layout: Layout, tables: Packed, scratch: Scratch, grad: Packed, count: int) -> None:
    work, stride, neurons = scratch.work, layout.stride, layout.neurons
    for output in range(0, layout.order, ROWS):
        for neuron in range(0, neurons, LANES):
            block = _product(work, neurons + output, 1, stride, work, neuron, stride, count)
            _add_bank(grad.readout, output * stride + neuron, stride, block)
    for neuron in range(0, neurons, LANES):
        for row in range(0, count * stride, ROWS * stride):
            block = _product(work, row + neurons, stride, 1, tables.readout, neuron, stride, layout.order)
            for pair in range(ROWS):
                at = row + pair * stride + neuron
                if layout.quadratic:
                    store(work, at, splat(2) * load(scratch.pre, at) * block[pair])
                else:
                    store(work, at, where_positive(load(work, at), block[pair]))


@_stage
def _mix_gradient(layout: Layout, pairs: Pairs, scratch: Scratch, grad: Packed, first: int, count: int) -> None:
    heads, stride, work = len(layout.heads), layout.stride, scratch.work
    for side in range(2):
        rows, grouped = pairs.rows[side, first:], pairs.grouped[side, first:]
        start = 0
        while start < count:  # one run of pairs that share an operand
            row, stop = rows[grouped[start]], start + 1
            while stop < count and rows[grouped[stop]] == row:
                stop += 1
            for channel in range(0, layout.mixed, LANES):
                bank, plain = zero_bank(layout.heads), splat(0)
                for pair in grouped[start:stop]:
                    x = load(work, pair * stride + channel)
                    bank = add_scaled(bank, scratch.attention, side * heads * TILE + pair, TILE, x)
                    plain = plain + x
                _add_bank(grad.values, row * heads * stride + channel, stride, bank)
                if side == 0:
                    store(grad.constant, channel, load(grad.constant, channel) + plain)
            start = stop


@_stage
def _attend_gradient(
    layout: Layout, tables: Packed, pairs: Pairs, scratch: Scratch, grad: Packed, first: int, count: int
) -> None:
    heads, stride, slopes = len(layout.heads), layout.stride, scratch.slopes
    for pair in range(count):
        left, right = pairs.rows[0, first + pair] * heads, pairs.rows[1, first + pair] * heads
        for side, row in enumerate((left, right)):
            bank = zero_bank(layout.heads)
            for channel in range(0, layout.mixed, LANES):
                x = load(scratch.work, pair * stride + channel)
                bank = add_products(bank, tables.values, row * stride + channel, stride, x)
            for head in range(heads):
                slopes[side * heads + head] = total(bank[head])
        for head in range(heads):
            on_a, on_b = (
                scratch.attention[head * TILE + pair],
                scratch.attention[(heads + head) * TILE + pair],
            )
            mean = on_a * slopes[head] + on_b * slopes[heads + head]
            grad.scores[left + head] += on_a * (slopes[head] - mean)
            grad.scores[right + head] += on_b * (slopes[heads + head] - mean)
