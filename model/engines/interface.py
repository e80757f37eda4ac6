"""What the training loop asks of a device."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from model.training.progress import Scores
from model.weights import Flat


class Evaluation(NamedTuple):
    """Both take a run's position, and hold until the engine is next used.

    A copy of the weights may still be on its way from the device until that run is written back.
    """

    scores: Callable[[int], Scores]
    copy_weights: Callable[[int], Flat]


class Engine(Protocol):
    """Trains the runs that it was built from."""

    def advance(self, strides: Sequence[int]) -> Iterator[Evaluation]:
        """For each stride, make that many updates and then evaluate."""

    def write_back(self, position: int) -> None:
        """Bring one run's weights and moments up to date, as it leaves the engine."""
