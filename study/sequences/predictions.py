"""A model's predictions on words, from an .npz file or a CSV file."""

import csv
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np

from algebra.errors import InputError, excerpt
from model.sequences import MOST_TOKENS

MOST_BYTES = 2**31  # of a file, or of the arrays packed in it
_COLUMNS = ("input", "prediction", "target")  # the last may be absent
_SEPARATORS = ",;\t|"
_LIST_SIGNS = str.maketrans("[](),", "     ")  # pandas writes a list as "[1, 2, 3]"


class Predictions(NamedTuple):
    """Each is [word, position]. Words shorter than the longest are padded with -1."""

    inputs: np.ndarray
    predictions: np.ndarray
    targets: np.ndarray | None = None


def read_predictions(path: Path) -> Predictions:
    """The names of arrays or columns may be in either letter case, and singular or plural."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"the file is over {MOST_BYTES // 2**30} GB: a few thousand words are enough")
    if path.suffix.lower() == ".npz" or zipfile.is_zipfile(path):
        return _from_npz(path)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _from_csv(file)
    except UnicodeDecodeError as error:
        raise InputError("this is neither an .npz file nor UTF-8 text: save it as CSV UTF-8") from error


def _singular(name: str) -> str:
    return name.strip().lower().removesuffix("s")


def _from_npz(path: Path) -> Predictions:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise InputError(f"its arrays take over {MOST_BYTES // 2**30} GB: a few thousand words are enough")
        with np.load(path) as stored:
            names = {_singular(name): name for name in stored.files}
            if not set(_COLUMNS[:2]) <= names.keys():
                held = excerpt(", ".join(stored.files))
                raise InputError(f"it holds {held}. Save it as np.savez(path, inputs=..., predictions=...)")
            return Predictions(*(stored[names[column]] for column in _COLUMNS if column in names))
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, MemoryError) as error:
        raise InputError(
            "the .npz file is damaged, or holds Python objects. Save plain arrays, with short words padded by -1"
        ) from error


def _from_csv(file: TextIO) -> Predictions:
    csv.field_size_limit(MOST_BYTES - 1)  # a long word is one field
    heading_line, separator, heading = _heading(file)
    places = {column: heading.index(column) for column in _COLUMNS if column in heading}
    rows, words = csv.reader(file, delimiter=separator, skipinitialspace=True), []
    for cells in rows:
        if not "".join(cells).strip() or list(map(_singular, cells)) == heading:  # joined files repeat the heading
            continue
        where = f"line {heading_line + rows.line_num}"
        if "".join(cells[len(heading) :]).strip():
            raise InputError(f"{where} has more columns than the heading: part a word's numbers by spaces")
        cells += [""] * (len(heading) - len(cells))
        word = [_numbers(cells[place], f"{where}: the {column}") for column, place in places.items()]
        for column, numbers in zip(places, word, strict=True):
            if len(numbers) != len(word[0]):
                raise InputError(
                    f"{where} has {len(word[0])} input tokens and {len(numbers)} {column}s: give one a token"
                )
        if len(word[0]):
            words.append(word)
    return _padded(words)


def _heading(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The heading's line number, its separator and its names. Lines above it are taken for a title."""
    for number, line in enumerate(lines, start=1):
        if not re.search("prediction", line, re.I):
            continue
        for separator in _SEPARATORS:
            names = [_singular(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            if set(_COLUMNS[:2]) <= set(names):
                if twice := [column for column in _COLUMNS if names.count(column) > 1]:
                    raise InputError(f"line {number} names the column {twice[0]} twice")
                return number, separator, names
    raise InputError("it needs a heading that names the columns input and prediction")


def _numbers(cell: str, what: str) -> np.ndarray:
    try:
        return np.array(cell.translate(_LIST_SIGNS).split(), dtype=np.int32)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{what} {excerpt(cell)} is not whole numbers parted by spaces") from error


def _padded(words: list[list[np.ndarray]]) -> Predictions:
    if not words:
        raise InputError("it has a heading and no words")
    longest = max(len(word[0]) for word in words)
    if longest * len(words) > MOST_TOKENS:
        raise InputError(f"padded to the longest, its words have over {MOST_TOKENS:,} tokens")
    columns = np.full((len(words[0]), len(words), longest), -1, dtype=np.int32)
    for row, word in enumerate(words):
        columns[:, row, : len(word[0])] = word
    return Predictions(*columns)
