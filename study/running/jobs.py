"""Jobs, the tasks that they are made of, and the simplest way to run them."""

from collections import deque
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, Protocol

from algebra.verified import InputError


class Task(NamedTuple):
    """A piece of pure computation. It touches no file of the study, so workers need no shared disk.

    `prepare` runs in this process, each time that the task is sent, and gives the call that a worker makes. So the
    weights are held here only while they are being sent.
    """

    prepare: Callable[[], Callable[[], Any]]
    on_gpu: bool = False


class TaskFailed(Exception):
    """Raised inside a job whose task raised, or killed one worker after another."""

    @classmethod
    def because_of(cls, error: BaseException) -> TaskFailed:
        return cls(str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}")


# A job reads and writes the files. It yields its tasks one at a time, and is sent each one's result.
Job = Generator[Task, Any]


class Pool(Protocol):
    def run(self, jobs: deque[Job]) -> None:
        """Run jobs from the left, each to its end. They may add to `jobs` as they go."""

    def shortest_slice(self) -> float:
        """The seconds that a task must last for this process to keep every worker busy."""


def next_task(job: Job, outcome: Any = None) -> Task | None:
    """Hand a job the outcome of its last task. None means that the job has ended."""
    try:
        return job.throw(outcome) if isinstance(outcome, TaskFailed) else job.send(outcome)
    except StopIteration:
        return None


class ThisProcess:
    """A pool of one worker, which has nothing to start and nothing to send."""

    def run(self, jobs: deque[Job]) -> None:
        while jobs:
            job, outcome = jobs.popleft(), None
            while task := next_task(job, outcome):
                try:
                    outcome = task.prepare()()
                except Exception as error:  # one seed's failure must not stop the others
                    outcome = TaskFailed.because_of(error)

    def shortest_slice(self) -> float:
        return 0.0
