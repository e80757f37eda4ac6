"""Cayley tables as people save them: CSV, JSON or NumPy; from 0, from 1 or labelled; with or without headings."""

import csv
import json
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from algebra.arrays import Integers
from algebra.errors import MAX_ORDER, InputError, excerpt, require_small

MAX_FILE_BYTES = 2**26

Rows = list[list[str]]

_SEPARATORS = ",;\t|& "


class Square(NamedTuple):
    """A table of some operation, which need not be a group's."""

    table: Integers  # [row, column]: positions among the labels
    labels: list[str]


def read_square(path: str | Path) -> Square:
    """The square table that a file holds, in any form that `load_group` reads, without the group axioms."""
    try:
        content = read_file(Path(path))
        return parse_table(content.strip()) if isinstance(content, str) else content
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error


def read_file(path: Path) -> str | Square:
    """A text file's text, or a NumPy file's table."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"the file is too large: the limit is {MAX_FILE_BYTES >> 20} MB, for order {MAX_ORDER}")
    try:
        if path.suffix.lower() != ".npy":
            return path.read_text(encoding="utf-8-sig")
        array = np.lib.format.open_memmap(path, "r")
    except UnicodeDecodeError as error:
        raise InputError("this is not UTF-8 text: save the table as CSV UTF-8, JSON or .npy") from error
    except Exception as error:  # NumPy's header parser raises many kinds
        raise InputError(f"this cannot be read as a table: {error}") from error
    if array.ndim != 2:
        raise InputError(f"a Cayley table has two axes, and this array has shape {array.shape}")
    require_small(max(array.shape) - 1, "the table")
    return _table(_cells(array.tolist()))


def is_table(text: str) -> bool:
    if re.match(r"\[\s*\[(?!\s*\()|\{\s*\"", text):
        return True
    if re.search(r"FreeGroup|[⟨〈]|\\langle|>[\s;.$]*\Z", text) or re.fullmatch(r"(?:\s*\([\d, ]*\)[,;]?)*+", text):
        return False
    return "\n" in text or ";" in text.rstrip("; ")


def parse_table(text: str) -> Square:
    return _table(_json_rows(text) if re.match(r"\[\s*\[.*,|\[\[\d\]\]|\{", text[:99999], re.S) else _text_rows(text))


def _cells(rows: list[list[Any]]) -> Rows:
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


def _json_rows(text: str) -> Rows:
    try:
        value = json.loads(re.sub(r",\s*\]", "]", text.replace("'", '"') if '"' not in text else text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"the table is not valid JSON: {error}") from error
    fields = {key.lower(): item for key, item in value.items()} if isinstance(value, dict) else {"table": value}
    table = next((fields[key] for key in ("table", "cayley_table", "cayley", "data") if key in fields), None)
    if not isinstance(table, list) or not all(isinstance(row, list) for row in table):
        raise InputError('a JSON table is a list of rows, or an object with such a list under "table"')
    rows = _cells(table)
    labels = next((fields[key] for key in ("elements", "labels", "columns") if key in fields), None)
    if isinstance(labels, list) and rows and set(map(str, labels)) == set(rows[0]):
        return [list(map(str, labels)), *rows]
    return rows


def _text_rows(text: str) -> Rows:
    """The separator is the one that splits a late line into the most cells, with spaces as a last resort."""
    lines = text.splitlines() if "\n" in text else text.split(";")
    lines = [line.strip(" []\\") for line in lines if re.search(r"\w", line) and not line.startswith("sep=")]
    if not lines:
        raise InputError("the table is empty")
    if len(lines) > 2 * MAX_ORDER:
        raise InputError(f"the table is too large: it has {len(lines)} lines, and the limit is order {MAX_ORDER}")
    sample = re.sub(r'"[^"]*"|\([^()]*\)', "", lines[2 * len(lines) // 3])
    separator = max(_SEPARATORS[:-1], key=sample.count)
    if sample.count(separator) < max(1, len(lines) // 8):
        separator, lines = " ", [" ".join(line.replace("|", " ").split()) for line in lines]
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"the table cannot be read as CSV: {error}") from error


def cell_label(cell: str) -> str:
    """3, 03, 3.0 and 3e0 are one label."""
    cell = unicodedata.normalize("NFC", cell.strip())
    number = float(cell.replace(",", ".")) if re.fullmatch(r"[-+]?\d+(,00+|(\.\d*)?([eE]\+\d\d?)?)", cell) else 0.5
    return str(int(number)) if number.is_integer() else cell


def _grid(rows: Rows) -> Rows:
    """Without empty rows and margins, or the titles and notes that stand above and below."""
    clean = {cell: cell_label(cell) for cell in set().union(*rows)}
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


def _table(rows: Rows) -> Square:
    rows = _grid(rows)
    height, width = len(rows), len(rows[-1])
    # A heading repeats a label of its row, which a row of a group never does.
    repeats = sum(row[0] in row[1:] for row in rows) * 2 >= height
    has_left = width == height + 1 or (width == height and (repeats or len(rows[0]) == width - 1))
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
    counting = next((x for start in (0, 1) if symbols <= set(x := [str(start + i) for i in range(order)])), None)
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
