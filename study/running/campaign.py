"""Find what some cells lack, and do it."""

from collections import Counter, deque
from collections.abc import Sequence

from study.plan.cells import Cell
from study.plan.estimate import default_workers
from study.replication.auditing import audit_jobs
from study.running.display import Display
from study.running.jobs import Job, Pool, ThisProcess
from study.running.means import BATCHING_DEVICES, Means
from study.running.measuring import measuring_job
from study.running.needs import need_of
from study.running.pools import open_pool
from study.running.training import Trainer
from study.store.folder import StudyFolder
from study.store.seeds import SeedFolder


class Campaign:
    """The caller holds the folder's lock."""

    def __init__(self, folder: StudyFolder, display: Display, means: Means, train: bool, measure: bool) -> None:
        self._folder, self._display, self._means = folder, display, means
        self._train, self._measure = train, measure
        index = folder.index()
        self._published = index.replication
        self._stored_cells = {cell.name: cell for cell in index.cells}
        self._pool: Pool = ThisProcess()
        self._trainer = Trainer(means.device, display, lambda: self._pool.shortest_slice(), self._measure_next)
        self._jobs: deque[Job] = deque()
        self._open_jobs: Counter[Cell] = Counter()

    def run(self, cells: Sequence[Cell]) -> None:
        untrained = {cell: self._plan(cell) for cell in cells}
        self._display.expect_training(sum(untrained.values()))
        if not self._jobs:
            return
        means = self._means
        busy = [cell for cell in cells if self._open_jobs[cell]] or cells
        workers = min(means.workers or default_workers(busy), max(len(self._jobs), sum(untrained.values())))
        with open_pool(workers, means.scheduler, means.device == "cuda", self._display.say) as self._pool:
            self._pool.run(self._jobs)

    def _plan(self, cell: Cell) -> int:
        """Queue the cell's jobs, and count the seeds that are to be trained."""
        untrained = []
        for seed in self._folder.seeds(cell):
            work, remark = need_of(seed, self._published)
            if work == "training" and self._train:
                untrained.append(seed)
            elif work == "measuring":
                self._measure_next(seed)
            elif work == "the user":
                self._display.problem(remark, seed)
            elif remark:
                self._display.say(remark, seed)
        batches = [untrained] if self._means.device in BATCHING_DEVICES else [[seed] for seed in untrained]
        for batch in filter(None, batches):
            self._jobs.append(self._counted(cell, self._trainer.job(self._folder.group(cell), batch)))
        self._audit_if_complete(cell)
        return len(untrained)

    def _measure_next(self, seed: SeedFolder) -> None:
        """Measuring goes before more training, so that an interrupted campaign leaves whole seeds."""
        if self._measure:
            job = measuring_job(seed, self._folder.group(seed.cell), self._published, self._display)
            self._display.expect_measuring()
            self._jobs.appendleft(self._counted(seed.cell, job))

    def _counted(self, cell: Cell, job: Job) -> Job:
        self._open_jobs[cell] += 1

        def counted() -> Job:
            yield from job
            self._open_jobs[cell] -= 1
            self._audit_if_complete(cell)

        return counted()

    def _audit_if_complete(self, cell: Cell) -> None:
        """The published used set belongs to a whole cell, with any seeds that this command did not ask for."""
        if self._published and self._measure and not self._open_jobs[cell]:
            self._jobs.extendleft(audit_jobs(self._folder, self._stored_cells[cell.name], self._display))
