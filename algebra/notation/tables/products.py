"""Tables with one product to a line, as training data are saved: a, b and ab, in that order."""

import re
from collections.abc import Sequence
from math import isqrt

import numpy as np

from algebra.errors import InputError, excerpt, require, require_small
from algebra.notation.tables.grids import Square, cell_label, counting_labels

_FORM = "a list of products has a, b and their product ab on each line, in that order"
_ROLES = {
    **dict.fromkeys(["a", "x", "g", "left", "lhs", "first", "row"], 0),
    **dict.fromkeys(["b", "y", "h", "right", "rhs", "second", "column"], 1),
    **dict.fromkeys(["c", "z", "ab", "a*b", "xy", "gh", "product", "result", "answer", "target", "output", "label"], 2),
}


def _informative(columns: Sequence[Sequence[str]]) -> list[Sequence[str]]:
    """Without the columns that are constant (a seed, a sign), count the lines, or repeat another."""
    varied = (column for column in columns if 1 < len(set(column)) < len(column))
    return list(dict.fromkeys(map(tuple, varied)))


def _split(column: Sequence[str]) -> list[Sequence[str]]:
    """A column of cells such as "0 1" or "a*b=c", as several columns."""
    parts = {cell: re.findall(r"[^\s*·×∘+=]+", cell) for cell in set(column)}
    require(len(set(map(len, parts.values()))) == 1, f"the lines do not all have one form: {_FORM}")
    return list(zip(*map(parts.__getitem__, column), strict=True))


def _below_headings(columns: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    """Where the headings say which columns hold a, b and ab, those three in that order. Otherwise all of them."""
    headings, bodies = [column[0] for column in columns], [column[1:] for column in columns]
    has_spare_line = isqrt(len(bodies[0])) ** 2 == len(bodies[0])
    stands_apart = len(columns) > 1 and not any(x in body for x, body in zip(headings, bodies, strict=True))
    if not (has_spare_line or stands_apart):
        return columns
    roles = [_ROLES.get(heading.lower()) for heading in headings]
    return (
        [bodies[roles.index(role)] for role in range(3)] if all(roles.count(role) == 1 for role in range(3)) else bodies
    )


def square_from_products(columns: Sequence[Sequence[str]]) -> Square:
    columns = _below_headings(columns)
    kept = _informative(columns)
    if len(kept) < 3:
        kept = _informative([part for column in columns for part in _split(column)])
    require(len(kept) == 3, f"this is not a square table, and {_FORM}")
    clean = {cell: cell_label(cell) for column in kept for cell in dict.fromkeys(column)}
    labels = list(dict.fromkeys(clean.values()))  # in the order in which they first stand on the left
    order = len(labels)
    require(order <= 2 * isqrt(len(kept[0])), f"there are {order:,} labels, but only {len(kept[0]):,} lines: {_FORM}")
    require_small(order, "the table")
    labels = counting_labels(set(labels), order) or labels
    position = {label: place for place, label in enumerate(labels)}
    number = {cell: position[label] for cell, label in clean.items()}
    left, right, answers = (np.fromiter(map(number.__getitem__, column), dtype=np.intp) for column in kept)

    table = np.full((order, order), -1)
    table[left, right] = answers
    if (clashes := table[left, right] != answers).any():
        a, b = (excerpt(labels[side[clashes.argmax()]]) for side in (left, right))
        raise InputError(f"the list gives two different products of {a} and {b}")
    if len(missing := np.argwhere(table < 0)):
        a, b = (excerpt(labels[element]) for element in missing[0])
        raise InputError(f"the list lacks {len(missing):,} of the {order**2:,} products, such as that of {a} and {b}")
    return Square(table, labels)
