"""The job that trains seeds, a slice of time at once, and saves them after each slice."""

from collections import deque
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial

from algebra.verified import InputError, VerifiedGroup
from model.training.run import Run
from model.training.split import seed_split
from study.running import tasks
from study.running.display import Display
from study.running.jobs import Job, Task, TaskFailed
from study.store.manifests import Manifest
from study.store.seeds import CannotContinue, SeedFolder

# A slice lasts for STEPS_IN_A_SLICE steps, within these bounds, in seconds. The first is short, to show progress.
FIRST_SLICE, SHORTEST_SLICE, LONGEST_SLICE = 3.0, 10.0, 25.0
STEPS_IN_A_SLICE = 100


@dataclass
class _Active:
    seed: SeedFolder
    manifest: Manifest
    run: Run | None  # None while a worker has it: a thousand workers' runs would not fit in this process

    def hand_over(self, group: VerifiedGroup) -> Run:
        """The run, which is read from the folder again if its worker was lost."""
        run, self.run = self.run, None
        return run or self.seed.resume(group)[0]


@dataclass
class Trainer:
    device: str
    display: Display
    shortest_slice: Callable[[], float]  # that the pool can keep up with
    on_finished: Callable[[SeedFolder], None]

    def job(self, group: VerifiedGroup, seeds: list[SeedFolder]) -> Job:
        """Train seeds of one cell side by side, as many as the device holds, and refill as they finish."""
        # A batch's first slice has one seed, and only finds out how many the device holds. Its later ones are long,
        # since a batch is slow to send and to save, and its device waits meanwhile.
        seconds, shortest = (0.0, LONGEST_SLICE) if len(seeds) > 1 else (FIRST_SLICE, SHORTEST_SLICE)
        waiting, room = deque(seeds), 1
        active: list[_Active] = []
        while waiting or active:
            if waiting and len(active) < room:
                active += self._resumed(waiting.popleft(), group)
                continue
            try:
                room, step_seconds = yield from self._slice(group, active[:room], max(seconds, self.shortest_slice()))
            except TaskFailed as failure:
                for failed in active[:room]:
                    self.display.failed(failed.seed, f"training failed: {failure}")
                    self.display.trained(failed.seed)
                active = active[room:]
            else:
                seconds = min(max(STEPS_IN_A_SLICE * step_seconds, shortest), LONGEST_SLICE)
                active = [x for x in active if not x.manifest.finished]

    def _slice(
        self, group: VerifiedGroup, batch: list[_Active], seconds: float
    ) -> Generator[Task, tasks.Trained, tuple[int, float]]:
        """Train and save. The result is how many seeds the worker's device holds, and the seconds that a step took."""

        def prepare() -> Callable[[], tasks.Trained]:
            return partial(tasks.train_slice, group, [x.hand_over(group) for x in batch], self.device, seconds)

        first_epoch = batch[0].manifest.progress.epoch
        trained = yield Task(prepare, on_gpu=self.device == "cuda")
        for active, run in zip(batch, trained.runs, strict=False):
            seed, manifest, active.run = active.seed, active.manifest, run
            manifest.seconds = round(manifest.seconds + trained.seconds / len(trained.runs), 2)
            manifest.trained_by = list(dict.fromkeys([*manifest.trained_by, trained.trainer]))
            seed.save(run, manifest)
            if run.running:
                self.display.training(seed, manifest)
            else:
                self.display.trained(seed, manifest)
                self.on_finished(seed)
        return trained.room, trained.seconds / max(trained.runs[0].progress.epoch - first_epoch, 1)

    def _resumed(self, seed: SeedFolder, group: VerifiedGroup) -> list[_Active]:
        """The seed, ready to train, or nothing if it cannot be."""
        try:
            run, manifest = self._resumed_or_restarted(seed, group)
        except InputError as error:
            self.display.problem(str(error), seed)
            self.display.trained(seed)
            return []
        manifest.progress = run.progress
        self.display.training(seed, manifest)
        return [_Active(seed, manifest, run)]

    def _resumed_or_restarted(self, seed: SeedFolder, group: VerifiedGroup) -> tuple[Run, Manifest]:
        try:
            return seed.resume(group)
        except CannotContinue as reason:
            seed_split(group, seed.cell.settings, seed.seed)  # it must be able to start before it is moved
            self.display.say(f"{reason}, so it is trained again. Its files are in {seed.set_aside()}", seed)
            return seed.start(group)
