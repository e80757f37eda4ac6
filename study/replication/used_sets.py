"""The published used set of a cell, which moves as seeds are added, and each seed's audit against it."""

from typing import Any

from instruments.core.readings import Readings
from instruments.published.cell import WHOLE_CELL, WHOLE_CELL_SOURCES, whole_cell
from instruments.published.used_set import block_excess, used_set, used_set_audit
from study.plan.cells import Cell
from study.store.files import read_packed, write_packed
from study.store.folder import StudyFolder
from study.store.index import USED_SETS
from study.store.readings import Part, SeedReadings, joined
from study.store.seeds import SeedFolder

_NOT_AUDITED = {"published.retention_delete": "not audited against the cell's present used set"}


class UsedSet:
    """Audits of earlier sets are kept: one cannot be made again once its weights are gone."""

    def __init__(self, folder: StudyFolder, cell: Cell, analysed: dict[SeedFolder, SeedReadings]) -> None:
        self._cell, self._path = cell, folder.cell_path(cell) / USED_SETS
        self._audits: dict[str, Part] = read_packed(self._path) or {}
        self._hashes = {seed: readings.final_sha256 for seed, readings in analysed.items()}
        self.sources = _sources(analysed)  # of the seeds behind the set
        self.blocks = list(used_set([block_excess(x) for x in self.sources.values()])) if self.sources else []

    def _key(self, seed: SeedFolder) -> str:
        return f"{self._hashes[seed]} {','.join(map(str, self.blocks))}"

    def audit_part(self, seed: SeedFolder) -> Part | None:
        if seed not in self.sources:
            return None
        return self._audits.get(self._key(seed), {"undefined": _NOT_AUDITED, "version": 0})

    def unaudited(self) -> list[SeedFolder]:
        versions = {seed: self._audits.get(self._key(seed), {}).get("version", 0) for seed in self.sources}
        return [seed for seed, version in versions.items() if version < used_set_audit.version]

    def store(self, seed: SeedFolder, part: Part) -> None:
        self._audits[self._key(seed)] = part
        write_packed(self._path, self._audits)

    def cell_readings(self) -> list[dict[str, Any]]:
        """The readings of the cell as a whole, as rows of a table."""
        if not self.sources:
            return []
        shared = {
            "cell": self._cell.name,
            "seeds": " ".join(str(seed.seed) for seed in self.sources),
            "used_blocks": " ".join(map(str, self.blocks)),
            "version": WHOLE_CELL.version,
        }
        values = whole_cell(list(self.sources.values())).values
        return [shared | {"measure": name, "value": value} for name, value in values.items()]


def _sources(analysed: dict[SeedFolder, SeedReadings]) -> dict[SeedFolder, Readings]:
    """The readings that a cell's are made from, of those seeds that have them all in their latest versions."""
    versions = {
        seed: [readings.final[name]["version"] for name in WHOLE_CELL_SOURCES]
        for seed, readings in analysed.items()
        if all(readings.final.get(name, {}).get("blocks") for name in ("occupancy", "published_ablation"))
        and readings.final.keys() >= set(WHOLE_CELL_SOURCES)
    }
    latest = max(versions.values(), default=None)
    return {
        seed: joined(analysed[seed].final[name] for name in WHOLE_CELL_SOURCES)
        for seed, found in versions.items()
        if found == latest
    }
