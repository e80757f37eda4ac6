"""Showing that no bijection exists, by exhaustive search over exact partitions. Nothing is hashed or sampled.

The points of both structures are sorted into numbered *cells*, which any bijection must keep. Cells are split by
what their points have to do with other cells, until nothing splits. Then one point is given a cell of its own, and
each point that could be its image is tried in turn.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from algebra.arrays import Integers
from algebra.group import Group

# Numbers rows, so that equal rows get equal numbers. Both sides of a comparison share one.
Numbering = Callable[[Integers], Integers]
# From the cell of each point, to a row for each point that any bijection which keeps the cells must keep.
Signature = Callable[[Integers, Numbering], Integers]
# Its signatures, cheapest first. Once every cell is one point, the last must describe the whole structure.
Structure = Sequence[Signature]


class Table(NamedTuple):
    """Its points are the columns."""

    entries: Integers  # [row, column], not negative
    labels: Integers  # [row]
    maps: list[Integers]  # each from columns to columns

    def signature(self, cells: Integers, number: Numbering) -> Integers:
        rows = number(np.column_stack([self.labels, np.sort(self.entries << 32 | cells, axis=1)]))
        parts = [np.sort(self.entries.T << 32 | rows, axis=1)]
        for image in self.maps:
            cells_of_preimages = np.where(image == np.arange(len(image))[:, None], cells, -1)
            parts += [cells[image], np.sort(cells_of_preimages, axis=1)]
        return np.column_stack(parts)


def group_structure(group: Group) -> Structure:
    """Its points are the elements."""

    def products_with_lone_elements(cells: Integers, _: Numbering) -> Integers:
        (alone,) = np.nonzero(np.bincount(cells)[cells] == 1)
        return np.column_stack([group.element_orders, cells[group.table[:, alone[np.argsort(cells[alone])]]]])

    def all_products(cells: Integers, _: Numbering) -> Integers:
        neighbours = cells << 40 | (cells << 20)[group.table] | cells[group.commutators]
        return np.column_stack([cells[group.table.diagonal()], np.sort(neighbours, axis=1)])

    return products_with_lone_elements, all_products


def bijection_exists(first: Structure, second: Structure, points: int) -> bool:
    cells = np.zeros(points, dtype=np.int64)
    return _bijection(first, cells, second, cells) is not None


def _numbering() -> Numbering:
    numbers: dict[bytes, int] = {}
    return lambda rows: np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows], dtype=np.int64)


def _refined(first: Structure, ours: Integers, second: Structure, theirs: Integers) -> tuple[Integers, Integers] | None:
    """Both partitions, split as far as they go. None if they come to differ."""
    stage = 0
    while stage < len(first):
        count, number_row, number_cell = len(np.unique(ours)), _numbering(), _numbering()
        ours = number_cell(np.column_stack([ours, first[stage](ours, number_row)]))
        theirs = number_cell(np.column_stack([theirs, second[stage](theirs, number_row)]))
        if not np.array_equal(np.bincount(ours), np.bincount(theirs)):
            return None
        stage = stage + 1 if ours.max() + 1 == count else 0
    return ours, theirs


def _alone(cells: Integers, point: int) -> Integers:
    return np.where(np.arange(len(cells)) == point, len(cells), cells)


def _bijection(first: Structure, ours: Integers, second: Structure, theirs: Integers) -> Integers | None:
    """[point]: its image, under a bijection that keeps the cells. None if there is none."""
    if not (refined := _refined(first, ours, second, theirs)):
        return None
    ours, theirs = refined
    sizes = np.bincount(ours)
    if sizes.max() == 1:
        return np.argsort(theirs)[ours]
    chosen = _alone(ours, int((ours == sizes.argmax()).argmax()))
    # If a symmetry of the second structure, which keeps its cells, takes one choice to another, both fail or neither.
    symmetries: list[Integers] = []
    searched: list[Integers] = []
    failed = np.zeros(len(theirs), dtype=bool)
    for point in np.flatnonzero(theirs == sizes.argmax()).tolist():
        if failed[point]:
            continue
        tried = _alone(theirs, point)
        if narrowed := _refined(first, chosen, second, tried):
            links = (_bijection(second, earlier, second, tried) for earlier in searched)
            if (symmetry := next((link for link in links if link is not None), None)) is not None:
                symmetries.append(symmetry)
            elif (found := _bijection(first, narrowed[0], second, narrowed[1])) is not None:
                return found
            else:
                searched.append(tried)
        failed[point] = True
        while symmetries and (more := failed[np.array(symmetries)].any(0) & ~failed).any():
            failed |= more
    return None
