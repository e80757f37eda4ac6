"""The published readings of a whole cell, from its seeds' readings. Nothing here needs a network."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from instruments.core.readings import PUBLISHED, Readings

NECESSARY_EXCESS = 0.05


def total_variation(energies: NDArray[np.float64], block_ranks: NDArray[np.float64]) -> float:
    """The distance between the blocks' shares of the energy and their shares of the rank."""
    return float(np.abs(energies / energies.sum() - block_ranks / block_ranks.sum()).sum() / 2)


def pooled_occupancy(block_ranks: ArrayLike, left: ArrayLike, right: ArrayLike, neurons: float) -> Readings:
    """From `left_energy`, `right_energy` and `neurons`, each summed over the seeds."""
    sizes = np.asarray(block_ranks, dtype=float)
    readings = Readings()
    for suffix, kept in (("", slice(None)), ("_nontrivial", slice(1, None))):
        null = sizes[kept] / sizes[kept].sum()
        floor = np.sqrt(2 * null * (1 - null) / (np.pi * neurons)).sum() / 2
        distance = np.mean([total_variation(np.asarray(side)[kept], null) for side in (left, right)])
        name = f"{PUBLISHED}pooled_tv{suffix}"
        readings.record(**{name: distance, f"{name}_floor": floor})
        if floor:
            readings.record(**{f"{name}_over_floor": distance / floor})
        else:
            readings.decline("one block leaves no room for noise", f"{name}_over_floor")
    return readings


def used_set(excesses: ArrayLike) -> tuple[int, ...]:
    """The blocks that a cell uses, from `ablation_excess` as [seed, block]. Block 0 is ignored."""
    means = np.atleast_2d(np.asarray(excesses, dtype=float))[:, 1:].mean(0)
    return tuple((1 + np.flatnonzero(means > NECESSARY_EXCESS)).tolist())
