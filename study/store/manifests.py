"""A seed's manifest: what ties its files to the group, the settings and the code that made them."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from algebra.verified import InputError
from cli_shared.files import write_json
from model.settings import Settings
from model.training.progress import Progress

MANIFEST = "manifest.json"
ANALYSED = "weights.safetensors"
LAST = "last.safetensors"  # kept where no weights qualified for analysis


class DamagedSeed(InputError):
    """A file of a seed's is not what was written, or belongs to another seed."""


class Checkpoint(TypedDict):
    epoch: int
    sha256: str


def snapshot_name(epoch: int) -> str:
    return f"snapshots/epoch-{epoch:06}.safetensors"


@dataclass
class Manifest:
    group: str
    group_hash: str
    settings: Settings
    seed: int
    split_seed: int
    progress: Progress = field(default_factory=Progress)
    checkpoints: dict[str, Checkpoint] = field(default_factory=dict)  # by file name
    trained_by: list[str] = field(default_factory=list)  # each code version and device that took part
    seconds: float = 0.0
    leak_fraction: float | None = None
    split_sha256: str | None = None  # format 1 did not record the split
    error: str | None = None  # why the last attempt to train or to measure failed

    @property
    def finished(self) -> bool:
        return self.progress.status != "running"

    @property
    def final_name(self) -> str | None:
        """The file of the weights that the seed's own readings describe."""
        return next((name for name in (ANALYSED, LAST) if name in self.checkpoints), None)

    @property
    def final(self) -> Checkpoint | None:
        return self.checkpoints[self.final_name] if self.final_name else None

    @property
    def snapshots(self) -> dict[int, str]:
        """File names, by epoch."""
        names = self.checkpoints.keys() - {ANALYSED, LAST}
        return dict(sorted((self.checkpoints[name]["epoch"], name) for name in names))

    @property
    def analysed(self) -> bool:
        """Does it count in its cell's summaries?"""
        return self.progress.status == "grokked" and ANALYSED in self.checkpoints


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        record["settings"] = Settings.from_stored(record["settings"])
        record["progress"] = Progress(**record["progress"])
        manifest = Manifest(**record)
        names = {ANALYSED, LAST, *(snapshot_name(x["epoch"]) for x in manifest.checkpoints.values() if x["sha256"])}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedSeed(f"{path} cannot be read ({error})") from error
    if strange := manifest.checkpoints.keys() - names:
        raise DamagedSeed(f"{path} lists {min(strange)!r}, which is not the name of a checkpoint")
    return manifest


def write_manifest(folder: Path, manifest: Manifest) -> None:
    record = vars(manifest) | {"settings": manifest.settings.as_dict(), "progress": asdict(manifest.progress)}
    write_json(folder / MANIFEST, record)
