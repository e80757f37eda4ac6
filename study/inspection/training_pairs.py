"""A user's list of training pairs."""

import csv
import re
from pathlib import Path

import numpy as np

from algebra.errors import InputError, excerpt
from algebra.notation.tables import cell_label
from algebra.verified import VerifiedGroup
from model.training.split import Split, split_from_training_pairs

MAX_BYTES = 2**26
_HEADINGS = (("a", "b"), ("x", "y"), ("left", "right"))


def _fields(line: str) -> list[str]:
    line = re.sub(r"[()\[\]]", "", line).strip()
    separator = next((sign for sign in "\t;|," if sign in line), " ")
    cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
    return [cell_label(cell).lower() for cell in cells]


def read_split(path: Path, group: VerifiedGroup) -> Split:
    """A line holds a and b, and perhaps ab. Under a heading that names a and b, other columns are ignored."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is too large for a list of training pairs")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from error
    tokens = {str(token): token for token in range(group.order)}
    columns: list[int] = []
    positions: list[int] = []
    for number, line in enumerate(lines, start=1):
        if not any(fields := _fields(line)):
            continue
        if not positions and not columns and sum(field.isdigit() for field in fields) * 2 < sum(map(bool, fields)):
            columns = next(([*map(fields.index, names)] for names in _HEADINGS if set(names) <= set(fields)), [])
            continue
        chosen = ["".join(fields[column : column + 1]) for column in columns] or filter(None, fields)
        cells = [tokens.get(field, -1) for field in chosen]
        place = f"{path}, line {number}: {excerpt(line)}"
        if len(cells) not in (2, 3) or min(cells) < 0:
            raise InputError(f"{place} is not a pair a,b of tokens from 0 to {group.order - 1}")
        if cells[2:] not in ([], [group.table[cells[0], cells[1]]]):
            raise InputError(f"{place} has a third number that is not the product of the first two")
        positions.append(cells[0] * group.order + cells[1])
    if not positions:
        raise InputError(f"{path} lists no pair: write one a,b on each line")
    return split_from_training_pairs(group, np.array(positions))
