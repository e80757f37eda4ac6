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
    text = table.select_dtypes(exclude=["number", "bool"])
    written = table.assign(**{name: text[name].map(_csv_cell) for name in text})
    write_atomically(path, written.to_csv(index=False, float_format="%.8g", lineterminator="\n").encode())


def _csv_cell(value: Any) -> Any:
    """A list is parted by spaces. Text that a spreadsheet would take for a formula goes after an apostrophe."""
    if isinstance(value, list):
        value = " ".join(map(str, value))
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{value}"
    return value
