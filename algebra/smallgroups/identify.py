"""Finding a group in the catalogue."""

import numpy as np

from algebra.arrays import Integers
from algebra.comparison.isomorphism import GroupStructure
from algebra.comparison.matching import find_match
from algebra.group import Group
from algebra.smallgroups.catalogue import GroupId, group_count, quick_table, small_group

LARGEST_IDENTIFIED = 255  # order 256 alone has eight times as many groups as all below it


def _glance(table: Integers) -> tuple[bytes, int]:
    """How many square roots the elements have, and how many pairs commute."""
    roots = np.sort(np.bincount(table.diagonal(), minlength=len(table)))
    return roots.tobytes(), int(np.count_nonzero(table == table.T))


def identify(group: Group) -> tuple[GroupId, Integers] | None:
    """The id, and an isomorphism from the catalogue's group: [its element], the element of ours."""
    if group.order > LARGEST_IDENTIFIED:
        return None
    glance, ours = _glance(group.table), GroupStructure(group)
    for index in range(1, group_count(group.order) + 1):
        if _glance(quick_table(group.order, index)) == glance:
            found = find_match(GroupStructure(small_group(group.order, index).group), ours)
            if found is not None:
                return (group.order, index), found
    raise AssertionError(f"the catalogue lacks a group of order {group.order}")
