"""A study's folder: which cells it holds, their seeds and groups, and the lock that admits one writer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from algebra.verified import InputError, VerifiedGroup
from cli_shared.files import write_atomically
from study.plan.cells import Cell
from study.store.groups import read_group
from study.store.index import INDEX, Index, has_manifests, read_index
from study.store.manifests import DamagedSeed, Manifest
from study.store.seeds import SeedFolder

# What a study writes at its top. A folder of the user's with one of these names in it is not taken over.
_OUR_NAMES = ("cells", "certificates", "figures", "groups", "set-aside", "tables", "measurements.csv", "report.html")


def _require_unclaimed(path: Path, kind: str) -> None:
    if taken := [name for name in _OUR_NAMES if (path / name).exists()]:
        raise InputError(f"{path} is not the folder of {kind}, and {kind} would overwrite its {taken[0]}")


def require_inspection_folder(path: Path) -> None:
    if not (path / "inspection.json").is_file():
        _require_unclaimed(path, "an inspection")


class StudyFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._groups: dict[str, VerifiedGroup] = {}

    @property
    def exists(self) -> bool:
        return (self.path / INDEX).is_file() or has_manifests(self.path)

    def require_usable(self) -> None:
        """Check that a study can be started or continued here."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file, and a study needs a folder")
        if self.exists:
            self.index()
        else:
            _require_unclaimed(self.path, "a study")

    def index(self) -> Index:
        if not self.exists:
            raise InputError(f"{self.path} is not a study folder: it has no {INDEX}")
        return read_index(self.path)

    def write_index(self, index: Index) -> None:
        """This comes before any other change, so that a release which reads only an older format keeps out."""
        path, data = self.path / INDEX, index.encoded()
        if not path.is_file() or path.read_bytes() != data:
            write_atomically(path, data)

    def restore_index(self) -> None:
        """Write study.json again if it was lost."""
        if not (self.path / INDEX).is_file():
            self.write_index(self.index())

    def cells(self) -> list[Cell]:
        return list(self.index().cells)

    def cell_path(self, cell: Cell) -> Path:
        return self.path / "cells" / cell.name

    def seeds(self, cell: Cell) -> list[SeedFolder]:
        return [SeedFolder(self.cell_path(cell) / f"seed-{seed:03}", cell, seed) for seed in range(cell.seeds)]

    def manifests(self, cell: Cell) -> dict[SeedFolder, Manifest]:
        """For reading only: a seed whose manifest is damaged appears as one that has not begun, with that error."""
        found = {}
        for seed in self.seeds(cell):
            try:
                found[seed] = seed.manifest()
            except DamagedSeed as error:
                found[seed] = seed.new_manifest()
                found[seed].error = str(error)
        return found

    def group(self, cell: Cell) -> VerifiedGroup:
        if cell.group_hash not in self._groups:
            self._groups[cell.group_hash] = read_group(self.path, cell.group_hash, cell.group)
        return self._groups[cell.group_hash]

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
