"""What the three accounts of a network can see of a group: its table, its indicators and its coset actions."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from math import ceil
from typing import Literal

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


class Profile:
    """One group's side of a comparison. Subgroups are asked for only if a coset invariant is."""

    def __init__(self, characters: CharacterTable, subgroups: Callable[[], Subgroups]) -> None:
        self.characters, self.group, self._subgroups = characters, characters.group, subgroups
        self._structures: dict[tuple[object, ...], TableStructure] = {}

    @cached_property
    def degrees_and_indicators(self) -> Counter[tuple[int, int]]:
        return Counter(zip(self.characters.degrees.tolist(), self.characters.indicators.tolist(), strict=True))

    @cached_property
    def _cosets(self) -> tuple[Integers, Integers, int]:
        subgroups, sizes = self._subgroups(), self.group.class_sizes
        counts = subgroups.class_counts[subgroups.core_free].astype(np.intp)
        fixed = self.group.order * counts // (counts.sum(1, keepdims=True) * sizes)
        _, first, classes = np.unique(row_keys(fixed), return_index=True, return_counts=True)
        return fixed[first], classes, least_permutation_degree(self.characters, subgroups)

    @property
    def coset_characters(self) -> Integers:
        """[character, class]: the distinct permutation characters on the cosets of core-free subgroups."""
        return self._cosets[0]

    @property
    def coset_counts(self) -> Integers:
        """[character]: how many classes of subgroups give it."""
        return self._cosets[1]

    @property
    def coset_scalars(self) -> tuple[list[int], int]:
        """The indices of the core-free subgroups, and the least degree of a faithful permutation action."""
        return np.unique(self.coset_characters[:, 0]).tolist(), self._cosets[2]

    @cached_property
    def multiplicities(self) -> Integers:
        """[coset character, irrep]"""
        return self.characters.means(self.coset_characters * self.group.class_sizes)

    @cached_property
    def templates(self) -> set[Template]:
        degrees = self.characters.degrees.tolist()
        rows = self.multiplicities.tolist()
        return {tuple(sorted(pair for pair in zip(degrees, row, strict=True) if pair[1])) for row in rows}

    def structure(
        self, indicators: bool, cosets: Literal["set", "multiset"] | None, primes: tuple[int, ...]
    ) -> TableStructure:
        """The character table, with whatever else a bijection is to keep."""
        key = indicators, cosets, primes
        if key not in self._structures:
            labels = self.characters.indicators * indicators
            rows = self.coset_characters if cosets else np.empty((0, len(labels)), dtype=np.intp)
            counts = self.coset_counts if cosets == "multiset" else np.ones(len(rows), dtype=np.intp)
            maps = [self.group.power_map(prime) for prime in primes]
            self._structures[key] = TableStructure(self.characters, rows, np.append(labels, 1 + counts), maps)
        return self._structures[key]
