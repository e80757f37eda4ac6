"""From a presentation to its Cayley table."""

from contextlib import suppress
from math import gcd, inf

import numpy as np

from algebra.arrays import Integers
from algebra.errors import WorkLimit, require, require_small
from algebra.group import regular_table
from algebra.presentations.cosets import CosetTable
from algebra.presentations.presentation import Presentation, Word, reduced

MAX_STEPS = 40_000_000  # for each subgroup that is tried: a second or two
_MOST_SUBGROUPS = 3
_FIRST_TRY = 32  # each subgroup first gets this fraction of the steps, since one may be far easier than the others


def enumerate_group(presentation: Presentation, max_steps: int = MAX_STEPS) -> tuple[Integers, Integers]:
    """The Cayley table, and the element that each generator stands for.

    The numbering depends on the group and its generators alone, and not on how the enumeration went.
    """
    infinite = "the group is infinite: {}. Is a relation missing?"
    require(not _abelian_rank(presentation), infinite.format("its abelianisation has a free factor"))
    if not presentation.generators:
        return np.zeros((1, 1), dtype=np.intp), np.zeros(0, dtype=np.intp)
    cosets = _closed_table(presentation, max_steps)
    require(cosets.cycle_length, infinite.format("one of its generators has infinite order"))
    order = cosets.cycle_length * sum(1 for _ in cosets.live())
    require_small(order, "the presented group")
    return regular_table([action.tolist() for action in cosets.regular_actions()], order)


def _closed_table(presentation: Presentation, max_steps: int) -> CosetTable:
    count = len(presentation.generators)
    relators = sorted(filter(None, dict.fromkeys(map(_cyclically_reduced, presentation.relators))), key=len)

    def stated_order(generator: int) -> float:
        powers = (len(word) for word in relators if len(set(word)) == 1 and word[0] // 2 == generator)
        return min(powers, default=inf)

    def enumerated(generator: int, steps: int) -> CosetTable:
        cosets = CosetTable(count, generator, steps)
        cosets.complete(relators)
        return cosets

    # A larger subgroup has fewer cosets.
    promising = sorted(range(count), key=stated_order, reverse=True)[:_MOST_SUBGROUPS]
    *attempts, last = [(generator, steps) for steps in (max_steps // _FIRST_TRY, max_steps) for generator in promising]
    for attempt in attempts:
        with suppress(WorkLimit):
            return enumerated(*attempt)
    return enumerated(*last)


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
