"""From a presentation to its Cayley table, by Todd-Coxeter enumeration of the cosets of the trivial subgroup.

The strategy is that of Haselgrove, Leech and Trotter: take the cosets in turn, and complete each relator there.
"""

from collections.abc import Iterator
from math import gcd

from algebra.arrays import Integers
from algebra.errors import InputError, WorkLimit, require_small
from algebra.group import regular_table
from algebra.presentations.presentation import Presentation, Word, reduced

MAX_STEPS = 40_000_000  # letters traced, with a coset counted as several: a few seconds


def enumerate_group(presentation: Presentation, max_steps: int = MAX_STEPS) -> tuple[Integers, Integers]:
    """The Cayley table, and the element that each generator stands for."""
    if _abelian_rank(presentation):
        raise InputError("the group is infinite: its abelianisation has a free factor. Is a relation missing?")
    cosets = _Cosets(2 * len(presentation.generators), max_steps)
    cosets.complete(sorted(filter(None, dict.fromkeys(map(_cyclically_reduced, presentation.relators))), key=len))
    order = sum(coset == merged for coset, merged in enumerate(cosets.merged)) - 1
    require_small(order, "the presented group")
    # The coset table counts from 1.
    return regular_table([[x - 1 for x in column[1:]] for column in cosets.columns[::2]], order)


def _cyclically_reduced(word: Word) -> Word:
    word, trim = reduced(word), 0
    while 2 * trim + 1 < len(word) and word[trim] == word[-1 - trim] ^ 1:
        trim += 1
    return word[trim : len(word) - trim]


def _abelian_rank(presentation: Presentation) -> int:
    """The number of generators, less the rank of the relators' exponent sums."""
    count = len(presentation.generators)
    pivots: dict[int, list[int]] = {}
    for word in presentation.relators:
        if len(pivots) == count:
            break
        row = [0] * count
        for letter in word:
            row[letter // 2] += -1 if letter % 2 else 1
        for column, pivot in pivots.items():
            if factor := row[column]:
                row = [x * pivot[column] - y * factor for x, y in zip(row, pivot, strict=True)]
                divisor = gcd(*row) or 1
                row = [x // divisor for x in row]
        if any(row):
            pivots[next(column for column, x in enumerate(row) if x)] = row
    return count - len(pivots)


def _period(word: Word) -> int:
    text = "".join(map(chr, word))
    return (text + text).index(text, 1)


class _Cosets:
    """Coset 1 is the identity, and 0 stands for an unknown one."""

    def __init__(self, letters: int, max_steps: int) -> None:
        self.columns = [[0, 0] for _ in range(letters)]  # [letter][coset]
        self.merged = [0, 1]  # a smaller coset that this one was found to equal, or else itself
        self._steps_left = max_steps
        self._pairs = [(column, self.columns[letter ^ 1]) for letter, column in enumerate(self.columns)]

    def complete(self, relators: list[Word]) -> None:
        # A relator w^k that holds at a coset holds all along its cycle under w, and is not traced there again.
        paths = [([self._pairs[x] for x in word], _period(word), set[int]()) for word in relators]
        merged = self.merged
        for coset in self._live():
            self._spend(len(paths))
            for path, period, holds in paths:
                if coset not in holds:
                    self._trace(coset, path)
                    if merged[coset] != coset:
                        break
                    if len(path) > 4 * period:
                        holds.update(self._cycle(coset, path, period))
            else:
                for forward, backward in self._pairs:
                    if not forward[coset]:
                        self._define(coset, forward, backward)

    def _live(self) -> Iterator[int]:
        return (coset for coset, merged in enumerate(self.merged) if coset and coset == merged)

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise WorkLimit(
                f"work limit reached: coset enumeration did not close within {len(self.merged):,} cosets, "
                "so the order is unknown. Check for a missing relation, or give permutations or a table"
            )

    @staticmethod
    def _cycle(coset: int, path: list[tuple[list[int], list[int]]], period: int) -> Iterator[int]:
        for position, (forward, _) in enumerate(path):
            if position % period == 0:
                yield coset
            coset = forward[coset]

    def _define(self, coset: int, forward: list[int], backward: list[int]) -> int:
        new = len(self.merged)
        self.merged.append(new)
        for column in self.columns:
            column.append(0)
        forward[coset], backward[new] = new, coset
        self._spend(16 + 2 * len(self.columns))
        return new

    def _trace(self, coset: int, path: list[tuple[list[int], list[int]]]) -> None:
        """Follow a relator from both ends, and define cosets to fill the gap between them."""
        self._spend(len(path) + 6)
        front, back, done, left = coset, coset, 0, len(path)
        for forward, _ in path:
            if not (step := forward[front]):
                break
            front, done = step, done + 1
        while True:
            while left > done and (step := path[left - 1][1][back]):
                back, left = step, left - 1
            if left == done:
                if front != back:
                    self._identify(front, back)
                return
            forward, backward = path[done]
            if left == done + 1:
                forward[front], backward[back] = back, front
                return
            front, done = self._define(front, forward, backward), done + 1

    def _identify(self, first: int, second: int) -> None:
        """Record that two cosets are one, and all that follows from it."""
        merged, dead = self.merged, []

        def live(coset: int) -> int:
            while merged[coset] != coset:
                merged[coset] = merged[merged[coset]]
                coset = merged[coset]
            return coset

        def merge(x: int, y: int) -> None:
            if x != y:
                merged[max(x, y)] = min(x, y)
                dead.append(max(x, y))

        merge(first, second)
        for coset in dead:
            for forward, backward in self._pairs:
                if target := forward[coset]:
                    backward[target] = 0
                    source, target = live(coset), live(target)
                    if forward[source]:
                        merge(target, live(forward[source]))
                    elif backward[target]:
                        merge(source, live(backward[target]))
                    else:
                        forward[source], backward[target] = target, source
