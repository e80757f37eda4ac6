"""What a worker computes."""

import time
from typing import NamedTuple

from algebra.verified import VerifiedGroup
from instruments import battery
from instruments.core.readings import Readings
from instruments.core.subject import Subject
from model.settings import Settings
from model.training.run import Run
from model.training.split import Split
from model.weights import Flat
from study.running.means import BATCHING_DEVICES
from study.store.readings import Part, make_part
from study.store.version import code_version


class Trained(NamedTuple):
    runs: list[Run]  # the first of those that were sent: as many as the device holds
    room: int  # how many it holds
    seconds: float
    trainer: str  # the code version and the device


def train_slice(group: VerifiedGroup, runs: list[Run], device: str, seconds: float) -> Trained:
    from model.engines.batched.capacity import batch_capacity
    from model.training.loop import advance, torch_device

    room = batch_capacity(runs[0].settings, group.order, torch_device(device)) if device in BATCHING_DEVICES else 1
    runs, start = runs[:room], time.monotonic()
    advance(group, runs, device, seconds)
    return Trained(runs, room, time.monotonic() - start, f"{code_version()} on {device}")


class Specimen(NamedTuple):
    """A finished seed, as a worker needs it."""

    group: VerifiedGroup
    settings: Settings
    split: Split
    seed: int
    weights: Flat  # the final ones

    def subject(self, snapshot: Flat | None = None, final: Subject | None = None) -> Subject:
        from model.training.loop import network_from_flat

        network = network_from_flat(self.settings, self.group.order, self.weights if snapshot is None else snapshot)
        return Subject(network, self.group, self.split, self.seed if snapshot is None else 0, final)


def measure_seed(
    specimen: Specimen, snapshots: dict[str, Flat], instruments: dict[str, list[str]]
) -> dict[str, dict[str, Part]]:
    """Run instruments, given by checkpoint. Each reading is stamped with the version that this worker has."""
    from model.training.loop import one_core

    found = {}
    if len(specimen.split.clean) < 2:  # only format 1 let such a seed be trained
        return {checkpoint: {name: _declined(name) for name in names} for checkpoint, names in instruments.items()}
    with one_core():
        final = specimen.subject()
        for checkpoint, names in instruments.items():
            is_snapshot = checkpoint in snapshots
            subject = specimen.subject(snapshots[checkpoint], final) if is_snapshot else final
            found[checkpoint] = {
                name: make_part(readings, battery.INSTRUMENTS[name].version, code_version(), is_snapshot)
                for name, readings in battery.read(subject, names).items()
            }
    return found


def _declined(name: str) -> Part:
    instrument = battery.INSTRUMENTS[name]
    readings = Readings().decline("there are too few clean test pairs", *(x.name for x in instrument.measures))
    return make_part(readings, instrument.version, code_version())
