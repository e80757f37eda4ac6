"""Tables as lines of text: CSV and its relatives, Markdown, and what Sage prints."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from algebra.errors import MAX_ORDER, InputError, require
from algebra.notation.tables.grids import Square, square_from_grid
from algebra.notation.tables.products import square_from_products

_SEPARATORS = ",;\t|&"
_WIDEST_PRODUCT = 7  # cells on a line that holds one product, with its signs, its number and a seed
_BATCH = 2**16  # lines of products held as lists at once


def _separator(line: str) -> str:
    """The sign that splits a typical line into the most cells. Spaces win over a lone sign, as in Sage's `a| a b`."""
    line = re.sub(r'"[^"]*"|\([^()]*\)', "x", line)
    counts = {sign: sum(bool(cell.strip()) for cell in line.split(sign)) for sign in _SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    is_lone = counts[best] < 2 or (best == "|" and line.count("|") == 1)
    return " " if is_lone else best


def _rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    spaced = (" ".join(line.replace("|", " ").split()) for line in lines)
    return csv.reader(spaced if separator == " " else lines, delimiter=separator, skipinitialspace=True)


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]


def _product_columns(rows: Iterator[list[str]], width: int) -> list[list[str]]:
    """The cells, column by column, of the lines that have the usual number of them."""
    columns: list[list[str]] = [[] for _ in range(width)]
    shared: dict[str, str] = {}  # so that four million cells do not hold four million strings
    while batch := list(map(_filled, islice(rows, _BATCH))):
        for column, cells in zip(columns, zip(*(row for row in batch if len(row) == width), strict=True), strict=False):
            column.extend(map(shared.setdefault, cells, cells, strict=True))
    return columns


def delimited_square(text: str) -> Square:
    lines = text.splitlines() if "\n" in text else text.split(";")
    lines = [line.strip(" []\\") for line in lines if re.search(r"\w", line) and not line.startswith("sep=")]
    require(lines, "the table is empty")
    sample = lines[2 * len(lines) // 3]  # past any titles, and before any notes
    separator = _separator(sample)
    try:
        width = len(_filled(next(_rows([sample], separator))))
        if width <= _WIDEST_PRODUCT:
            head = [row for row in map(_filled, _rows(lines[:50], separator)) if len(row) == width]
            # A square table has at most one more line than it has columns. So have the four products of C2.
            is_long = len(head) > max(width + 1, 3)
            if is_long or (len(head) == 4 and len(set().union(*head) - set("*+=")) == 2):
                return square_from_products(_product_columns(_rows(lines, separator), width))
        require(
            len(lines) <= 2 * MAX_ORDER,
            f"the table is too large: it has {len(lines):,} lines, and the limit is order {MAX_ORDER}",
        )
        return square_from_grid(list(_rows(lines, separator)))
    except csv.Error as error:
        raise InputError(f"the table cannot be read as CSV: {error}") from error
