"""From rows of cells to a square table: finding the headings, and the order of the elements."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np

from algebra.arrays import Integers
from algebra.errors import InputError, excerpt, require, require_small

Rows = list[list[str]]

_EMPHASIS = re.compile(r"(\*\*|`|\$)(.+)\1|\\(?:mathbf|textbf)\{(.+)\}")


class Square(NamedTuple):
    """A table of some operation, which need not be a group's."""

    table: Integers  # [row, column]: positions among the labels
    labels: list[str]


def cell_label(cell: str) -> str:
    """A cell without its emphasis. 3, 03, 3.0 and 3e0 are one label."""
    cell = unicodedata.normalize("NFC", cell.strip())
    while emphasised := _EMPHASIS.fullmatch(cell):
        cell = (emphasised[2] or emphasised[3]).strip()
    if whole := re.fullmatch(r"([-+]?\d{1,18})(,00+|\.0*)?", cell):
        return str(int(whole[1]))
    if re.fullmatch(r"[-+]?\d(\.\d*)?[eE]\+\d\d?", cell) and float(cell).is_integer():
        return str(int(float(cell)))
    return cell


def counting_labels(symbols: set[str], order: int) -> list[str] | None:
    """The numbers from 0, or else from 1, if they include all the symbols."""
    for start in (0, 1):
        if symbols <= set(labels := [str(start + place) for place in range(order)]):
            return labels
    return None


def _trimmed(rows: Rows) -> Rows:
    """Without empty rows and margins, or the titles and notes that stand above and below."""
    clean = {cell: cell_label(cell) for cell in set().union(*rows)}
    require("..." not in clean.values(), "the table was printed with ... in place of some entries: save it as a file")
    rows = [list(map(clean.__getitem__, row)) for row in rows]
    rows = [list(filter(None, row)) for row in rows if any(row)]
    if not rows:
        raise InputError("the table is empty")
    lengths = Counter(map(len, rows))
    width = max(lengths, key=lambda length: (lengths[length], length))
    entries = set(next(row for row in reversed(rows) if len(row) == width))

    def belongs(row: list[str]) -> bool:
        return len(row) == width or 2 * sum(cell in entries for cell in row) > len(row)

    kept = [number for number, row in enumerate(rows) if belongs(row)]
    rows = rows[kept[0] : kept[-1] + 1]
    for number, row in enumerate(rows):
        if len(row) != width and (number or abs(len(row) - width) > 1):
            raise InputError(f"row {number + 1} of the table has {len(row)} entries, and most rows have {width}")
    return rows


def _has_left_headings(rows: Rows) -> bool:
    height, width = len(rows), len(rows[-1])
    if width != height:
        return width == height + 1
    if len(rows[0]) == width - 1:  # an empty corner
        return True
    corner, others = rows[0][0], set(rows[0][1:]).union(*rows[1:])
    if corner in others and len(others) == height:  # as many labels as rows, and the corner is one of them
        return False
    # Headings differ from each other, and each repeats a label of its row, which a row of a group never does.
    are_distinct = len({row[0] for row in rows[1:]}) == height - 1
    return are_distinct and 2 * sum(row[0] in row[1:] for row in rows) >= height


def square_from_grid(rows: Rows) -> Square:
    rows = _trimmed(rows)
    height, width, has_left = len(rows), len(rows[-1]), _has_left_headings(rows)
    order = width - has_left
    if height - order not in (0, 1) or len(rows[0]) < order or (height == order and len(rows[0]) != width):
        raise InputError(f"a Cayley table must be square, and this has {height} rows of {width} entries")
    require_small(order, "the table")
    body = [row[-order:] for row in rows[-order:]]
    left = [row[0] for row in rows[-order:]] if has_left else None
    top = rows[0][-order:] if height > order else None

    symbols = set().union(*body)
    # Case matters only where it must, as between a and its inverse A.
    spelt = {symbol.casefold(): symbol for symbol in symbols}
    if len(spelt) == len(symbols):
        left, top = (line and [spelt.get(label.casefold(), label) for label in line] for line in (left, top))
    counting = counting_labels(symbols, order)
    # Any one word would pass for the table of the trivial group.
    require(order > 1 or counting or symbols == {"e"}, f"{excerpt(body[0][0])} alone is no Cayley table")
    # Headings that only count the rows or columns from 0, as pandas writes them, name no element.
    by_place = [str(place) for place in range(order)]
    left, top = (None if line == by_place and set(line) != symbols else line for line in (left, top))
    labels = counting or left or top or _unheaded_labels(body)
    number = {label: place for place, label in enumerate(labels)}
    for line in filter(None, (left, top)):
        if len(set(line)) < order or set(line) != number.keys():
            raise InputError("the table's headings must name each of its elements once")
    if stray := symbols - number.keys():
        raise InputError(
            f"the table holds {excerpt(min(stray))}, which is not one of its {order} headings: is a cell empty?"
        )

    table = np.array([list(map(number.__getitem__, row)) for row in body])
    down, across = (np.argsort([number[label] for label in line or labels]) for line in (left or top, top or left))
    return Square(table[down][:, across], labels)


def _unheaded_labels(body: Rows) -> list[str]:
    """Only the identity's row tells which label each row stands for, and by custom it comes first."""
    first, symbols = body[0], set().union(*body)
    if len(symbols) > len(body):
        counts = Counter(cell for row in body for cell in row)
        rarest = min(counts, key=counts.__getitem__)
        raise InputError(
            f"the table has {len(body)} rows but {len(symbols)} distinct entries, such as {excerpt(rarest)}"
        )
    if first != [row[0] for row in body]:
        raise InputError("a labelled table needs a heading row, or else the identity's row and column first")
    return first
