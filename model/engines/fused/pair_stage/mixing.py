"""From a pair's operands to its channels: attention, and the weighted sum of table rows. And back again.

`heads` is a tuple with one item per head. Its length is known when compiling, so loops over heads unroll.
"""

import math
from typing import Any

from model.engines.fused.compiling import inlined, stage
from model.engines.fused.pair_stage.activations import RELU
from model.engines.fused.pair_stage.buffers import TILE, Layout, Packed, Tile
from model.engines.fused.vectors.arrays import Indices
from model.engines.fused.vectors.simd import (
    LANES,
    add_bank,
    add_products,
    add_scaled,
    add_totals,
    exp,
    fma,
    load,
    maximum,
    splat,
    splat_bank,
    store,
    zero_bank,
)

Heads = tuple[int, ...]


@stage
def attend(heads: Heads, layout: Layout, tables: Packed, rows: Indices, tile: Tile, count: int) -> None:
    """Each head's softmax over the two operands and "=", whose score is 0."""
    attention, right_side = tile.attention, len(heads) * TILE
    if not layout.attends:
        for at in range(0, len(attention), LANES):
            store(attention, at, splat(1))
        return
    for pair in range(count):
        for side in range(2):
            row = rows[2 * pair + side] * len(heads)
            for head in range(len(heads)):
                attention[side * right_side + head * TILE + pair] = tables.scores[row + head]
    for at in range(0, right_side, LANES):
        left, right = load(attention, at), load(attention, right_side + at)
        top = maximum(maximum(left, right), splat(0))
        left, right = exp(left - top), exp(right - top)
        share = splat(1) / (left + right + exp(splat(0) - top))
        store(attention, at, left * share)
        store(attention, right_side + at, right * share)


@stage
def mix(heads: Heads, layout: Layout, tables: Packed, rows: Indices, tile: Tile, count: int) -> None:
    """Fill `work` with the neurons' inputs, rectified if they are ReLUs, and the logits' direct part."""
    stride, values = layout.stride, tables.values
    least = splat(0 if layout.activation == RELU else -math.inf)
    for start in range(0, layout.mixed, layout.block):
        for pair in range(count):
            left, right = rows[2 * pair] * len(heads) * stride, rows[2 * pair + 1] * len(heads) * stride
            on_left = splat_bank(heads, tile.attention, pair, TILE)
            on_right = splat_bank(heads, tile.attention, len(heads) * TILE + pair, TILE)
            for channel in range(start, min(start + layout.block, layout.mixed), LANES):
                x = load(tables.constant, channel)
                for head in range(len(heads)):
                    x = fma(on_left[head], load(values, left + head * stride + channel), x)
                    x = fma(on_right[head], load(values, right + head * stride + channel), x)
                store(tile.work, pair * stride + channel, maximum(x, least) if channel < layout.neurons else x)
    for pair in range(count):
        for channel in range(layout.mixed, layout.neurons + layout.outputs, LANES):
            store(tile.work, pair * stride + channel, load(tables.constant, channel))


@stage
def mix_gradient(
    heads: Heads, layout: Layout, rows: Indices, grouped: Indices, tile: Tile, grad: Packed, count: int
) -> None:
    """Add to the gradient of the values and the constant. Pairs that share an operand are summed in registers."""
    stride = layout.stride
    for side in range(2):
        start = 0
        while start < count:
            row, stop = rows[2 * grouped[2 * start + side] + side], start + 1
            while stop < count and rows[2 * grouped[2 * stop + side] + side] == row:
                stop += 1
            for channel in range(0, layout.mixed, LANES):
                bank, plain = zero_bank(heads), splat(0)
                for place in range(start, stop):
                    pair = grouped[2 * place + side]
                    x = load(tile.work, pair * stride + channel)
                    bank = add_scaled(bank, tile.attention, side * len(heads) * TILE + pair, TILE, x)
                    plain = plain + x
                add_bank(grad.values, row * len(heads) * stride + channel, stride, bank)
                if side == 0:
                    store(grad.constant, channel, load(grad.constant, channel) + plain)
            start = stop


@stage
def attend_gradient(
    heads: Heads, layout: Layout, tables: Packed, rows: Indices, tile: Tile, grad: Packed, count: int
) -> None:
    """Add to the gradient of the scores."""
    stride, right_side = layout.stride, len(heads) * TILE
    for at in range(0, len(tile.pulls), LANES):
        store(tile.pulls, at, splat(0))
    for start in range(0, layout.mixed, layout.block):
        for pair in range(count):
            left, right = rows[2 * pair] * len(heads) * stride, rows[2 * pair + 1] * len(heads) * stride
            by_left, by_right = zero_bank(heads), zero_bank(heads)
            for channel in range(start, min(start + layout.block, layout.mixed), LANES):
                x = load(tile.work, pair * stride + channel)
                by_left = add_products(by_left, tables.values, left + channel, stride, x)
                by_right = add_products(by_right, tables.values, right + channel, stride, x)
            add_totals(tile.pulls, pair, TILE, by_left + by_right)  # the two banks, end to end
    for at in range(0, right_side, LANES):
        _through_softmax(tile, at, right_side + at)
    for pair in range(count):
        for side in range(2):
            row = rows[2 * pair + side] * len(heads)
            for head in range(len(heads)):
                grad.scores[row + head] += tile.pulls[side * right_side + head * TILE + pair]


@inlined
def _through_softmax(tile: Tile, left: int, right: int) -> Any:
    """Turn derivatives by the attention into derivatives by the scores."""
    on_left, on_right = load(tile.attention, left), load(tile.attention, right)
    by_left, by_right = load(tile.pulls, left), load(tile.pulls, right)
    mean = fma(on_left, by_left, on_right * by_right)
    store(tile.pulls, left, on_left * (by_left - mean))
    store(tile.pulls, right, on_right * (by_right - mean))
