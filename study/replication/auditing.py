"""The jobs that audit each seed of a cell against the cell's published used set."""

from collections.abc import Callable
from functools import partial

from algebra.verified import VerifiedGroup
from instruments.core.spectra import Floats
from instruments.published.used_set import block_excess, used_set_audit
from study.plan.cells import Cell
from study.replication.used_sets import UsedSet
from study.running.display import Display
from study.running.jobs import Job, Task, TaskFailed
from study.running.measuring import specimen
from study.running.tasks import Specimen
from study.store.folder import StudyFolder
from study.store.manifests import ANALYSED
from study.store.readings import Part, SeedReadings, make_part
from study.store.seeds import SeedFolder
from study.store.version import code_version


def audit_jobs(folder: StudyFolder, cell: Cell, display: Display) -> list[Job]:
    manifests = {seed: x for seed, x in folder.manifests(cell).items() if seed.ended(x) and x.analysed}
    used = UsedSet(folder, cell, {seed: SeedReadings(seed, manifest) for seed, manifest in manifests.items()})
    possible = [seed for seed in used.unaudited() if seed.condition(manifests[seed], ANALYSED) == "whole"]
    return [_audit_job(used, seed, folder.group(cell), display) for seed in possible]


def _audit_job(used: UsedSet, seed: SeedFolder, group: VerifiedGroup, display: Display) -> Job:
    def prepare() -> Callable[[], Part]:
        return partial(audit, specimen(seed, seed.manifest(), group), used.blocks, block_excess(used.sources[seed]))

    try:
        used.store(seed, (yield Task(prepare)))
    except TaskFailed as failure:
        display.problem(f"auditing the used set failed: {failure}", seed)


def audit(seed: Specimen, blocks: list[int], excess: Floats) -> Part:
    """Run on a worker."""
    from model.training.loop import one_core

    with one_core():
        readings = used_set_audit.on(seed.subject(), blocks=blocks, excess=excess)
    return make_part(readings, used_set_audit.version, code_version())
