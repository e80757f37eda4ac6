"""The published readings of a whole cell, from its seeds' readings. Nothing here needs a network."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from instruments.core.instrument import Declaration
from instruments.core.measures import PUBLISHED, Measure
from instruments.core.readings import Readings, Row, column, combine
from instruments.core.spectra import total_variation
from instruments.embedding.quotients import SIMPLE, chosen_measures
from instruments.published.used_set import block_excess

# By suffix: a label, the blocks in words, and the first of them.
_POOLS = {"": ("", "all blocks", 0), "_nontrivial": (", non-trivial blocks", "the non-trivial blocks", 1)}

_QUOTIENT = "published.cell_quotient_"
_QUOTIENT_SCORES = ("order", "sufficiency_excess", "necessity_excess", "accuracy_restricted")


def _measures() -> Iterator[Measure]:
    for suffix, (label, blocks, _) in _POOLS.items():
        name = f"published.pooled_tv{suffix}"
        yield Measure(
            name,
            f"Pooled occupancy{label}, published",
            f"How unevenly the neurons of all a cell's seeds together spread their energy over {blocks}.",
            null=f"{name}_floor",
            better="higher",
        )
        yield Measure(
            f"{name}_floor",
            f"Noise floor of pooled occupancy{label}, published",
            f"The pooled occupancy over {blocks} if each neuron picked one at random, in proportion to its rank.",
        )
        yield Measure(
            f"{name}_over_floor",
            f"Pooled occupancy over its floor{label}, published",
            f"The pooled occupancy over {blocks}, divided by its noise floor.",
            null=1.0,
            better="higher",
        )
    yield Measure(
        "published.largest_mean_excess",
        "Largest mean ablation excess, published",
        "The largest published ablation excess of any block, after averaging each block's over the cell's seeds.",
        null=0.0,
        better="higher",
    )
    for measure in chosen_measures(_QUOTIENT, ", whole cell, published", "the best quotient on average over the seeds"):
        if measure.name.removeprefix(_QUOTIENT) in _QUOTIENT_SCORES:
            yield replace(measure, question=None)  # one value a cell cannot be contrasted seed by seed


def pooled_occupancy(block_ranks: ArrayLike, left: ArrayLike, right: ArrayLike, neurons: float) -> Readings:
    """From `left_energy`, `right_energy` and `neurons`, each summed over the seeds."""
    readings = Readings()
    for suffix, (_, _, first) in _POOLS.items():
        sizes = np.asarray(block_ranks, dtype=float)[first:]
        null = sizes / sizes.sum()
        # Each block's share of N multinomial draws strays from q by sqrt(2 q (1 - q) / (π N)) on average.
        floor = np.sqrt(2 * null * (1 - null) / (np.pi * neurons)).sum() / 2
        distance = np.mean([total_variation(np.asarray(side)[first:], null) for side in (left, right)])
        name = f"published.pooled_tv{suffix}"
        readings.record(**{name: distance, f"{name}_floor": floor})
        if floor:
            readings.record(**{f"{name}_over_floor": distance / floor})
        else:
            readings.decline("one block leaves no room for noise", f"{name}_over_floor")
    return readings


def best_quotient(seeds: Sequence[Readings]) -> Readings:
    """The quotient with the largest sufficiency excess on average over the seeds."""
    by_quotient: dict[str, list[Row]] = defaultdict(list)
    for seed in seeds:
        for cells in seed.quotients:
            by_quotient[cells["quotient"]].append(cells)
    if not by_quotient:
        return Readings().decline(SIMPLE, *(_QUOTIENT + name for name in _QUOTIENT_SCORES))
    best = max(sorted(by_quotient), key=lambda key: column(by_quotient[key], "sufficiency_excess").mean())
    return Readings().record(_QUOTIENT, **{name: column(by_quotient[best], name).mean() for name in _QUOTIENT_SCORES})


def whole_cell(seeds: Sequence[Readings]) -> Readings:
    """What do a cell's seeds show when they are pooled?

    Each seed's readings must join those of the instruments in `WHOLE_CELL_SOURCES`.
    """
    left, right = (sum(column(seed.blocks, side) for seed in seeds) for side in ("left_energy", "right_energy"))
    neurons = sum(seed.values["neurons"] for seed in seeds)
    readings = combine([pooled_occupancy(column(seeds[0].blocks, "rank"), left, right, neurons), best_quotient(seeds)])
    mean_excess = np.mean([block_excess(seed) for seed in seeds], axis=0)
    return WHOLE_CELL.checked(readings.record(PUBLISHED, largest_mean_excess=mean_excess[1:].max()))


WHOLE_CELL_SOURCES = ("occupied_set", "occupancy", "quotient_coordinates", "published_ablation")
WHOLE_CELL = Declaration(whole_cell, _measures(), reading="published", needs=("embedding", "neurons"), moments=())
