"""Progress through a run of instruments, from counts of the work that they do."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

# Called with the share of the work that is done, from 0 to 1, and the name of the instrument that is running.
Progress = Callable[[float, str], None]

LEAST_STEP = 1e-3  # of the whole; smaller steps are not reported


class Work(NamedTuple):
    """What one instrument is expected to do: run some pairs, and read some numbers from tables of activations."""

    pairs: float
    pair_seconds: float  # for each
    numbers: float
    number_seconds: float  # for each
    other_seconds: float  # for all that is not counted

    @property
    def seconds(self) -> float:
        return self.pairs * self.pair_seconds + self.numbers * self.number_seconds + self.other_seconds


class Meter:
    """The forward passes and the tables count their work here. It is passed on only while someone is following."""

    def __init__(self) -> None:
        self._listener: Callable[[int, int], None] | None = None

    def count(self, pairs: int = 0, numbers: int = 0) -> None:
        if self._listener:
            self._listener(pairs, numbers)

    @contextmanager
    def following(self, name: str, plan: Mapping[str, Work], progress: Progress) -> Iterator[None]:
        """Report on one instrument of a plan, whose instruments run in its order."""
        names, work = list(plan), plan[name]
        total = sum(each.seconds for each in plan.values())
        before = sum(plan[earlier].seconds for earlier in names[: names.index(name)])
        done = reported = 0.0

        def listener(pairs: int, numbers: int) -> None:
            nonlocal done, reported
            done = min(done + pairs * work.pair_seconds + numbers * work.number_seconds, work.seconds)
            if done - reported >= LEAST_STEP * total:
                reported = done
                progress(min(1.0, (before + done) / total), name)

        progress(before / total, name)
        self._listener = listener
        try:
            yield
        finally:
            self._listener = None
        if name == names[-1]:
            progress(1.0, name)
