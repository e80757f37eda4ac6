"""A user's training pairs, from CSV, JSON or NumPy. They are pairs of the model's own tokens, counted from 0."""

import csv
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from algebra.errors import InputError, excerpt
from algebra.notation.tables import cell_label
from model.answers.isotopy import Integers

MAX_BYTES = 2**26
_HEADINGS = (("a", "b"), ("x", "y"), ("left", "right"))
_PANDAS_HEADINGS = (["0", "1"], ["0", "1", "2"])
_KEYS = ("train_pairs", "train", "pairs", "train_indices", "data")  # where a JSON object or an .npz may keep them


@dataclass(frozen=True, eq=False)
class TrainingPairs:
    """rows: [pair, 2], or [pair, 3] with each pair's answer. lines: each row's line, if it is from a text file."""

    rows: Integers
    origin: str
    lines: Sequence[int] = ()
    by_position: bool = False  # they were given as positions a * n + b, which depend on n
    notes: tuple[str, ...] = ()

    def place(self, row: int) -> str:
        """Where a row came from, to begin a message."""
        where = f"line {self.lines[row]}" if len(self.lines) else f"pair {row + 1}"
        return f"{self.origin}, {where}: {','.join(map(str, self.rows[row]))}"


def read_pairs(given: Any, tokens: Integers) -> TrainingPairs:
    """From a file, an array or a DataFrame. `tokens` are those that the model takes as operands."""
    if isinstance(given, str | Path):
        pairs = _from_file(Path(given), tokens)
    else:
        pairs = _from_array(given, "train_pairs", tokens)
    rows = pairs.rows
    if not len(rows):
        raise InputError(f"{pairs.origin} lists no pair: write one a,b on each line")
    if rows.shape[1] == 3 and (rows[:, 2] == rows[0, 2]).all() and rows[0, 2] not in tokens:  # a transformer's "="
        pairs = replace(pairs, rows=rows[:, :2])
    if len(outside := np.flatnonzero(~np.isin(rows[:, :2], tokens).all(1))):
        raise InputError(f"{pairs.place(outside[0])} is not a pair a,b of tokens from {tokens[0]} to {tokens[-1]}")
    return pairs


def _from_file(path: Path, tokens: Integers) -> TrainingPairs:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is too large for a list of training pairs")
    if path.suffix.lower() in (".npy", ".npz"):
        return _from_array(_numpy_array(path), str(path), tokens)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8, JSON or .npy") from error
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        if path.suffix.lower() == ".json":
            raise InputError(f"{path} is not valid JSON: {error}") from error
        return _from_text(text, str(path))
    return _from_array(_json_rows(value), str(path), tokens)


def _numpy_array(path: Path) -> Any:
    try:
        stored = np.load(path, mmap_mode="r")
        if isinstance(stored, np.ndarray):
            return stored
        with stored:
            keys = [key for key in _KEYS if key in stored] or (stored.files if len(stored.files) == 1 else [])
            if keys and sum(member.file_size for member in stored.zip.infolist()) <= MAX_BYTES:
                return stored[keys[0]]
    except Exception as error:  # NumPy's readers raise many kinds
        raise InputError(f"{path} cannot be read as a NumPy array of numbers") from error
    raise InputError(f"{path} must hold one array, or one called train_pairs, of at most {MAX_BYTES >> 20} MB")


def _json_rows(value: Any) -> Any:
    """A list of rows, from that or from any of the forms in which pandas writes a table."""
    if isinstance(value, dict):
        fields = {key.strip().lower(): item for key, item in value.items()}
        if key := next((key for key in _KEYS if key in fields), None):
            headings = fields.get("columns")
            if isinstance(headings, list) and isinstance(fields[key], list):
                return _json_rows([dict(zip(headings, x, strict=False)) for x in fields[key] if isinstance(x, list)])
            return _json_rows(fields[key])
        columns = [list(x.values()) if isinstance(x, dict) else x for x in _operand_fields(fields)]
        if columns and all(isinstance(x, list) and len(x) == len(columns[0]) for x in columns):
            return list(zip(*columns, strict=True))
    elif isinstance(value, list):
        return [_operand_fields(row) if isinstance(row, dict) else row for row in value]
    return value


def _operand_fields(fields: dict[Any, Any]) -> list[Any]:
    names = [str(key).strip().lower() for key in fields]
    return [list(fields.values())[column] for column in _columns(names) or _columns(names, (("0", "1"),))]


def _columns(headings: list[str], known: Sequence[Sequence[str]] = _HEADINGS) -> list[int]:
    return next(([*map(headings.index, names)] for names in known if set(names) <= set(headings)), [])


def _from_array(given: Any, origin: str, tokens: Integers) -> TrainingPairs:
    """Rows of two or three tokens; or, for the n x n pairs in order, a list of positions or a mask."""
    n = len(tokens)
    if columns := _columns([str(name).lower() for name in getattr(given, "columns", ())]):
        given = given.iloc[:, columns]
    try:
        array = np.asarray(given)
        if array.dtype == bool and array.shape in ((n, n), (n * n,)):
            array = np.flatnonzero(array)
        numbers = array.astype(float) if array.dtype.kind in "iufU" else np.array(np.nan)
    except ValueError, TypeError:
        numbers = np.array(np.nan)
    if numbers.ndim == 2 and len(numbers) == 2 and numbers.shape[1] > 3:
        numbers = numbers.T
    is_whole = np.isfinite(numbers).all() and (numbers % 1 == 0).all() and (np.abs(numbers) < 2**31).all()
    if not is_whole or numbers.shape[1:] not in ((), (2,), (3,)) or not numbers.ndim:
        raise InputError(f"{origin} must hold whole numbers: a row [a, b] for each pair, or positions a * n + b")
    rows = numbers.astype(np.intp)
    if rows.ndim == 2 or not len(rows):
        return TrainingPairs(rows, origin)
    if rows.min() < 0 or not n <= rows.max() < n * n:
        raise InputError(f"{origin} is a flat list, but not of positions a * {n} + b: give a row [a, b] for each pair")
    note = f"The training pairs are read as positions a * {n} + b."
    return TrainingPairs(tokens[np.column_stack(np.divmod(rows, n))], origin, by_position=True, notes=(note,))


def _from_text(text: str, origin: str) -> TrainingPairs:
    """A line holds a and b, and perhaps ab. Under a heading that names a and b, other columns are ignored."""
    columns: list[int] = []
    has_heading = False
    rows: list[list[int]] = []
    numbers: list[int] = []
    lines = _split_lines(text)
    # Without an index down the side, ",0,1" is a pair after an empty margin.
    has_index = any(len(fields) > 2 and all(map(str.isdigit, fields[:3])) for _, fields in lines)
    for number, (line, fields) in enumerate(lines, start=1):
        if not any(fields):
            continue
        if not rows and not columns:
            headings = [field for field in fields[1:] if field]
            if has_index and fields[0] in ("", "unnamed: 0", "index") and headings in _PANDAS_HEADINGS:
                columns, has_heading = list(range(1, len(headings) + 1)), True
                continue
            if 2 * sum(field.isdigit() for field in fields) < sum(map(bool, fields)):
                columns = _columns(fields)
                has_heading = bool(columns)
                continue
        cells = [fields[x] if x < len(fields) else "" for x in columns] or [field for field in fields if field]
        widths = (len(rows[0]),) if rows else (2, 3)
        if len(cells) not in widths or not all(cell.isascii() and cell.isdigit() and len(cell) < 9 for cell in cells):
            raise InputError(f"{origin}, line {number}: {excerpt(line)} is not a pair a,b of tokens like the others")
        rows.append(list(map(int, cells)))
        numbers.append(number)
    pairs = TrainingPairs(np.array(rows, dtype=np.intp), origin, numbers)
    return pairs if has_heading or len(rows) < 2 else _without_pandas_labels(pairs)


def _split_lines(text: str) -> list[tuple[str, list[str]]]:
    lines = text.splitlines()
    bare = re.sub(r"[()\[\]]", "", text).splitlines()
    sample = next((line for line in reversed(bare) if re.search(r"\d\D+\d", line)), "")
    separator = next((sign for sign in "\t;|," if sign in sample), " ")
    rows = [next(csv.reader([line[:10_000].strip(" ")], delimiter=separator, skipinitialspace=True)) for line in bare]
    labels = {cell: cell_label(cell).lower() for cell in set().union(*rows)}
    return [(line, [labels[cell] for cell in row]) for line, row in zip(lines, rows, strict=False)]


def _without_pandas_labels(pairs: TrainingPairs) -> TrainingPairs:
    """pandas numbers a table's columns and rows from 0, which can look like a first pair, and like a first column."""
    rows = pairs.rows
    if rows.shape[1] == 3 and np.array_equal(rows[:, 0], np.arange(len(rows))) and len(rows) > rows[:, 1:].max() + 1:
        return replace(pairs, rows=rows[:, 1:])
    if not np.array_equal(rows[0], np.arange(rows.shape[1])):
        return pairs
    first = f"Line {pairs.lines[0]} of the training pairs, {','.join(map(str, rows[0]))},"
    listed = list(map(tuple, rows[:, :2].tolist()))
    if listed[0] in listed[1:]:  # then it is a training pair either way
        return replace(pairs, rows=rows[1:], lines=pairs.lines[1:])
    if listed == sorted(listed):
        # It may be either. To count it as a training pair costs one test pair, and cannot flatter the model.
        note = f"{first} is read as a pair. If it is pandas' default heading, change it to a,b."
        return replace(pairs, notes=(note,))
    note = f"{first} is read as pandas' default heading. If it is a pair, put a heading a,b above it."
    return replace(pairs, rows=rows[1:], lines=pairs.lines[1:], notes=(note,))
