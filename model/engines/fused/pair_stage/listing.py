"""Which (pair, output) entries of a tile matter. docs/trainer.md gives the reasons and the bounds.

Each wrong output's probability is compared with the tile's mean probability of being wrong. A *negligible* entry is
left out of the readout's gradient. A *minor* one may be worked out in 16 bits. A *major* one gets float32 throughout.
"""

import math

import numpy as np

from model.engines.fused.compiling import stage
from model.engines.fused.pair_stage.buffers import Layout, Lists, Pairs, Tile
from model.engines.fused.vectors.compress import list_between
from model.engines.fused.vectors.simd import LANES, load, splat

# Leaving these out moves a gradient by 4e-7 to 9e-6 of its length. Plain float32 is out by 4e-6 to 2e-5.
NEGLIGIBLE = 2.0**-20
# A 16-bit logit has hundreds of times the error of a float32 one. Here the two kinds of entry add like errors.
MINOR = 2.0**-10
_UNDERFLOW = 1e-38  # a smaller probability is 0 in float32


@stage
def list_by_pair(layout: Layout, pairs: Pairs, tile: Tile, lists: Lists, minor: float) -> int:
    """From ranked logits, list each pair's correct output and its rivals. Returns the number of entries."""
    # A pair's probability of being wrong is at least that of its best rival, were there no other.
    wrong = _UNDERFLOW
    for margin in pairs.margin:
        wrong += 1 / (1 + math.exp(margin)) / len(pairs.margin)
    # An output's probability is at most exp(its logit - the largest logit).
    lowest, middle = np.float32(math.log(NEGLIGIBLE * wrong)), np.float32(math.log(minor * wrong))
    entries = 0
    for pair in range(len(pairs.labels)):
        row, start = pair * layout.stride + layout.neurons, pair * lists.room
        low, high = splat(tile.top[pair] + lowest), splat(tile.top[pair] + middle)
        lists.items[start], end = pairs.labels[pair], start + 1
        for output in range(0, layout.outputs, LANES):
            end = list_between(lists.items, end, output, load(tile.work, row + output), high, splat(math.inf))
        lists.majors[pair] = end
        for output in range(0, layout.outputs, LANES):
            end = list_between(lists.items, end, output, load(tile.work, row + output), low, high)
        lists.ends[pair] = end
        entries += end - start
    return entries


@stage
def make_all_major(lists: Lists, count: int) -> None:
    for which in range(count):
        lists.majors[which] = lists.ends[which]


@stage
def list_by_output(layout: Layout, by_pair: Lists, by_output: Lists, count: int) -> None:
    """The same entries, as a list of pairs for each output."""
    items, ends = by_output.items, by_output.ends
    for output in range(layout.outputs):
        ends[output] = output * by_output.room
    for pair in range(count):
        for output in by_pair.items[pair * by_pair.room : by_pair.majors[pair]]:
            items[ends[output]] = pair
            ends[output] += 1
    for output in range(layout.outputs):
        by_output.majors[output] = ends[output]
    for pair in range(count):
        for output in by_pair.items[by_pair.majors[pair] : by_pair.ends[pair]]:
            items[ends[output]] = pair
            ends[output] += 1
