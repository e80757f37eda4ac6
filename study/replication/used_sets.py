"""The published used set of a cell, which moves as seeds are added, and each seed's audit against it."""

from typing import Any

import numpy as np

from instruments import VERSION
from instruments.published.used_set import used_set
from study.plan.cells import Cell
from study.store.files import read_packed, write_packed
from study.store.folder import StudyFolder
from study.store.seeds import ANALYSED, SeedFolder


class UsedSet:
    """Audits of earlier sets are kept: one cannot be made again once its weights are gone."""

    def __init__(self, folder: StudyFolder, cell: Cell) -> None:
        self._path = folder.cell_path(cell) / "used-sets.json.gz"
        self._audits: dict[str, Any] = read_packed(self._path) or {}
        found = ((seed, seed.readings(seed.manifest())) for seed in folder.seeds(cell))
        self.readings = {seed: record for seed, record in found if record}  # the seeds behind the set
        self.blocks = list(used_set([self.excess(seed) for seed in self.readings])) if self.readings else []

    def excess(self, seed: SeedFolder) -> list[float]:
        return [
            row.get("published.ablation_excess", row.get("ablation_excess", np.nan))
            for row in self.readings[seed]["blocks"]
        ]

    def _key(self, seed: SeedFolder) -> str:
        return f"{self.readings[seed]['checkpoint']['sha256']} {','.join(map(str, self.blocks))}"

    def audit(self, seed: SeedFolder) -> dict[str, Any] | None:
        return self._audits.get(self._key(seed))

    def unaudited(self) -> list[SeedFolder]:
        stale = (seed for seed in self.readings if (self.audit(seed) or {}).get("version") != VERSION)
        return [seed for seed in stale if seed.has(ANALYSED)]

    def store(self, seed: SeedFolder, record: dict[str, Any]) -> None:
        self._audits[self._key(seed)] = record | {"version": VERSION}
        write_packed(self._path, self._audits)
