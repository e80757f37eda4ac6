"""Groups of permutations, which act left to right."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from algebra.constructions.concrete import Concrete, closure


def permutation_group(generators: Sequence[ArrayLike], labels: Sequence[int]) -> Concrete:
    """Each generator lists the images of the points 0, 1, ..., which element names call by their `labels`."""
    moves = [np.array(generator, dtype=np.int16) for generator in generators]
    identity = np.arange(len(labels), dtype=np.int16)
    table, images = closure(identity, moves, lambda first, second: second[first], "permutations")
    return Concrete(table, lambda: [cycle_text(row, labels) for row in images.tolist()], images)


def cycle_text(images: list[int], labels: Sequence[int]) -> str:
    """As GAP prints a permutation: (1,2,3)(4,5), or () for the identity."""
    cycles, seen = [], set()
    for point in range(len(images)):
        cycle = []
        while point not in seen:
            seen.add(point)
            cycle.append(str(labels[point]))
            point = images[point]
        if len(cycle) > 1:
            cycles.append(f"({','.join(cycle)})")
    return "".join(cycles) or "()"
