"""Running jobs on dask workers. Workers only compute: every file is read and written by this process."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, LocalCluster, wait
from distributed.comm import get_address_host_port

from algebra.verified import InputError

_LOCAL_SETTINGS: dict[str, Any] = {
    # dask's default hands every large array back to the system, to be faulted in again page by page.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # dask's own monitoring would take a twentieth of a core from the training.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "60s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # A laptop's sleep is no reason to declare its workers dead.
    "distributed.scheduler.worker-ttl": None,
    "distributed.admin.large-graph-warning-threshold": "1 TB",
}


class Task(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    on_gpu: bool = False


class TaskFailed(Exception):
    """Raised inside a job whose task raised, or killed one worker after another."""


# A job yields tasks one at a time, and is sent each one's result.
Job = Generator[Task, Any, None]


@dataclass
class Pool:
    """Connects on the first task, so that a command with nothing to do starts no workers."""

    _stack: ExitStack
    _workers: int | None
    _scheduler: str | None
    _client: Client | None = None

    def _connected(self, jobs: int) -> Client:
        if self._client is None:
            self._client = self._connect(self._scheduler) if self._scheduler else self._start(jobs)
        return self._client

    def _start(self, jobs: int) -> Client:
        self._stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
        cluster = LocalCluster(
            n_workers=min(self._workers or CPU_COUNT, jobs),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            # Ctrl-C reaches every process of the terminal. It is for this one to act on.
            preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"],
            silence_logs=logging.CRITICAL,
        )
        return self._stack.enter_context(Client(self._stack.enter_context(cluster), set_as_default=False))

    def _connect(self, address: str) -> Client:
        try:
            get_address_host_port(address)  # a client that fails on its address cannot be closed
            return self._stack.enter_context(Client(address, timeout=10, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(f"no dask scheduler answers at {address}: {error}") from error

    def run(self, jobs: deque[Job], expected: int = 0) -> None:
        """Run jobs from the left, one per worker, each to its end. They may add to `jobs` as they go."""
        flying: dict[Future, Job] = {}
        expected = max(expected, len(jobs))

        def resume(job: Job, step: Callable[[Any], Task], value: Any) -> None:
            try:
                task = step(value)
            except StopIteration:
                return
            # The processes of a local cluster would share one GPU, so only the first of them uses it.
            only = [0] if task.on_gpu and not self._scheduler else None
            client = self._connected(expected)
            flying[client.submit(task.function, *task.arguments, pure=False, workers=only)] = job

        while jobs or flying:
            while jobs and len(flying) < self._slots():
                job = jobs.popleft()
                resume(job, job.send, None)
            for future in self._finished(flying):
                job = flying.pop(future)
                if future.status == "cancelled":
                    raise InputError("the scheduler went away; the same command continues from the saved state")
                if future.status == "error":
                    error = future.exception()
                    failure = TaskFailed(f"{type(error).__name__}: {error}")
                    resume(job, job.throw, error if isinstance(error, InputError) else failure)
                else:
                    resume(job, job.send, future.result())

    def _slots(self) -> int:
        """Asked again and again, since a batch system's workers come and go."""
        return max(1, sum(self._client.nthreads().values())) if self._client else 1

    def _finished(self, flying: dict[Future, Job]) -> list[Future]:
        if flying and self._client:
            with self._client.as_current(), suppress(TimeoutError, CancelledError):
                wait(list(flying), timeout=2, return_when="FIRST_COMPLETED")
        return [future for future in flying if future.status in ("finished", "error", "cancelled")]


@contextmanager
def worker_pool(workers: int | None, scheduler: str | None) -> Iterator[Pool]:
    with ExitStack() as stack:
        yield Pool(stack, workers, scheduler)
