"""A note that the report is up to date, so that a command with nothing to do can say so at once."""

import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cli_shared.files import write_json
from study.plan.cells import Cell
from study.store.version import code_version

_NAME = ".up-to-date.json"


class Stamp(NamedTuple):
    complete: dict[str, int]  # by cell: how many of its first seeds lack nothing
    findings: str

    def covers(self, cells: Sequence[Cell]) -> bool:
        return all(self.complete.get(cell.name, 0) >= cell.seeds for cell in cells)


def fingerprint(folder: Path) -> str:
    """This changes whenever the code does, or any file in the folder."""
    digest = hashlib.sha256(code_version().encode())
    for parent, _, names in sorted(os.walk(folder)):
        for name in sorted(names):
            if not name.startswith(".") and os.path.isfile(path := os.path.join(parent, name)):
                status = os.stat(path)
                digest.update(os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}"))
    return digest.hexdigest()


def read_stamp(folder: Path) -> Stamp | None:
    """None unless nothing has changed since it was written."""
    try:
        record = json.loads((folder / _NAME).read_bytes())
        return Stamp(**record["stamp"]) if record["fingerprint"] == fingerprint(folder.resolve()) else None
    except FileNotFoundError, ValueError, KeyError, TypeError:
        return None


def write_stamp(folder: Path, stamp: Stamp) -> None:
    write_json(folder / _NAME, {"fingerprint": fingerprint(folder.resolve()), "stamp": stamp._asdict()})
