"""The catalogue's reader.

catalogue.zip has one member per order and one line per group. A solvable group's line is its tower (see
`algebra.presentations.polycyclic`), with `|` between the levels. Any other's is its relators, with capitals for
inverses. An order with very many groups also has a member such as `256.fingerprints`, with two
bytes for each group.
The presentations are those of SmallGrp, by Besche, Eick and O'Brien: see LICENSE beside this file.
"""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

import numpy as np

from algebra.arrays import Integers
from algebra.errors import InputError
from algebra.group import Group
from algebra.presentations.enumeration import enumerate_group
from algebra.presentations.polycyclic import Tower, digits, generator_places, tower_presentation, tower_table
from algebra.presentations.presentation import Presentation
from algebra.smallgroups import LARGEST_ORDER

GroupId = tuple[int, int]

ARCHIVE = Path(__file__).with_name("catalogue.zip")
FINGERPRINTED_ORDERS = (128, 192, 256)  # those with over a thousand groups, too many to try one by one

# The 28 groups of Stefanou (2026).
PANEL: tuple[GroupId, ...] = (
    *((27, 3), (27, 4), (32, 18), (32, 19), (32, 20), (48, 28), (48, 29), (54, 10), (54, 11), (64, 60)),
    *((64, 65), (64, 74), (64, 80), (64, 228), (64, 229), (64, 236), (64, 240), (64, 241), (64, 242)),
    *((104, 4), (104, 6), (127, 1), (128, 1), (128, 2328), (192, 10), (192, 24), (216, 106), (216, 107)),
)


class Entry(NamedTuple):
    group: Group
    images: Integers  # the elements that the presentation's generators stand for


@lru_cache(maxsize=4)
def _lines(order: int) -> list[str]:
    if order < 1:
        raise InputError(f"a group's order is at least 1, not {order}")
    if order > LARGEST_ORDER:
        raise InputError(
            f"the catalogue ends at order {LARGEST_ORDER}; give a group of order {order} by name, "
            "presentation, permutations or table"
        )
    with ZipFile(ARCHIVE) as archive:
        return archive.read(str(order)).decode().split("\n")


def stored_fingerprints(order: int) -> Integers | None:
    """[index - 1]: the group's `identify.fingerprint`. None if this order has none stored."""
    if order not in FINGERPRINTED_ORDERS:
        return None
    with ZipFile(ARCHIVE) as archive:
        return np.frombuffer(archive.read(f"{order}.fingerprints"), dtype="<u2")


def group_count(order: int) -> int:
    return len(_lines(order))


def _description(order: int, index: int) -> Tower | Presentation:
    count = group_count(order)
    if index < 1:
        raise InputError(f"SmallGroup indices start at 1, so there is no SmallGroup({order},{index})")
    if index > count:
        there = "there is only 1 group" if count == 1 else f"there are only {count} groups"
        raise InputError(f"there is no SmallGroup({order},{index}): {there} of order {order}")
    line = _lines(order)[index - 1]
    if not line[:1].isalpha():
        return tuple(tuple(map(int, level.split())) for level in line.split("|") if level)
    relators = [tuple(2 * (ord(x.lower()) - ord("a")) + x.isupper() for x in word) for word in line.split()]
    return Presentation.lettered(max(map(max, relators)) // 2 + 1, relators)


def presentation(order: int, index: int) -> Presentation:
    found = _description(order, index)
    return found if isinstance(found, Presentation) else tower_presentation(found)


def quick_table(order: int, index: int) -> Integers:
    """The Cayley table, in whichever numbering comes cheapest."""
    found = _description(order, index)
    return enumerate_group(found)[0] if isinstance(found, Presentation) else tower_table(found)


def small_group(order: int, index: int) -> Entry:
    """A solvable group's elements are in GAP's `AsSSortedList` order: by length as words, then by letters."""
    found = _description(order, index)
    if isinstance(found, Presentation):
        table, images = enumerate_group(found)
        return Entry(Group(table), images)
    number = np.argsort(np.lexsort((-np.arange(order), digits(found).sum(0))))
    return Entry(Group(Group(tower_table(found)).relabelled_table(number)), number[generator_places(found)])
