"""Finding a group in the catalogue. Invariants only narrow the candidates: an id always rests on an isomorphism."""

from collections.abc import Iterable

import numpy as np

from algebra.arrays import Integers
from algebra.comparison.isomorphism import GroupStructure
from algebra.comparison.matching import find_match, mix
from algebra.group import Group
from algebra.smallgroups import LARGEST_ORDER
from algebra.smallgroups.catalogue import GroupId, group_count, quick_table, small_group, stored_fingerprints


def fingerprint(structure: GroupStructure) -> int:
    """Sixteen bits that isomorphic groups share. If this changes, tools/export_catalogue.py must be run again."""
    return int(mix(structure.colours).sum()) % 2**16


def _glance(table: Integers) -> tuple[bytes, int]:
    """How many square roots the elements have, and how many pairs commute."""
    roots = np.sort(np.bincount(table.diagonal(), minlength=len(table)))
    return roots.tobytes(), int(np.count_nonzero(table == table.T))


def _candidates(ours: GroupStructure) -> Iterable[int]:
    """The indices that the group may have."""
    order = ours.group.order
    if (stored := stored_fingerprints(order)) is not None:
        return (1 + np.flatnonzero(stored == fingerprint(ours))).tolist()
    glance = _glance(ours.group.table)
    return (index for index in range(1, group_count(order) + 1) if _glance(quick_table(order, index)) == glance)


def identify(group: Group) -> tuple[GroupId, Integers] | None:
    """The id, and an isomorphism from the catalogue's group: [its element], the element of ours.

    None if the order is beyond the catalogue.
    """
    if group.order > LARGEST_ORDER:
        return None
    ours = GroupStructure(group)
    for index in _candidates(ours):
        found = find_match(GroupStructure(small_group(group.order, index).group), ours)
        if found is not None:
            return (group.order, index), found
    raise AssertionError(f"the catalogue lacks a group of order {group.order}")
