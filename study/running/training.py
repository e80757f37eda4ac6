"""The job that trains seeds, a slice of time at once, and saves them after each slice."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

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


class _Active(NamedTuple):
    seed: SeedFolder
    run: Run
    manifest: Manifest


@dataclass
class Trainer:
    device: str
    display: Display
    shortest_slice: Callable[[], float]  # that the pool can keep up with
    on_finished: Callable[[SeedFolder], None]

    def job(self, group: VerifiedGroup, seeds: list[SeedFolder]) -> Job:
        """Train seeds of one cell side by side, as many as the device holds, and refill as they finish."""
        waiting, room, seconds = deque(seeds), 1, FIRST_SLICE
        active: list[_Active] = []
        while waiting or active:
            while waiting and len(active) < room:
                active += self._resumed(waiting.popleft(), group)
            if not active:
                continue
            batch, epoch = active[:room], active[0].run.progress.epoch
            seconds = max(seconds, self.shortest_slice())
            call = partial(tasks.train_slice, group, [x.run for x in batch], self.device, seconds)
            try:
                trained: tasks.Trained = yield Task(call, on_gpu=self.device == "cuda")
            except TaskFailed as failure:
                for seed, _, _ in batch:
                    self.display.failed(seed, f"training failed: {failure}")
                    self.display.trained(seed)
                active = active[len(batch) :]
                continue
            step_seconds = trained.seconds / max(trained.runs[0].progress.epoch - epoch, 1)
            seconds = min(max(STEPS_IN_A_SLICE * step_seconds, SHORTEST_SLICE), LONGEST_SLICE)
            room, active = trained.room, self._saved(batch, trained) + active[len(trained.runs) :]

    def _saved(self, batch: list[_Active], trained: tasks.Trained) -> list[_Active]:
        """Save the runs that were trained, and give back those that go on."""
        going_on = []
        for (seed, _, manifest), run in zip(batch, trained.runs, strict=False):
            manifest.seconds = round(manifest.seconds + trained.seconds / len(trained.runs), 2)
            manifest.trained_by = list(dict.fromkeys([*manifest.trained_by, trained.trainer]))
            seed.save(run, manifest)
            if run.running:
                self.display.training(seed, manifest)
                going_on.append(_Active(seed, run, manifest))
            else:
                self.display.trained(seed, manifest)
                self.on_finished(seed)
        return going_on

    def _resumed(self, seed: SeedFolder, group: VerifiedGroup) -> list[_Active]:
        """The seed, ready to train, or nothing if it cannot be."""
        try:
            try:
                run, manifest = seed.resume(group)
            except CannotContinue as reason:
                seed_split(group, seed.cell.settings, seed.seed)  # it must be able to start before it is moved
                self.display.say(f"{reason}, so it is trained again. Its files are in {seed.set_aside()}", seed)
                run, manifest = seed.start(group)
        except InputError as error:
            self.display.problem(str(error), seed)
            self.display.trained(seed)
            return []
        self.display.training(seed, manifest)
        return [_Active(seed, run, manifest)]
