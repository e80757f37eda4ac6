"""One seed's files: its manifest, its checkpoints, and the state that it continues from."""

from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Literal

from algebra.verified import VerifiedGroup
from cli_shared.files import write_atomically
from model.training.checkpoints import DamagedCheckpoint, decode_run, decode_weights, encode_run, encode_weights, sha256
from model.training.run import Run, cut_short
from model.training.split import seed_split
from model.weights import Flat
from study.plan.cells import Cell, without_ceiling
from study.store.manifests import (
    ANALYSED,
    LAST,
    MANIFEST,
    DamagedSeed,
    Manifest,
    read_manifest,
    snapshot_name,
    write_manifest,
)
from study.store.splits import read_split, record_split

READINGS = "readings.json.gz"
STATE = "resume.safetensors"
_LFS_POINTER = b"version https://git-lfs"

Condition = Literal["whole", "missing", "damaged", "a Git LFS pointer"]


class CannotContinue(Exception):
    """The seed's training must start again from epoch 0. The message says why."""


@dataclass(frozen=True)
class SeedFolder:
    path: Path
    cell: Cell
    seed: int

    def __str__(self) -> str:
        return f"{self.cell.name} seed {self.seed}"

    def new_manifest(self) -> Manifest:
        cell = self.cell
        return Manifest(cell.group, cell.group_hash, cell.settings, self.seed, cell.settings.split_seed(self.seed))

    def manifest(self) -> Manifest:
        """Raises DamagedSeed if the folder holds work that this seed's manifest does not account for."""
        if not self.has(MANIFEST):
            if any(map(self.has, (ANALYSED, LAST, STATE, READINGS))):
                raise DamagedSeed(f"{self.path} has lost its {MANIFEST}")
            return self.new_manifest()
        found = read_manifest(self.path)
        if (found.group_hash, without_ceiling(found.settings)) != self.cell.experiment or found.seed != self.seed:
            raise DamagedSeed(f"{self.path / MANIFEST} describes another group, other settings or another seed")
        return found

    def write_manifest(self, manifest: Manifest) -> None:
        write_manifest(self.path, manifest)

    def ended(self, manifest: Manifest) -> bool:
        """Has it finished under the cell's present ceiling? One that a lower ceiling cut short has not."""
        was_raised = manifest.settings.epochs < self.cell.settings.epochs
        return manifest.finished and not (was_raised and cut_short(manifest.settings, manifest.progress))

    def has(self, name: str) -> bool:
        return (self.path / name).is_file()

    def condition(self, manifest: Manifest, name: str) -> Condition:
        if not self.has(name):
            return "missing"
        data = (self.path / name).read_bytes()
        if sha256(data) == manifest.checkpoints[name]["sha256"]:
            return "whole"
        return "a Git LFS pointer" if data.startswith(_LFS_POINTER) else "damaged"

    def weights(self, manifest: Manifest, name: str) -> Flat:
        if (condition := self.condition(manifest, name)) != "whole":
            advice = ": run `git lfs pull`" if condition == "a Git LFS pointer" else ""
            raise DamagedSeed(f"{self.path / name} is {condition}{advice}")
        return decode_weights(self.cell.settings, self.cell.order, (self.path / name).read_bytes())

    def start(self, group: VerifiedGroup) -> tuple[Run, Manifest]:
        manifest, split = self.new_manifest(), seed_split(group, self.cell.settings, self.seed)
        record_split(self.path, manifest, split, group.order)
        self.write_manifest(manifest)
        return Run.start(self.cell.settings, group, self.seed, split), manifest

    def resume(self, group: VerifiedGroup) -> tuple[Run, Manifest]:
        """Go on from the last saved state, under the cell's present ceiling, or start if nothing was saved."""
        manifest = self.manifest()
        if not manifest.progress.curve:
            return self.start(group)
        if self.ended(manifest):
            raise CannotContinue("its weights are missing or damaged, and it was never measured")
        if not self.has(STATE):
            raise CannotContinue("it has no saved optimiser state")
        data = (self.path / STATE).read_bytes()
        if data.startswith(_LFS_POINTER):
            raise DamagedSeed(f"{self.path / STATE} is a Git LFS pointer: run `git lfs pull`")
        split = read_split(self.path, manifest, group)
        try:
            run = decode_run(manifest.settings, self.seed, data, split.train)
        except DamagedCheckpoint as error:
            raise CannotContinue("its saved state fails its hash") from error
        # The ceiling that the state was saved under. After a crash, the manifest's may be a later one.
        ceiling = min(manifest.settings.epochs, self.cell.settings.epochs) if run.running else run.progress.epoch
        run.settings = run.settings.replace(epochs=ceiling)
        if not manifest.split_sha256:
            record_split(self.path, manifest, split, group.order)
        snapshots = {name: manifest.checkpoints[name] for name in manifest.snapshots.values()}
        manifest = replace(manifest, settings=self.cell.settings, checkpoints=snapshots)
        return run.with_ceiling(self.cell.settings.epochs), manifest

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

        if run.running or run.cut_short:  # a higher ceiling may continue it
            write_atomically(self.path / STATE, encode_run(run))
        else:
            (self.path / STATE).unlink(missing_ok=True)
        if not run.running:
            for outdated in {ANALYSED, LAST} - files.keys():  # from the end under a lower ceiling
                (self.path / outdated).unlink(missing_ok=True)

    def set_aside(self) -> Path:
        """Move the whole folder to set-aside/ in the study, so that training it again destroys nothing."""
        home = self.path.parents[2] / "set-aside" / self.cell.name
        home.mkdir(parents=True, exist_ok=True)
        places = (home / f"{self.path.name}.{number}" for number in count(1))
        return self.path.rename(next(place for place in places if not place.exists()))
