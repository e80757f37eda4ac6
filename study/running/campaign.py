"""Find what a study folder lacks, and do it: train, measure, and audit each cell's published used set."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from functools import cache

from instruments import VERSION
from model.training.checkpoints import DamagedCheckpoint
from model.training.run import Run
from model.training.split import seed_split
from study.plan.cells import Cell
from study.replication.used_sets import UsedSet
from study.running import tasks
from study.running.cluster import Job, Pool, Task, TaskFailed
from study.running.display import Display
from study.store.folder import StudyFolder
from study.store.seeds import ANALYSED, Manifest, SeedFolder, snapshot_name

# Training is saved after each slice: a hundred steps' worth, within these bounds, in seconds.
FIRST_SLICE, SHORTEST_SLICE, LONGEST_SLICE = 3.0, 10.0, 25.0


def needs_training(seed: SeedFolder) -> bool:
    """A seed whose weights are gone still counts as done if it was measured, or had none worth measuring."""
    manifest = seed.manifest()
    if not manifest.finished or seed.damaged(manifest):
        return True
    return ANALYSED in manifest.checkpoints and not seed.has(ANALYSED) and seed.readings(manifest) is None


def needs_measuring(seed: SeedFolder) -> bool:
    manifest = seed.manifest()
    if not manifest.finished or ANALYSED not in manifest.checkpoints or not seed.has(ANALYSED):
        return False
    readings = seed.readings(manifest)
    return readings is None or readings["version"] != VERSION


class Campaign:
    """The caller holds the folder's lock."""

    def __init__(self, folder: StudyFolder, pool: Pool, display: Display, device: str = "cpu") -> None:
        self._folder, self._pool, self._display, self._device = folder, pool, display, device
        self._group = cache(folder.group)
        self._jobs: deque[Job] = deque()
        self._open_jobs: Counter[Cell] = Counter()
        self._measuring = True
        self.failures = 0

    def run(self, cells: Sequence[Cell], train: bool = True, measure: bool = True) -> None:
        seeds, self._measuring = 0, measure
        for cell in cells:
            untrained = [seed for seed in self._folder.seeds(cell) if train and needs_training(seed)]
            seeds += len(untrained)
            batches = [[seed] for seed in untrained] if self._device == "cpu" else [untrained]
            self._jobs.extend(self._counted(cell, self._train(deque(batch))) for batch in batches if batch)
            self._measure_first(seed for seed in self._folder.seeds(cell) if seed not in untrained)
            self._audit_if_complete(cell)
        self._display.expect_training(seeds)
        self._pool.run(self._jobs, expected=seeds)

    def _counted(self, cell: Cell, job: Job) -> Job:
        """A cell is audited as soon as its last job ends, so that an interrupted campaign leaves whole cells."""
        self._open_jobs[cell] += 1

        def counted() -> Job:
            yield from job
            self._open_jobs[cell] -= 1
            self._audit_if_complete(cell)

        return counted()

    def _audit_if_complete(self, cell: Cell) -> None:
        if self._measuring and not self._open_jobs[cell]:
            used = UsedSet(self._folder, cell)
            self._jobs.extendleft(self._audit(used, seed) for seed in used.unaudited())

    def _measure_first(self, seeds: Iterable[SeedFolder]) -> None:
        jobs = [self._counted(x.cell, self._measure(x)) for x in seeds if self._measuring and needs_measuring(x)]
        self._display.expect_measuring(len(jobs))
        self._jobs.extendleft(reversed(jobs))

    def _train(self, waiting: deque[SeedFolder]) -> Job:
        """Train seeds of one cell side by side, as many as the device holds, and refill as they finish."""
        cell, device = waiting[0].cell, self._device
        group, on_gpu = self._group(cell), device == "cuda"
        room, seconds = 1, FIRST_SLICE
        active: list[tuple[SeedFolder, Run, Manifest]] = []
        while waiting or active:
            try:
                if device != "cpu" and not active:
                    room = yield Task(tasks.capacity, (cell.settings, cell.order, device), on_gpu)
                while waiting and len(active) < room:
                    active.append(self._resumed(waiting.popleft()))
                runs = [run for _, run, _ in active]
                trained = yield Task(tasks.train_slice, (group, runs, device, seconds), on_gpu)
            except TaskFailed as failure:
                for seed, _, manifest in active or [self._resumed(waiting.popleft())]:
                    self._failed(seed, manifest, f"training failed: {failure}")
                    self._display.trained(seed, manifest)
                active = []
                continue
            steps = trained.runs[0].progress.epoch - runs[0].progress.epoch
            seconds = min(max(100 * trained.seconds / max(steps, 1), SHORTEST_SLICE), LONGEST_SLICE)
            active = [(seed, run, manifest) for (seed, _, manifest), run in zip(active, trained.runs, strict=True)]
            for seed, run, manifest in active:
                manifest.seconds = round(manifest.seconds + trained.seconds / len(active), 2)
                manifest.trained_by = list(dict.fromkeys([*manifest.trained_by, trained.trainer]))
                seed.save(run, manifest)
                (self._display.training if run.running else self._display.trained)(seed, manifest)
            self._measure_first(seed for seed, run, _ in active if not run.running)
            active = [(seed, run, manifest) for seed, run, manifest in active if run.running]

    def _resumed(self, seed: SeedFolder) -> tuple[SeedFolder, Run, Manifest]:
        try:
            run, manifest = seed.resume(self._group(seed.cell))
        except DamagedCheckpoint:
            self._display.say(f"{seed}: a checkpoint fails its hash, so the seed is trained again")
            run, manifest = seed.start(self._group(seed.cell))
        manifest.leak_fraction = seed_split(self._group(seed.cell), run.settings, seed.seed).leak_fraction
        self._display.training(seed, manifest)
        return seed, run, manifest

    def _measure(self, seed: SeedFolder) -> Job:
        manifest, cell = seed.manifest(), seed.cell
        epochs = {record["epoch"] for record in manifest.checkpoints.values()}
        names = {epoch: snapshot_name(epoch) for epoch in epochs if snapshot_name(epoch) in manifest.checkpoints}
        try:
            snapshots = {epoch: seed.weights(manifest, name) for epoch, name in names.items() if seed.has(name)}
            weights = seed.weights(manifest, ANALYSED), snapshots, manifest.progress.memorised_epoch
            record = yield Task(tasks.measure_seed, (self._group(cell), cell.settings, seed.seed, *weights))
        except (TaskFailed, DamagedCheckpoint) as failure:
            self._failed(seed, manifest, f"measuring failed: {failure}")
        else:
            seed.write_readings(record | {"checkpoint": manifest.checkpoints[ANALYSED], "version": VERSION})
            if manifest.error:
                manifest.error = None
                seed.write_manifest(manifest)
        self._display.measured()

    def _audit(self, used: UsedSet, seed: SeedFolder) -> Job:
        manifest, cell = seed.manifest(), seed.cell
        try:
            inputs = seed.weights(manifest, ANALYSED), used.blocks, used.excess(seed)
            used.store(
                seed,
                (yield Task(tasks.audit_used_set, (self._group(cell), cell.settings, seed.seed, *inputs))),
            )
        except (TaskFailed, DamagedCheckpoint) as failure:
            self.failures += 1
            self._display.say(f"{seed}: auditing the used set failed: {failure}")

    def _failed(self, seed: SeedFolder, manifest: Manifest, reason: str) -> None:
        self.failures += 1
        manifest.error = reason
        seed.write_manifest(manifest)
        self._display.say(f"{seed}: {reason}")
