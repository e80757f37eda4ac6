"""study.json: the list of a folder's cells. The manifests say enough to write it again."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from algebra.verified import InputError
from study.plan.cells import CELL_NAME, Cell
from study.store.groups import read_group
from study.store.manifests import MANIFEST, DamagedSeed, Manifest, read_manifest

FORMAT = 2
INDEX = "study.json"
USED_SETS = "used-sets.json.gz"


@dataclass(frozen=True)
class Index:
    cells: tuple[Cell, ...] = ()
    replication: bool = False  # whether the published reading and the twelve claims are wanted

    def encoded(self) -> bytes:
        record = {"format": FORMAT, "replication": self.replication, "cells": [x.to_json() for x in self.cells]}
        return json.dumps(record).encode() + b"\n"


def has_manifests(folder: Path) -> bool:
    return any(folder.glob(f"cells/*/seed-*/{MANIFEST}"))


def read_index(folder: Path) -> Index:
    """As study.json has it or, where that is lost or lists nothing, as the manifests have it."""
    path = folder / INDEX
    index = _parsed(path) if path.is_file() else Index()
    return index if index.cells else _rebuilt(folder)


def _parsed(path: Path) -> Index:
    advice = "Delete it, and it is rebuilt from the seeds' manifests"
    try:
        record = json.loads(path.read_bytes())
        newer = record["format"] > FORMAT
        if not newer:
            cells = tuple(Cell.from_json(cell) for cell in record["cells"])
            # Format 1 took the published reading of every seed.
            index = Index(cells, replication=record["format"] == 1 or bool(record["replication"]))
            strange = [x.name for x in cells if not CELL_NAME.fullmatch(x.name) or type(x.seeds) is not int]
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is damaged, or is not a study's index ({error}). {advice}") from error
    if newer:
        raise InputError(
            f"{path.parent} has study format {record['format']}, and this irrepscope reads up to {FORMAT}: "
            "upgrade irrepscope"
        )
    if strange:
        raise InputError(f"{path} is damaged at the cell {strange[0]!r}. {advice}")
    return index


def _rebuilt(folder: Path) -> Index:
    homes = sorted(path for path in folder.glob("cells/*") if CELL_NAME.fullmatch(path.name))
    cells = [cell for home in homes if (cell := _rebuilt_cell(folder, home))]
    return Index(tuple(cells), replication=any(folder.glob(f"cells/*/{USED_SETS}")))


def _rebuilt_cell(folder: Path, home: Path) -> Cell | None:
    numbers = {path: int(found[1]) for path in home.glob("seed-*") if (found := re.fullmatch(r"seed-(\d+)", path.name))}
    manifests = [manifest for path in sorted(numbers) if (manifest := _readable_manifest(path))]
    if not manifests:
        return None
    first = manifests[0]
    order = read_group(folder, first.group_hash, first.group).order
    cell = Cell(home.name, first.group, first.group_hash, order, first.settings, seeds=max(numbers.values()) + 1)
    return replace(cell, settings=first.settings.replace(epochs=max(x.settings.epochs for x in manifests)))


def _readable_manifest(seed_folder: Path) -> Manifest | None:
    try:
        return read_manifest(seed_folder)
    except DamagedSeed, FileNotFoundError:
        return None  # the seed is reported when it is read
