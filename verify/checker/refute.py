"""Showing that no bijection exists, by exhaustive search over exact partitions. Nothing is hashed or sampled."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from algebra.arrays import Integers
from algebra.group import Group

# From the cell of each point, to a row per point that any bijection which keeps the cells must keep.
# Rows are named through the second argument, which both sides of a comparison share.
Namer = Callable[[Integers], Integers]
Signatures = Callable[[Integers, Namer], Integers]


class Table(NamedTuple):
    """Its points are the columns."""

    entries: Integers  # [row, column], not negative
    labels: Integers  # [row]
    maps: list[Integers]  # each from columns to columns

    def signatures(self, cells: Integers, name: Namer) -> Integers:
        rows = name(np.column_stack([self.labels, np.sort(self.entries << 32 | cells, axis=1)]))
        parts = [np.sort(self.entries.T << 32 | rows, axis=1)]
        for image in self.maps:
            parts += [
                cells[image],
                np.sort(np.where(image == np.arange(len(image))[:, None], cells, -1), axis=1),
            ]
        return np.column_stack(parts)


def group_signatures(group: Group) -> Signatures:
    def signatures(cells: Integers, _: Namer) -> Integers:
        neighbours = cells << 40 | cells[group.table] << 20 | cells[group.commutators]
        return np.column_stack([group.element_orders, cells[group.table.diagonal()], np.sort(neighbours, axis=1)])

    return signatures


def bijection_exists(first: Signatures, second: Signatures, points: int) -> bool:
    cells = np.zeros(points, dtype=np.int64)
    return _extends(first, cells, second, cells)


def _namer() -> Namer:
    names: dict[bytes, int] = {}
    return lambda rows: np.array([names.setdefault(row.tobytes(), len(names)) for row in rows], dtype=np.int64)


def _refined(
    first: Signatures, ours: Integers, second: Signatures, theirs: Integers
) -> tuple[Integers, Integers] | None:
    while True:
        count, name_row, name_cell = len(np.unique(ours)), _namer(), _namer()
        ours, theirs = (
            name_cell(np.column_stack([cells, signatures(cells, name_row)]))
            for signatures, cells in ((first, ours), (second, theirs))
        )
        if not np.array_equal(np.bincount(ours), np.bincount(theirs)):
            return None
        if ours.max() + 1 == count:
            return ours, theirs


def _alone(cells: Integers, point: int) -> Integers:
    return np.where(np.arange(len(cells)) == point, len(cells), cells)


def _extends(first: Signatures, ours: Integers, second: Signatures, theirs: Integers) -> bool:
    if not (refined := _refined(first, ours, second, theirs)):
        return False
    ours, theirs = refined
    sizes = np.bincount(ours)
    if sizes.max() == 1:
        return True
    chosen = _alone(ours, int((ours == sizes.argmax()).argmax()))
    failures: list[Integers] = []
    for point in np.flatnonzero(theirs == sizes.argmax()).tolist():
        tried = _alone(theirs, point)
        # If a symmetry of the second structure links this choice to a failure, it fails too.
        if _refined(first, chosen, second, tried) and not any(_extends(second, x, second, tried) for x in failures):
            if _extends(first, chosen, second, tried):
                return True
            failures.append(tried)
    return False
