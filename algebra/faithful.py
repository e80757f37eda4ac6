"""The cheapest set of representations whose kernels meet trivially, without listing normal subgroups.

A set is faithful when no minimal normal subgroup lies in all its kernels. Normal subgroups of one prime order
on which the group acts alike are the lines of a vector space, and each irreducible or primitive piece cuts
out a hyperplane of it. There the choice is a matroid, and greed is exact. The search therefore branches only
outside the widest such space.
"""

from collections import defaultdict

import numpy as np

from algebra.arrays import Integers, Mask, bit_sets, row_keys
from algebra.characters import CharacterTable

Options = dict[int, tuple[int, int]]  # the minimal normal subgroups in a kernel -> its cost and its number


def cheapest_faithful(characters: CharacterTable, kernels: Mask, costs: Integers) -> tuple[int, ...]:
    """The chosen rows of `kernels`, which is [option, class]."""
    minimal, widest = _minimal_normal_subgroups(characters)
    if not len(minimal):
        return ()
    by_cost = np.argsort(costs, kind="stable")
    kept = kernels[:, minimal][by_cost]
    first = np.sort(np.unique(row_keys(kept), return_index=True)[1])
    offers = zip(costs[by_cost[first]].tolist(), by_cost[first].tolist(), strict=True)
    solved: dict[int, tuple[int, tuple[int, ...]]] = {0: (0, ())}

    def solve(left: int, options: Options) -> tuple[int, tuple[int, ...]]:
        if left not in solved:
            useful: Options = {}
            for kernel, offer in options.items():  # cheapest first
                if left & ~kernel:
                    useful.setdefault(left & kernel, offer)
            outside = left & ~widest
            pivot = outside & -outside
            choices = [kernel for kernel in useful if not kernel & pivot] if pivot else [next(iter(useful))]
            rests = ((useful[kernel], solve(kernel, useful)) for kernel in choices)
            solved[left] = min((cost + more, (number, *rest)) for (cost, number), (more, rest) in rests)
        return solved[left]

    options = dict(zip(bit_sets(kept[first]), offers, strict=True))
    return tuple(sorted(solve(2 ** len(minimal) - 1, options)[1]))


def _minimal_normal_subgroups(characters: CharacterTable) -> tuple[Integers, int]:
    """A class that generates each, and as bits those that are the lines of the widest space."""
    group = characters.group
    inside = characters.kernels.astype(np.float32)
    generates = inside.T @ (1 - inside) == 0  # [c, d]: d is in the normal closure of c
    generates[:, 0] = False
    is_minimal = ~(generates & ~generates.T).any(1) & (generates.argmax(1) == np.arange(len(generates)))
    is_minimal[0] = False
    (minimal,) = is_minimal.nonzero()
    sizes = 1 + generates[minimal] @ group.class_sizes
    spaces: dict[tuple[int, ...], int] = defaultdict(int)
    for bit, (element, size) in enumerate(zip(group.class_representatives[minimal], sizes, strict=True)):
        if size == group.element_orders[element]:
            action = group.conjugation[group.generators, element] == group.powers(element, size)[:, None]
            spaces[size, *action.argmax(0).tolist()] |= 1 << bit
    return minimal, max(spaces.values(), key=int.bit_count, default=0)


def normal_subgroups(characters: CharacterTable, most: int, rng: np.random.Generator) -> set[int]:
    """Intersections of kernels, as sets of classes: all normal subgroups, unless there are more than `most`."""
    found = {2 ** len(characters.kernels) - 1}
    for kernel in bit_sets(rng.permutation(characters.kernels)):
        if kernel not in found and len(found) <= most:
            found |= {kernel & other for other in found}
    return found
