"""What a stopping rule decides."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

from model.training.progress import Scores

if TYPE_CHECKING:
    from model.settings import Settings


class StoppingRule(ABC):
    """When to evaluate, which weights qualify for analysis, and when to stop.

    A rule never sees the ceiling, only whether an epoch is among the `closing_epochs` before it. That is what
    lets a run go on under a higher ceiling as if it had always had it.
    """

    interval: int  # epochs from one evaluation to the next
    closing_epochs: int = 1  # this many last epochs are all evaluated, whatever the interval
    loss: str = "exact"  # the default of the `loss` setting

    def split_seed(self, seed: int) -> int:
        """The seed from which a run's split is drawn."""
        return seed

    @abstractmethod
    def qualifies(self, epoch: int, scores: Scores, previous_test_loss: float, closing: bool) -> bool:
        """May these weights be the analysed ones? The latest that qualify are."""

    @abstractmethod
    def stop_epoch(self, settings: "Settings", grok_epoch: int | None) -> float:
        """The run stops at the first evaluation from this epoch on. Infinity leaves it to the ceiling."""
