"""Comparing two groups. Each question is searched only when it is asked."""

from functools import cached_property
from typing import NamedTuple

from algebra.arrays import Integers
from algebra.comparison.invariants import Demands, Profile
from algebra.comparison.matching import find_match


def verdict_from(isomorphic: bool, table: bool, indicators: bool, screen: bool) -> str:
    """From whether there is an isomorphism, a table bijection and one that keeps indicators, and from the screen."""
    if isomorphic:
        return "isomorphic"
    if not table:
        return "different-tables"
    if not indicators:
        return "indicator-flip"
    return "matched" if screen else "coset-distinguished"


class Bijection(NamedTuple):
    """The second group's position for each of the first's."""

    classes: list[int]
    irreps: list[int]


class Comparison:
    """`isomorphism` takes the first group's elements to the second's, and is None only if there is none."""

    def __init__(self, first: Profile, second: Profile, isomorphism: Integers | None = None) -> None:
        self.first, self.second, self.isomorphism = first, second, isomorphism

    def _find(self, demands: Demands) -> Bijection | None:
        first, second = self.first, self.second
        image: Integers | None
        if self.isomorphism is not None:
            image = second.group.class_of[self.isomorphism[first.group.class_representatives]]
        elif first.group.order != second.group.order:
            return None
        else:
            image = find_match(*(side.structure(demands) for side in (first, second)))
        if image is None:
            return None
        source, target = (side.structure(Demands()) for side in (first, second))
        return Bijection(image.tolist(), source.row_images(target, image).tolist())

    @cached_property
    def table(self) -> Bijection | None:
        return self._find(Demands())

    @cached_property
    def indicators(self) -> Bijection | None:
        """A table bijection that keeps every indicator."""
        return self._find(Demands(indicators=True)) if self.same_indicator_counts else None

    @cached_property
    def strict_set(self) -> Bijection | None:
        """One that also carries the core-free permutation characters onto each other."""
        return self.indicators and self._find(Demands(indicators=True, cosets="set"))

    @cached_property
    def strict(self) -> Bijection | None:
        """The same, with each character counted once per class of subgroups that gives it."""
        return self.strict_set and self._find(Demands(indicators=True, cosets="multiset"))

    @cached_property
    def power_maps(self) -> dict[int, Bijection | None]:
        """For each prime dividing the order, a table bijection that commutes with its power map."""
        primes = self.first.group.primes if self.table else ()
        return {prime: self._find(Demands(primes=(prime,))) for prime in primes}

    @cached_property
    def brauer(self) -> Bijection | None:
        """One that commutes with all power maps. The other primes' follow from the table."""
        possible = self.table and all(self.power_maps.values())
        return self._find(Demands(primes=self.first.group.primes)) if possible else None

    @property
    def same_indicator_counts(self) -> bool:
        """The study's test: equal multisets of (degree, indicator), on equal tables."""
        return bool(self.table) and self.first.degrees_and_indicators == self.second.degrees_and_indicators

    @property
    def compares_cosets(self) -> bool:
        """Do the verdicts depend on subgroups?"""
        return self.isomorphism is None and self.same_indicator_counts

    @cached_property
    def published_screen(self) -> bool:
        if not self.compares_cosets:
            return self.isomorphism is not None
        first, second = self.first, self.second
        return first.coset_scalars == second.coset_scalars and first.templates == second.templates

    @property
    def verdict(self) -> str:
        return verdict_from(
            self.isomorphism is not None, bool(self.table), bool(self.indicators), self.published_screen
        )
