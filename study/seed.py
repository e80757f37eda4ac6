"""One stored seed, as Python sees it."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from algebra import load_group
from algebra.verified import GroupLike, InputError, VerifiedGroup
from model.architectures import Network
from model.settings import Settings, declared_settings, require_known_keys
from model.training.progress import Progress, Scores
from model.training.split import Split, seed_split
from study.plan.cells import Cell, cell_labels
from study.store.folder import StudyFolder
from study.store.manifests import MANIFEST, Manifest, read_manifest
from study.store.seeds import Condition, SeedFolder
from study.store.splits import read_split

if TYPE_CHECKING:
    import pandas as pd

    from instruments.core.readings import Readings

_PRINTED_CELLS = 6


class Seed:
    """One network of a study. Get one from `Study.seeds` or `Study.seed`. Its files are read when they are needed.

    >>> seed = study.seed(0, "S4", train_fraction=0.7)
    >>> seed.network, seed.split.train, seed.snapshots[0], seed.readings.values["accuracy"]
    """

    def __init__(self, study: StudyFolder, folder: SeedFolder, label: str) -> None:
        self._study, self._folder = study, folder
        self.label = label  # of its cell: the group, and the settings in which the study's cells differ

    @property
    def number(self) -> int:
        """What seeds its initial weights and, under the default protocol, its split."""
        return self._folder.seed

    @property
    def path(self) -> Path:
        """Its folder, which `study explain` and `study inspect` take."""
        return self._folder.path

    @property
    def cell(self) -> str:
        """The name of its cell, as in the tables."""
        return self._folder.cell.name

    @property
    def settings(self) -> Settings:
        """Those that it was trained with."""
        return self._folder.cell.settings

    @property
    def group(self) -> VerifiedGroup:
        """The group that it multiplies in, with the elements numbered as its tokens are."""
        return self._study.group(self._folder.cell)

    @property
    def progress(self) -> Progress:
        """How far it has got: its `status`, `epoch`, `grok_epoch` and `memorised_epoch`."""
        return self._manifest.progress

    @property
    def grokked(self) -> bool:
        """Has it grokked and finished?"""
        return self._manifest.progress.status == "grokked"

    @property
    def split(self) -> Split:
        """The pairs that it was trained on, and those that test it."""
        manifest = self._manifest
        if manifest.leak_fraction is None:  # it has not begun
            return seed_split(self.group, self.settings, self.number)
        return read_split(self.path, manifest, self.group)

    @cached_property
    def network(self) -> Network:
        """Its analysed weights or, if none qualified, its last."""
        return self.network_in(self.network_name)

    @property
    def network_name(self) -> str:
        """The file in its folder that holds `network`."""
        name = self._manifest.final_name
        if name is None:
            raise InputError(f"{self._folder} has not finished training; its `snapshots` hold what there is")
        return name

    @property
    def network_condition(self) -> Condition:
        """Whether that file is "whole", "missing", "damaged" or "a Git LFS pointer"."""
        return self._folder.condition(self._manifest, self.network_name)

    @property
    def snapshots(self) -> Mapping[int, Network]:
        """Its network at earlier epochs, by epoch."""
        names = self._manifest.snapshots
        return _Snapshots(self, {epoch: name for epoch, name in names.items() if self._folder.has(name)})

    @property
    def whole_snapshots(self) -> Mapping[int, Network]:
        """Those of its snapshots whose files pass their hash."""
        manifest = self._manifest
        names = manifest.snapshots.items()
        return _Snapshots(self, {epoch: x for epoch, x in names if self._folder.condition(manifest, x) == "whole"})

    @property
    def readings(self) -> "Readings":
        """What the instruments, and any measures of your own, found in `network`. They need no weights."""
        from study.store.readings import SeedReadings, joined

        return joined(SeedReadings(self._folder, self._manifest).final.values())

    @property
    def history(self) -> dict[int, "Readings"]:
        """The readings of its snapshots, by epoch."""
        from study.store.readings import SeedReadings, joined

        history = SeedReadings(self._folder, self._manifest).history
        return {epoch: joined(parts.values()) for epoch, parts in history.items()}

    @property
    def curve(self) -> "pd.DataFrame":
        """Its losses and accuracies over training, one row for each recorded epoch."""
        import pandas as pd

        return pd.DataFrame(self.progress.curve, columns=["epoch", *Scores._fields])

    @property
    def _manifest(self) -> Manifest:
        return self._folder.manifest()

    def network_in(self, name: str) -> Network:
        """The network in one of its files, such as "snapshots/epoch-000020.safetensors", once its hash is checked."""
        from model.training.loop import network_from_flat

        return network_from_flat(self.settings, self._folder.cell.order, self._folder.weights(self._manifest, name))

    def __repr__(self) -> str:
        try:
            state = str(self.progress) if self.progress.curve else "not begun"
        except InputError:
            state = "its manifest is damaged"
        return f"<Seed {self.number} of {self.label}: {state}>"


class Seeds(list[Seed]):
    """A list of seeds that prints as a count."""

    def where(self, group: GroupLike | None = None, **settings: Any) -> "Seeds":
        """Those of the given group, and with the given settings."""
        declared = declared_settings()
        require_known_keys(settings, declared, "seeds")
        values = {name: declared[name].checked(value) for name, value in settings.items()}
        found = [seed for seed in self if all(getattr(seed.settings, name) == x for name, x in values.items())]
        if group is None:
            return Seeds(found)
        wanted = load_group(group)
        same_table = [seed for seed in found if seed._folder.cell.group_hash == wanted.hash]
        return Seeds(same_table or (seed for seed in found if seed._folder.cell.group == wanted.label))

    def describe(self) -> str:
        counts = Counter(seed.label for seed in self)
        lines = [f"  {label}: {count}" for label, count in counts.items()]
        shown = lines if len(lines) <= _PRINTED_CELLS else [*lines[: _PRINTED_CELLS - 1], "  ..."]
        return "\n".join([f"{len(self)} seed{'' if len(self) == 1 else 's'}", *shown])

    def __repr__(self) -> str:
        return f"<{self.describe()}>"


class _Snapshots(Mapping[int, Network]):
    def __init__(self, seed: Seed, names: dict[int, str]) -> None:
        self._seed, self._names = seed, names

    def __getitem__(self, epoch: int) -> Network:
        if epoch not in self._names:
            raise KeyError(f"there is no snapshot at epoch {epoch}, only {self}")
        return self._seed.network_in(self._names[epoch])

    def __iter__(self) -> Iterator[int]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        epochs = list(map(str, self))
        shown = epochs if len(epochs) <= 16 else [*epochs[:4], "...", epochs[-1]]
        return f"<{len(epochs)} snapshots, at epochs {', '.join(shown)}>" if epochs else "<no snapshots>"


def stored_seed(path: str | os.PathLike[str]) -> Seed | None:
    """The seed whose folder this is, or whose manifest lists this file. None if there is none.

    A seed's folder that was copied out of its study works too, if its group is one of the catalogue's.
    """
    path = Path(os.path.abspath(path))
    home = path if path.is_dir() else path.parent.parent if path.parent.name == "snapshots" else path.parent
    if not (home / MANIFEST).is_file():
        return None
    try:
        manifest = read_manifest(home)
    except InputError:
        if path != home and not re.fullmatch(r"seed-\d+", home.name):
            return None  # other tools write files of that name too
        raise
    if path != home and path.relative_to(home).as_posix() not in manifest.checkpoints:
        return None
    study = StudyFolder(home.parent.parent.parent)
    order = int(re.findall(r"\d+", manifest.group)[0])
    cell = Cell(home.parent.name, manifest.group, manifest.group_hash, order, manifest.settings, manifest.seed + 1)
    return Seed(study, SeedFolder(home, cell, manifest.seed), cell_labels([cell])[cell.name])
