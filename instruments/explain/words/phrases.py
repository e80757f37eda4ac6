"""Small pieces of English that the sentences about a program share."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from algebra.verified import VerifiedGroup


class Letters(NamedTuple):
    """What the text calls the two operands and a candidate answer."""

    a: str
    b: str
    c: str


def letters(group: VerifiedGroup) -> Letters:
    """The first three that are not names of the group's generators."""
    taken = set(re.findall(r"[A-Za-z]\w*", " ".join(group.element_names)))
    return Letters(*next((three for three in ("abc", "xyz", "pqr") if not taken & set(three)), "XYZ"))


def count(number: float, noun: str, plural: str = "") -> str:
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Sequence[object]) -> str:
    *first, last = map(str, items)
    return f"{', '.join(first)} and {last}" if first else last


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Such as "stage 4", "stages 1 to 3" or "stages 2 and 5"."""
    if len(numbers) > 2 and list(numbers) == list(range(numbers[0], numbers[-1] + 1)):
        return f"{noun}s {numbers[0]} to {numbers[-1]}"
    return f"{noun}{'s' if len(numbers) > 1 else ''} {listed(numbers)}"


def percent(share: float) -> str:
    """To the nearest whole, but never 100% or 0% for what is not quite all or none."""
    share = round(min(1.0, max(0.0, share)), 6)  # one pair in a million is the least that can go wrong
    for digits in range(5):
        if share in (0, 1) or 0 < round(100 * share, digits) < 100:
            break
    return f"{share:.{digits}%}"
