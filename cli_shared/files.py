"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def write_atomically(path: Path, data: bytes) -> None:
    """A path has one writer, so one temporary name is enough, and a stale one gets reused."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, allow_nan=False).encode() + b"\n")


def write_csv(path: Path, table: "pd.DataFrame") -> None:
    """Text that a spreadsheet would take for a formula is written after an apostrophe, so that it stays text."""
    text = table.select_dtypes(exclude=["number", "bool"])
    escaped = table.assign(**{name: _as_text(text[name]) for name in text})
    write_atomically(path, escaped.to_csv(index=False, float_format="%.8g", lineterminator="\n").encode())


def _as_text(column: "pd.Series") -> "pd.Series":
    formulas = [x for x in column.unique() if isinstance(x, str) and x.startswith(("=", "+", "-", "@", "\t", "\r"))]
    return column.replace({formula: f"'{formula}" for formula in formulas}) if formulas else column
