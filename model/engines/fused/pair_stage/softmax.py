"""From the logits to the loss and its gradient.

Each step has its own loop over the pairs, so that no pair waits for its own last result.
"""

import math
from typing import Any

import numpy as np

from model.engines.fused.compiling import inlined, stage
from model.engines.fused.pair_stage.buffers import EXCLUDED, Layout, Pairs, Tile
from model.engines.fused.vectors.simd import LANES, exp, largest, load, maximum, splat, store, total


@stage
def rank(layout: Layout, pairs: Pairs, tile: Tile) -> None:
    """Find each pair's margin and largest logit, and take the correct logit out of its row."""
    work, margin, count = tile.work, pairs.margin, len(pairs.labels)
    for pair in range(count):
        correct = pair * layout.stride + layout.neurons + pairs.labels[pair]
        margin[pair], work[correct] = work[correct], EXCLUDED
    for pair in range(count):
        row, rivals = pair * layout.stride + layout.neurons, splat(EXCLUDED)
        for at in range(row, row + layout.outputs, LANES):
            rivals = maximum(load(work, at), rivals)
        rival = largest(rivals)
        margin[pair], tile.top[pair] = margin[pair] - rival, max(margin[pair], rival)


@stage
def exponentiate(layout: Layout, pairs: Pairs, tile: Tile) -> None:
    """Replace each wrong logit by exp(logit - largest logit), and sum them."""
    for pair in range(len(pairs.labels)):
        row, top, sums = pair * layout.stride + layout.neurons, splat(tile.top[pair]), splat(0)
        for at in range(row, row + layout.outputs, LANES):
            weights = exp(load(tile.work, at) - top)
            store(tile.work, at, weights)
            sums = sums + weights
        pairs.others[pair] = total(sums)
    if layout.rounds:
        _round_sums(layout, pairs, tile)


@inlined
def _own_weight(margin: np.float32) -> Any:
    """exp(correct logit - largest logit)"""
    return np.float32(1) if margin >= 0 else math.exp(margin)


@inlined
def _round_sums(layout: Layout, pairs: Pairs, tile: Tile) -> None:
    """Keep only what survives in the sum of the whole row, where a correct output of 1 swallows terms below 6e-8."""
    for pair in range(len(pairs.labels)):
        tile.work[pair * layout.stride + layout.neurons + pairs.labels[pair]] = _own_weight(pairs.margin[pair])
    for pair in range(len(pairs.labels)):
        row, sums = pair * layout.stride + layout.neurons, splat(0)
        for at in range(row, row + layout.outputs, LANES):
            sums = sums + load(tile.work, at)
        pairs.others[pair] = total(sums) - tile.work[row + pairs.labels[pair]]


@stage
def differentiate(layout: Layout, pairs: Pairs, tile: Tile, share: np.float32) -> None:
    """Turn those exponentials into the gradient of the loss, in which each pair has the given share.

    The correct output's gradient, p - 1, is taken as minus the sum of the others.
    """
    for pair in range(len(pairs.labels)):
        row, others = pair * layout.stride + layout.neurons, pairs.others[pair]
        scale = share / (_own_weight(pairs.margin[pair]) + others)
        for at in range(row, row + layout.outputs, LANES):
            store(tile.work, at, load(tile.work, at) * splat(scale))
        tile.work[row + pairs.labels[pair]] = -others * scale
