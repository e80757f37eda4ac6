"""One seed's files: its manifest, its checkpoints, the state that it continues from, and its readings."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from algebra.verified import VerifiedGroup
from cli_shared.files import write_atomically, write_json
from model.settings import Settings
from model.training.checkpoints import (
    DamagedCheckpoint,
    decode_run,
    decode_weights,
    encode_run,
    encode_weights,
    sha256,
)
from model.training.progress import Progress
from model.training.run import Run
from model.training.split import seed_split
from model.weights import Flat
from study.plan.cells import Cell
from study.store.files import read_packed, write_packed

ANALYSED = "weights.safetensors"
LAST = "last.safetensors"  # kept where no weights qualified for analysis


def snapshot_name(epoch: int) -> str:
    return f"snapshots/epoch-{epoch:06}.safetensors"


@dataclass
class Manifest:
    """What ties a seed's checkpoints to the group, the settings and the code that made them."""

    group: str
    group_hash: str
    settings: dict[str, Any]
    seed: int
    split_seed: int
    progress: Progress = field(default_factory=Progress)
    checkpoints: dict[str, dict[str, Any]] = field(default_factory=dict)  # file -> epoch and sha256
    trained_by: list[str] = field(default_factory=list)  # each code version and device that took part
    seconds: float = 0.0
    leak_fraction: float | None = None
    error: str | None = None  # why the last attempt to train or to measure failed

    @property
    def finished(self) -> bool:
        return self.progress.status != "running"

    @property
    def headline(self) -> dict[str, Any] | None:
        """The checkpoint that the seed's own readings describe."""
        return self.checkpoints.get(ANALYSED) or self.checkpoints.get(LAST)


@dataclass(frozen=True)
class SeedFolder:
    path: Path
    cell: Cell
    seed: int

    def __str__(self) -> str:
        return f"{self.cell.name} seed {self.seed}"

    def _new_manifest(self) -> Manifest:
        cell, settings = self.cell, self.cell.settings
        return Manifest(cell.group, cell.group_hash, settings.as_dict(), self.seed, settings.split_seed(self.seed))

    def manifest(self) -> Manifest:
        """A missing or unreadable manifest, or one copied from another seed, reads as a seed not yet begun."""
        new = self._new_manifest()
        try:
            record = json.loads((self.path / "manifest.json").read_bytes())
            found = Manifest(**record | {"progress": Progress(**record["progress"])})
            found.settings = Settings.from_stored(found.settings).as_dict()
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return new
        ours = (found.group_hash, found.settings, found.seed) == (new.group_hash, new.settings, new.seed)
        return found if ours else new

    def write_manifest(self, manifest: Manifest) -> None:
        write_json(self.path / "manifest.json", asdict(manifest))

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def damaged(self, manifest: Manifest) -> list[str]:
        """The checkpoints that are present and fail their hash."""
        return [
            name
            for name, record in manifest.checkpoints.items()
            if self.has(name) and sha256((self.path / name).read_bytes()) != record["sha256"]
        ]

    def weights(self, manifest: Manifest, name: str) -> Flat:
        data = (self.path / name).read_bytes()
        if sha256(data) != manifest.checkpoints[name]["sha256"]:
            raise DamagedCheckpoint(f"{self.path / name} fails its hash; `study run` will train it again")
        return decode_weights(self.cell.settings, self.cell.order, data)

    def resume(self, group: VerifiedGroup) -> tuple[Run, Manifest]:
        """The last saved state, if there is one. Raises DamagedCheckpoint if it cannot be trusted."""
        manifest, state = self.manifest(), self.path / "resume.safetensors"
        if self.damaged(manifest):
            raise DamagedCheckpoint
        if not manifest.checkpoints or not state.is_file():
            return self.start(group)
        pairs = seed_split(group, self.cell.settings, self.seed).train
        return decode_run(self.cell.settings, self.seed, state.read_bytes(), pairs), manifest

    def start(self, group: VerifiedGroup) -> tuple[Run, Manifest]:
        return Run.start(self.cell.settings, group, self.seed), self._new_manifest()

    def save(self, run: Run, manifest: Manifest) -> None:
        """Store a run and take its snapshots away.

        The manifest follows the files that it lists, and the state follows the manifest. So after a crash at
        any point, the state on disk needs no file that is missing.
        """
        files = {snapshot_name(epoch): (epoch, flat) for epoch, flat in run.snapshots.items()}
        if not run.running and run.analysed is not None and run.progress.analysed_epoch is not None:
            files[ANALYSED] = run.progress.analysed_epoch, run.analysed
        elif not run.running:
            files[LAST] = run.progress.epoch, run.weights
        for name, (epoch, flat) in files.items():
            data = encode_weights(self.cell.settings, self.cell.order, flat)
            write_atomically(self.path / name, data)
            manifest.checkpoints[name] = {"epoch": epoch, "sha256": sha256(data)}
        run.snapshots.clear()
        manifest.progress, manifest.error = run.progress, None
        self.write_manifest(manifest)
        if run.running:
            write_atomically(self.path / "resume.safetensors", encode_run(run))
        else:
            (self.path / "resume.safetensors").unlink(missing_ok=True)

    def readings(self, manifest: Manifest) -> dict[str, Any] | None:
        """The stored readings, if they are whole and describe the manifest's analysed weights."""
        record = read_packed(self.path / "readings.json.gz")
        return record if record and record["checkpoint"] == manifest.checkpoints.get(ANALYSED) else None

    def write_readings(self, record: dict[str, Any]) -> None:
        write_packed(self.path / "readings.json.gz", record)
