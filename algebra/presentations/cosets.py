"""Todd-Coxeter enumeration of the cosets of the cyclic subgroup that one generator h makes.

The strategy is that of Haselgrove, Leech and Trotter: take the cosets in turn, and complete each relator there.
Each coset c stands for one of its elements, t(c), and each entry of the table carries a power of h, so that it says
t(c)·x = h^k t(d). A relator that leads from a coset back to itself with the power k shows that h^k = 1. So the
finished table gives the order of h and the whole group, from far fewer cosets than the trivial subgroup has.
"""

from collections.abc import Iterator
from math import gcd
from typing import NamedTuple

import numpy as np

from algebra.arrays import Integers
from algebra.errors import WorkLimit
from algebra.presentations.presentation import Word

# What work counts as, in steps. One step is one letter of a relator traced.
_STEPS_PER_TRACE, _STEPS_PER_COSET, _STEPS_PER_ENTRY = 6, 16, 2


class _Column(NamedTuple):
    """One letter's action and its inverse's, by coset. Coset 1 is the subgroup, and 0 stands for an unknown one."""

    forward: list[int]
    powers: list[int]
    backward: list[int]
    back_powers: list[int]


def _period(word: Word) -> int:
    """The length of the shortest word of which this is a power."""
    text = "".join(map(chr, word))
    return (text + text).index(text, 1)


class CosetTable:
    def __init__(self, generators: int, chosen: int, max_steps: int) -> None:
        self.cycle_length = 0  # the least known k > 0 with h^k = 1, or 0 if none is known
        self._steps_left = max_steps
        self._lists = [[0, 0] for _ in range(4 * generators)]
        self._columns: list[_Column] = []  # [letter]
        for first in range(0, len(self._lists), 4):
            forward, powers, backward, back_powers = self._lists[first : first + 4]
            self._columns += [
                _Column(forward, powers, backward, back_powers),
                _Column(backward, back_powers, forward, powers),
            ]
        # t(c) = h^shift t(merged), where that is a smaller coset found to equal c, or else c itself.
        self._merged, self._shifts = [0, 1], [0, 0]
        self._lists.append(self._shifts)
        self._link(1, self._columns[2 * chosen], 1, 1)

    def complete(self, relators: list[Word]) -> None:
        """Raises `WorkLimit` if the table does not close in time."""
        # A relator w^k that holds at a coset holds all along its cycle under w, and is not traced there again.
        paths = [([self._columns[letter] for letter in word], _period(word), set[int]()) for word in relators]
        for coset in self.live():
            self._spend(len(paths))
            for path, period, holds in paths:
                if coset not in holds:
                    self._trace(coset, path)
                    if self._merged[coset] != coset:
                        break
                    if len(path) > 4 * period:  # for a lower power, remembering costs more than it saves
                        holds.update(self._cycle(coset, path, period))
            else:
                for column in self._columns:
                    if not column.forward[coset]:
                        self._define(coset, column)

    def live(self) -> Iterator[int]:
        return (coset for coset, merged in enumerate(self._merged) if coset and coset == merged)

    def regular_actions(self) -> list[Integers]:
        """[generator][element]: their product, once the table is complete. The identity is element 0."""
        cosets, length = list(self.live()), self.cycle_length
        actions = []
        for column in self._columns[::2]:
            targets = np.searchsorted(cosets, [column.forward[coset] for coset in cosets])
            powers = np.array([column.powers[coset] % length for coset in cosets])
            actions.append((length * targets[:, None] + (np.arange(length) + powers[:, None]) % length).ravel())
        return actions

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise WorkLimit(
                f"work limit reached: coset enumeration did not close within {len(self._merged):,} cosets, "
                "so the order is unknown. Check for a missing relation, or give permutations or a table"
            )

    @staticmethod
    def _cycle(coset: int, path: list[_Column], period: int) -> Iterator[int]:
        for position, column in enumerate(path):
            if position % period == 0:
                yield coset
            coset = column.forward[coset]

    def _link(self, source: int, column: _Column, power: int, target: int) -> None:
        """Record that t(source)·x = h^power t(target)."""
        forward, powers, backward, back_powers = column
        if self.cycle_length:
            power %= self.cycle_length
        forward[source], powers[source], backward[target], back_powers[target] = target, power, source, -power

    def _define(self, coset: int, column: _Column) -> int:
        new = len(self._merged)
        self._merged.append(new)
        for entries in self._lists:
            entries.append(0)
        column.forward[coset], column.powers[coset], column.backward[new] = new, 0, coset
        self._spend(_STEPS_PER_COSET + _STEPS_PER_ENTRY * len(self._columns))
        return new

    def _trace(self, coset: int, path: list[_Column]) -> None:
        """Follow a relator from both ends, and define cosets to fill the gap between them."""
        self._spend(len(path) + _STEPS_PER_TRACE)
        front, back, done, left = coset, coset, 0, len(path)
        power = 0  # t(front) · (the letters from `done` to `left`) = h^power t(back)
        for forward, powers, _, _ in path:
            if not (step := forward[front]):
                break
            front, power, done = step, power - powers[front], done + 1
        while True:
            while left > done and (step := path[left - 1].backward[back]):
                back, power, left = step, power + path[left - 1].back_powers[back], left - 1
            if left == done:
                if front != back:
                    self._identify(front, power, back)
                elif power:
                    self.cycle_length = gcd(self.cycle_length, power)
                return
            if left == done + 1:
                self._link(front, path[done], power, back)
                return
            front, done = self._define(front, path[done]), done + 1

    def _find(self, coset: int) -> tuple[int, int]:
        """The k and the live coset d for which t(coset) = h^k t(d). The way there is halved for the next time."""
        merged, shifts, shift = self._merged, self._shifts, 0
        while (parent := merged[coset]) != coset:
            shifts[coset] += shifts[parent]
            merged[coset] = merged[parent]
            shift, coset = shift + shifts[coset], merged[coset]
        return shift, coset

    def _identify(self, first: int, power: int, second: int) -> None:
        """Record that t(first) = h^power t(second), and all that follows from it."""
        dead: list[int] = []

        def merge(live: int, power: int, other: int) -> None:
            shift, other = self._find(other)
            power += shift
            if self.cycle_length:
                power %= self.cycle_length
            if live == other:
                self.cycle_length = gcd(self.cycle_length, power)
                return
            if live < other:
                live, power, other = other, -power, live
            self._merged[live], self._shifts[live] = other, power
            dead.append(live)

        merge(first, power, second)
        for coset in dead:
            for column in self._columns:
                forward, powers, backward, back_powers = column
                if old_target := forward[coset]:
                    backward[old_target] = 0
                    (before, source), (after, target) = self._find(coset), self._find(old_target)
                    power = powers[coset] + after - before  # t(source)·x = h^power t(target)
                    if forward[source]:
                        merge(target, powers[source] - power, forward[source])
                    elif backward[target]:
                        merge(source, back_powers[target] + power, backward[target])
                    else:
                        self._link(source, column, power, target)
