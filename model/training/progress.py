"""The part of a run that is not weights."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

ACCURATE = 0.99  # the reference study's threshold, for grokking, for analysis and for memorising

Status = Literal["running", "grokked", "censored", "diverged"]


class Scores(NamedTuple):
    """One evaluation. The clean pairs are the test pairs that do not leak."""

    train_loss: float
    train_accuracy: float
    test_loss: float
    test_accuracy: float
    clean_accuracy: float


@dataclass(repr=False)
class Progress:
    """How far a run has got. An epoch is the number of updates made so far. Manifests store these keys."""

    epoch: int = 0
    status: Status = "running"
    grok_epoch: int | None = None
    analysed_epoch: int | None = None
    memorised_epoch: int | None = None
    streak_start: int = 0  # the first of the accurate evaluations that have come in a row
    streak: int = 0  # how many have
    test_loss: float = 0.0  # at the latest evaluation
    next_snapshot: int | None = 0
    curve: list[list[float]] = field(default_factory=list)  # rows of the epoch and then its Scores

    def __str__(self) -> str:
        if self.grok_epoch is None:
            return f"{self.status} at epoch {self.epoch:,}"
        ending = "stopped" if self.status == "grokked" else self.status
        return f"grokked at epoch {self.grok_epoch:,}, {ending} at {self.epoch:,}"

    def __repr__(self) -> str:
        return f"<Progress: {self}>"
