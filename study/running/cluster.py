"""Running jobs on dask workers. Workers only compute: every file is read and written by this process."""

import operator
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from distributed import Client, Future

from algebra.verified import InputError
from study.running.jobs import Job, Task, TaskFailed, next_task
from study.running.workers import Workers

LOOK_SECONDS = 1.0  # between two looks at the cluster's workers
PATIENCE_SECONDS = 5.0  # of waiting with no task under way, before the reason is given
MOST_LOST_WORKERS = 3  # a task that this many workers have died under is taken to be the cause
BUSY_SHARE = 0.5  # of its time that this process may spend on sending, receiving and saving


@dataclass
class _Errand:
    job: Job
    task: Task
    lost_workers: int = 0


class ClusterPool:
    """Each worker has one task at a time, and each task is sent to one chosen worker.

    dask could place the tasks itself, but would leave one for ever on a paused worker, or give it to a worker with
    other code or with no GPU.
    """

    def __init__(self, client: Client, workers: Workers, say: Callable[[str], object]) -> None:
        self._client, self._workers, self._say = client, workers, say
        self._waiting: deque[_Errand] = deque()
        self._under_way: dict[str, tuple[_Errand, Future]] = {}  # by the worker's address
        self._done: SimpleQueue[tuple[str, Future]] = SimpleQueue()
        self._next_look = 0.0
        self._last_busy, self._last_reason = time.monotonic(), ""
        self.own_seconds, self.tasks_done = 0.0, 0  # this process's time on tasks, and their number

    def shortest_slice(self) -> float:
        return self.own_seconds / max(self.tasks_done, 1) * len(self._workers.usable()) / BUSY_SHARE

    def run(self, jobs: deque[Job]) -> None:
        while jobs or self._waiting or self._under_way:
            self._look()
            start = time.monotonic()
            self._hand_out(jobs)
            self.own_seconds += time.monotonic() - start
            self._explain_any_wait()
            with suppress(Empty):
                address, future = self._done.get(timeout=0.05 if self._workers.undecided else LOOK_SECONDS)
                start = time.monotonic()
                self._collect(address, future)
                self.own_seconds += time.monotonic() - start

    def _look(self) -> None:
        if time.monotonic() < self._next_look and self._workers.usable():
            return
        try:
            if self._client.status != "running":
                raise ConnectionError
            self._workers.refresh()
        except (OSError, CancelledError) as error:
            raise InputError("the scheduler went away; the same command continues from the saved state") from error
        self._next_look = time.monotonic() + LOOK_SECONDS
        for address, (errand, future) in list(self._under_way.items()):
            if self._workers.has_dropped_its_task(address) and not future.done():
                del self._under_way[address]
                self._try_again(errand)

    def _hand_out(self, jobs: deque[Job]) -> None:
        """Jobs that have begun come first, so that seeds finish in order and few are held in memory."""
        begun, self._waiting = self._waiting, deque()
        while (begun or jobs) and self._idle():
            if begun:
                errand = begun.popleft()
            elif task := next_task(job := jobs.popleft()):
                errand = _Errand(job, task)
            else:
                continue
            if address := self._idle(errand.task.on_gpu):
                self._send(errand, address)
            else:
                self._waiting.append(errand)
        self._waiting.extend(begun)

    def _idle(self, on_gpu: bool = False) -> str | None:
        """An idle worker. Those admitted last are tried first, since a local GPU belongs to the first."""
        return next((x for x in reversed(self._workers.usable(on_gpu)) if x not in self._under_way), None)

    def _send(self, errand: _Errand, address: str) -> None:
        # The weights go as data. As part of the task they would be copied and parsed by the scheduler.
        try:
            prepared = errand.task.prepare()
        except InputError as error:
            self._continue(errand.job, TaskFailed.because_of(error))
            return
        try:
            (call,) = self._client.scatter([prepared], workers=[address], hash=False, timeout=1)
        except OSError, KeyError, CancelledError:  # the worker has just gone, or paused
            self._workers.doubt(address)
            self._waiting.append(errand)
            return
        future = self._client.submit(operator.call, call, workers=[address], pure=False)
        self._under_way[address] = errand, future
        future.add_done_callback(lambda done: self._done.put((address, done)))

    def _collect(self, address: str, future: Future) -> None:
        errand, awaited = self._under_way.get(address, (None, None))
        if errand is None or awaited is not future:
            return  # it was given up for lost, and has been sent elsewhere
        del self._under_way[address]
        try:
            error = future.exception()
            outcome = TaskFailed.because_of(error) if error else future.result()
        except OSError, CancelledError:  # its input or its result went with the worker
            self._workers.doubt(address)
            self._try_again(errand)
        else:
            self.tasks_done += 1
            self._continue(errand.job, outcome)

    def _try_again(self, errand: _Errand) -> None:
        errand.lost_workers += 1
        if errand.lost_workers < MOST_LOST_WORKERS:
            self._waiting.appendleft(errand)
        else:
            reason = f"{MOST_LOST_WORKERS} workers died or paused under it, perhaps for lack of memory"
            self._continue(errand.job, TaskFailed(reason))

    def _continue(self, job: Job, outcome: Any) -> None:
        if task := next_task(job, outcome):
            self._waiting.appendleft(_Errand(job, task))

    def _explain_any_wait(self) -> None:
        if self._under_way:
            self._last_busy, self._last_reason = time.monotonic(), ""
        elif time.monotonic() - self._last_busy > PATIENCE_SECONDS:
            reason = self._workers.why_none_is_usable()
            if reason != self._last_reason:
                self._say(f"Waiting: {reason}. Ctrl-C stops, and loses nothing.")
            self._last_reason = reason
