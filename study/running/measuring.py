"""The job that takes the readings which a finished seed lacks."""

from collections.abc import Callable
from functools import partial

from algebra.verified import VerifiedGroup
from study.plan.cells import Cell
from study.running import tasks
from study.running.display import Display
from study.running.jobs import Job, Task, TaskFailed
from study.store.manifests import DamagedSeed, Manifest
from study.store.readings import SeedReadings
from study.store.seeds import SeedFolder
from study.store.splits import read_split

MOST_TASK_BYTES = 2**28


def checkpoints_at_once(cell: Cell) -> int:
    """How many of a seed's checkpoints one task is sent, so that dense snapshots do not fill the memory."""
    return max(1, MOST_TASK_BYTES // cell.weight_bytes)


def specimen(seed: SeedFolder, manifest: Manifest, group: VerifiedGroup) -> tasks.Specimen:
    assert manifest.final_name
    split, weights = read_split(seed.path, manifest, group), seed.weights(manifest, manifest.final_name)
    return tasks.Specimen(group, manifest.settings, split, seed.seed, weights)


def can_be_taken(seed: SeedFolder, manifest: Manifest, readings: SeedReadings, published: bool) -> dict[str, list[str]]:
    """By checkpoint: the instruments that it lacks, if it and the final weights are whole."""
    lacking = readings.lacking(published)
    if not lacking or seed.condition(manifest, manifest.final_name or "") != "whole":
        return {}
    return {name: names for name, names in lacking.items() if seed.condition(manifest, name) == "whole"}


def _prepare(
    seed: SeedFolder, manifest: Manifest, group: VerifiedGroup, instruments: dict[str, list[str]]
) -> Callable[[], object]:
    snapshots = {name: seed.weights(manifest, name) for name in instruments if name != manifest.final_name}
    return partial(tasks.measure_seed, specimen(seed, manifest, group), snapshots, instruments)


def measuring_job(seed: SeedFolder, group: VerifiedGroup, published: bool, display: Display) -> Job:
    try:
        manifest = seed.manifest()
        readings = SeedReadings(seed, manifest)
        lacking = list(can_be_taken(seed, manifest, readings, published).items())
        at_once = checkpoints_at_once(seed.cell)
        for first in range(0, len(lacking), at_once):
            found = yield Task(partial(_prepare, seed, manifest, group, dict(lacking[first : first + at_once])))
            readings.add(found)
        if manifest.error:
            manifest.error = None
            seed.write_manifest(manifest)
    except TaskFailed as failure:
        display.failed(seed, f"measuring failed: {failure}")
    except DamagedSeed as error:
        display.problem(str(error), seed)
    display.measured()
