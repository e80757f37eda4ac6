"""A study's folder: which cells it holds, their groups, and the lock that admits one writer."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np
from filelock import FileLock, Timeout

from algebra import group_from_table
from algebra.verified import InputError, VerifiedGroup
from cli_shared.files import write_atomically, write_json
from study.plan.cells import Cell
from study.store.seeds import SeedFolder

FORMAT = 1
# What a study writes at its top. A folder of the user's with one of these names in it is not taken over.
_OUR_NAMES = ("cells", "certificates", "figures", "groups", "tables", "measurements.csv", "report.html")


def _require_unclaimed(path: Path, kind: str) -> None:
    if taken := [name for name in _OUR_NAMES if (path / name).exists()]:
        raise InputError(f"{path} is not the folder of {kind}, and {kind} would overwrite its {taken[0]}")


def require_inspection_folder(path: Path) -> None:
    if not (path / "inspection.json").is_file():
        _require_unclaimed(path, "an inspection")


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._index = path / "study.json"

    @property
    def exists(self) -> bool:
        return self._index.is_file()

    def cells(self) -> list[Cell]:
        if not self.exists:
            raise InputError(f"{self.path} is not a study folder: it has no study.json")
        try:
            index = json.loads(self._index.read_bytes())
            if index["format"] > FORMAT:
                raise InputError(
                    f"{self.path} has study format {index['format']}, and this irrepscope reads up to "
                    f"{FORMAT}: upgrade irrepscope"
                )
            cells = [Cell.from_json(record) for record in index["cells"]]
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise InputError(f"{self._index} is damaged, or is not a study's index: {error!r}") from error
        for cell in cells:
            if not re.fullmatch(r"\d[\w-]+", cell.name):
                raise InputError(f"{self._index} is damaged: {cell.name!r} is not the name of a cell")
        return cells

    def cell_path(self, cell: Cell) -> Path:
        return self.path / "cells" / cell.name

    def seeds(self, cell: Cell) -> list[SeedFolder]:
        return [SeedFolder(self.cell_path(cell) / f"seed-{seed:03}", cell, seed) for seed in range(cell.seeds)]

    def _table_path(self, cell: Cell) -> Path:
        return self.path / "groups" / f"{cell.group_hash[:16]}.npz"

    def group(self, cell: Cell) -> VerifiedGroup:
        """The cell's group, from the folder's own copy of its Cayley table."""
        path = self._table_path(cell)
        damaged = InputError(f"{path} is not the table of {cell.group}: name the group again to restore it")
        try:
            with np.load(path) as stored:
                group = group_from_table(stored["table"])
        except (FileNotFoundError, BadZipFile, ZlibError, EOFError, KeyError, ValueError) as error:
            raise damaged from error
        if group.hash != cell.group_hash:
            raise damaged
        return group

    def add(self, requests: Sequence[tuple[Cell, VerifiedGroup]]) -> None:
        """Record cells, or more seeds for cells that are here already. Nothing is ever taken away."""
        cells = {cell.name: cell for cell in self.cells()} if self.exists else {}
        for cell, _ in requests:
            old = cells.get(cell.name, cell)
            if (old.group_hash, old.settings) != (cell.group_hash, cell.settings):
                raise InputError(f"{self.path} holds another group or other settings under the name {cell.name}")
            cells[cell.name] = max(old, cell, key=lambda cell: cell.seeds)
        records = [asdict(cell) | {"settings": cell.settings.as_dict()} for cell in cells.values()]
        write_json(self._index, {"format": FORMAT, "cells": records})
        for cell, group in requests:
            table = io.BytesIO()
            np.savez_compressed(table, table=group.table.astype("<i2"))
            write_atomically(self._table_path(cell), table.getvalue())

    def require_usable(self) -> None:
        """Check that a study can be started or continued here."""
        if self.exists:
            self.cells()
        else:
            _require_unclaimed(self.path, "a study")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock when its holder dies, however that happens."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(timeout=0.5)  # longer than `busy` holds it
        except Timeout as error:
            raise InputError(f"{self.path} is busy: another study command is writing to it") from error
        try:
            yield
        finally:
            lock.release()

    def busy(self) -> bool:
        try:
            with FileLock(self.path / ".lock", timeout=0):
                return False
        except Timeout:
            return True
        except OSError:  # a read-only folder
            return False
