"""What the three accounts of a network can see of a group: its table, its indicators and its coset actions."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from math import ceil
from typing import Literal, NamedTuple

import numpy as np

from algebra.arrays import Integers, row_keys
from algebra.characters import CharacterTable
from algebra.comparison.table_matching import TableStructure
from algebra.faithful import cheapest_faithful
from algebra.subgroups import Subgroups

Template = tuple[tuple[int, int], ...]  # the (degree, multiplicity) of each constituent, sorted


def element_order_counts(orders: Integers) -> list[list[int]]:
    return np.transpose(np.unique(orders, return_counts=True)).tolist()


def tensor_rank_bounds(degrees: Sequence[int]) -> dict[str, int]:
    """Bounds on the rank of the group algebra's product, from those of its d × d matrix products.

    Below: 7 for d = 2 (Winograd) and 5d²/2 - 3d (Bläser). Above: products of Strassen's 7 and Laderman's 23.
    The sum of the lower bounds is no proven bound, since rank need not add up.
    """
    lower = [{1: 1, 2: 7}.get(d) or ceil(5 * d * d / 2 - 3 * d) for d in degrees]
    upper = {d: min(7**a * 23**b for a in range(7) for b in range(5) if 2**a * 3**b >= d) for d in set(degrees)}
    return {
        "lower": max(sum(d * d for d in degrees), *lower),
        "upper": sum(upper[d] for d in degrees),
        "additive_estimate": sum(lower),
    }


def least_permutation_degree(characters: CharacterTable, subgroups: Subgroups) -> int:
    indices = characters.group.order // subgroups.orders
    return int(indices[list(cheapest_faithful(characters, subgroups.cores, indices))].sum())


class Demands(NamedTuple):
    """What a table bijection must keep, beyond the table."""

    indicators: bool = False
    cosets: Literal["set", "multiset"] | None = None  # the core-free permutation characters, counted or not
    primes: tuple[int, ...] = ()  # the power maps of these


class Profile:
    """One group's side of a comparison. Subgroups are asked for only if a coset invariant is."""

    def __init__(self, characters: CharacterTable, subgroups: Callable[[], Subgroups]) -> None:
        self.characters, self.group = characters, characters.group
        self._subgroups = cache(subgroups)
        self._structures: dict[Demands, TableStructure] = {}

    @cached_property
    def degrees_and_indicators(self) -> Counter[tuple[int, int]]:
        return Counter(zip(self.characters.degrees.tolist(), self.characters.indicators.tolist(), strict=True))

    @cached_property
    def _cosets(self) -> tuple[Integers, Integers]:
        subgroups, sizes = self._subgroups(), self.group.class_sizes
        counts = subgroups.class_counts[subgroups.core_free].astype(np.intp)
        fixed = self.group.order * counts // (counts.sum(1, keepdims=True) * sizes)
        _, first, classes = np.unique(row_keys(fixed), return_index=True, return_counts=True)
        return fixed[first], classes

    @property
    def coset_characters(self) -> Integers:
        """[character, class]: the distinct permutation characters on the cosets of core-free subgroups."""
        return self._cosets[0]

    @property
    def coset_counts(self) -> Integers:
        """[character]: how many classes of subgroups give it."""
        return self._cosets[1]

    @cached_property
    def least_degree(self) -> int:
        """The fewest points on which the group acts faithfully."""
        return least_permutation_degree(self.characters, self._subgroups())

    @property
    def coset_scalars(self) -> tuple[list[int], int]:
        """The indices of the core-free subgroups, and the least degree of a faithful permutation action."""
        return np.unique(self.coset_characters[:, 0]).tolist(), self.least_degree

    @cached_property
    def multiplicities(self) -> Integers:
        """[coset character, irrep]"""
        return self.characters.means(self.coset_characters * self.group.class_sizes)

    @cached_property
    def templates(self) -> set[Template]:
        degrees = self.characters.degrees.tolist()
        rows = self.multiplicities.tolist()
        return {tuple(sorted(pair for pair in zip(degrees, row, strict=True) if pair[1])) for row in rows}

    def structure(self, demands: Demands) -> TableStructure:
        """The character table, with whatever else a bijection is to keep."""
        if demands not in self._structures:
            irrep_labels = self.characters.indicators if demands.indicators else np.zeros_like(self.characters.degrees)
            rows = self.coset_characters if demands.cosets else np.empty((0, len(irrep_labels)), dtype=np.intp)
            counts = self.coset_counts if demands.cosets == "multiset" else np.ones(len(rows), dtype=np.intp)
            labels = np.append(irrep_labels, 1 + counts)  # above every indicator, so no row passes for an irrep
            maps = [self.group.power_map(prime) for prime in demands.primes]
            self._structures[demands] = TableStructure(self.characters, rows, labels, maps)
        return self._structures[demands]
