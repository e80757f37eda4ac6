"""The pair stage, its loss and its gradient, fused. The fold's `pair_stage` defines what it must give.

The way that a tile takes depends on the weights and the tiles before it in the same pass, never on an earlier step.
So a run that is resumed goes on bit for bit.
"""

import numpy as np

from model.engines.fused.compiling import entry_point
from model.engines.fused.pair_stage import dense, sparse
from model.engines.fused.pair_stage.activations import RELU, activate
from model.engines.fused.pair_stage.buffers import TILE, Layout, Lists, Packed, Pairs, Screen, Tile
from model.engines.fused.pair_stage.listing import MINOR, NEGLIGIBLE, list_by_output, list_by_pair, make_all_major
from model.engines.fused.pair_stage.mixing import Heads, attend, attend_gradient, mix, mix_gradient
from model.engines.fused.pair_stage.screen import read_out_roughly, refine, round_activations, round_readout
from model.engines.fused.pair_stage.softmax import differentiate, exponentiate, rank
from model.engines.fused.vectors.integers import INTEGERS_ARE_FASTER

SPARSE_BELOW = 1 / 3  # the share of a tile's entries at which lists and whole products take the same time
SHORT_LIST = 14  # entries to a pair, below which a second loop for the minor ones costs more than it saves
RECOUNT_EVERY = 8  # tiles, while they are too dense for the list to be of use


@entry_point
def run(
    heads: Heads,
    layout: Layout,
    tables: Packed,
    pairs: Pairs,
    tile: Tile,
    by_pair: Lists,
    by_output: Lists,
    screen: Screen,
    grad: Packed,
    learn: bool,
) -> int:
    """Score the pairs and, if `learn`, put the gradient of their mean cross-entropy in `grad`.

    Returns how many (pair, output) entries the gradient was taken over.
    """
    if learn:
        for array in grad:
            for at in range(len(array)):
                array[at] = 0
    share, density, used = np.float32(1 / len(pairs.labels)), 1.0, 0
    if INTEGERS_ARE_FASTER:
        round_readout(layout, tables, tile, screen)
    for first in range(0, len(pairs.labels), TILE):
        stop = min(first + TILE, len(pairs.labels))
        count, rows, grouped = stop - first, pairs.rows[2 * first : 2 * stop], pairs.grouped[2 * first : 2 * stop]
        these = Pairs(rows, grouped, pairs.labels[first:stop], pairs.margin[first:stop], pairs.others[first:stop])

        attend(heads, layout, tables, rows, tile, count)
        mix(heads, layout, tables, rows, tile, count)
        if layout.activation != RELU:
            activate(layout, tile, count)

        # Until this tile is listed, `density` is that of the last one that was.
        screened = INTEGERS_ARE_FASTER and density < SPARSE_BELOW and round_activations(layout, tile, screen, count)
        if screened:
            read_out_roughly(layout, tile, screen, count)
        else:
            dense.read_out(layout, tile, count)
        rank(layout, these, tile)
        if density < SPARSE_BELOW or first % (RECOUNT_EVERY * TILE) == 0:
            minor = MINOR if screened else NEGLIGIBLE  # without the screen's rounded rows, no entry can be minor
            listed = list_by_pair(layout, these, tile, by_pair, minor)
            density = listed / (count * layout.order)
        if screened:
            refine(layout, tables, tile, screen, by_pair, count)
            rank(layout, these, tile)
        exponentiate(layout, these, tile)
        if not learn:
            continue

        differentiate(layout, these, tile, share)
        if density < SPARSE_BELOW:
            if listed < SHORT_LIST * count:
                make_all_major(by_pair, count)
            list_by_output(layout, by_pair, by_output, count)
            sparse.to_readout(layout, tile, screen, by_output, grad)
            sparse.to_neurons(layout, tables, tile, screen, by_pair, count)
            used += listed
        else:
            dense.read_out_gradient(layout, tables, tile, grad, count)
            used += count * layout.order
        mix_gradient(heads, layout, rows, grouped, tile, grad, count)
        if layout.attends:
            attend_gradient(heads, layout, tables, rows, tile, grad, count)
    return used
