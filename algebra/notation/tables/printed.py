"""Tables inside a frame: the nested lists of JSON, NumPy, torch and GAP, and TeX's arrays."""

import json
import re
from typing import Any

from algebra.errors import InputError, excerpt, require
from algebra.notation.parsing import parse
from algebra.notation.tables.grids import Rows

_CELL = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|(?:\([^()]*\)|[^\s,"'()])+""")
_LABEL_KEYS = ("elements", "labels", "columns")
_TABLE_KEYS = ("table", "cayley_table", "cayley", "data")


def as_cells(rows: list[list[Any]]) -> Rows:
    return [["" if cell is None else str(cell) for cell in row] for row in rows]


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the table is not valid JSON: {error}") from error


def object_rows(text: str) -> Rows:
    """From a JSON object. Its table is under one of the usual keys, or is its only list of lists."""
    fields = {key.lower(): value for key, value in _json(re.sub(r",\s*\]", "]", text)).items()}
    tables = {
        key: value
        for key, value in fields.items()
        if isinstance(value, list) and value and all(isinstance(row, list) for row in value)
    }
    keys = [key for key in _TABLE_KEYS if key in tables][:1] or list(tables)
    require(len(keys) == 1, 'a JSON table is a list of rows, or an object with such a list under "table"')
    rows = as_cells(tables[keys[0]])
    labels = next((fields[key] for key in _LABEL_KEYS if key in fields), None)
    if isinstance(labels, list) and set(map(str, labels)) == set(rows[0]):
        return [list(map(str, labels)), *rows]
    return rows


def _list_cells(row: str) -> list[str]:
    """Commas part the cells, or else spaces, as NumPy prints them."""
    if not re.search("[\"'()]", row):
        return row.split(",") if "," in row else row.split()
    require(not _CELL.sub("", row).replace(",", "").strip(), f"the row {excerpt(row)} has a stray quote or bracket")
    return [_json(cell) if cell[0] == '"' else cell.strip("'") for cell in _CELL.findall(row)]


def framed_rows(text: str) -> Rows:
    require(
        not re.search(r"[\s,]\.\.\.[\s,]", text),
        "the table was printed with ... in place of some entries: save it as a file",
    )
    tree = parse("tables", text, "a table", "Write a list of rows, as in [[0,1],[1,0]]")
    if tree.data == "tex":
        return [str(row).split("&") for row in tree.children]
    return [_list_cells(str(row)[1:-1]) for row in tree.children[0].children]
