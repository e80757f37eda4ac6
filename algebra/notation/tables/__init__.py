"""Cayley tables as people save them and tools print them: from 0, from 1 or labelled; with or without headings."""

import re
from pathlib import Path

import numpy as np

from algebra.errors import MAX_ORDER, InputError, require_small
from algebra.notation.tables.delimited import delimited_square
from algebra.notation.tables.grids import Square, cell_label, square_from_grid
from algebra.notation.tables.printed import as_cells, framed_rows, object_rows

__all__ = ["Square", "cell_label", "is_framed", "parse_table", "read_file", "rows_repeat"]

MAX_FILE_BYTES = 2**26

_FRAMED = re.compile(
    r"""(\w+\.)?(array|tensor|matrix)\s*\(|\[\s*\[|\{\s*[{"]|[\s$]*(\\\[\s*)?\\begin\{(array|tabular|[pb]?matrix)\}""",
    re.I,
)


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
    return square_from_grid(as_cells(array.tolist()))


def is_framed(text: str) -> bool:
    return bool(_FRAMED.match(text))


def rows_repeat(text: str) -> bool:
    """Do the last two lines hold the same entries, as two rows of a group's table do?"""
    lines = [line for line in text.rsplit("\n", 4) if re.search(r"\w", line)][-2:]
    entries = [set(re.findall(r"(?:\([^()]*\)|\w)+", line)) for line in lines]
    return len(lines) == 2 and len(entries[0]) > 1 and entries[0] == entries[1]


def parse_table(text: str) -> Square:
    if re.match(r'\{\s*"', text):
        return square_from_grid(object_rows(text))
    return square_from_grid(framed_rows(text)) if is_framed(text) else delimited_square(text)
