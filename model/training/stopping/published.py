"""The protocol of the reference study, Stefanou (2026)."""

import math
from typing import TYPE_CHECKING

from model.training.progress import ACCURATE, Scores
from model.training.stopping.rule import StoppingRule

if TYPE_CHECKING:
    from model.settings import Settings

# The study saves weights at these epochs, at the closing ones, and whenever the test loss drops sharply.
SAVED_EVERY = 100
SAVED_EARLY = {2**power for power in range(11)}
SHARP_DROP = 0.9  # of the test loss one epoch before


class Published(StoppingRule):
    """Train to the ceiling on one split, and analyse the latest saved weights that are accurate on all test pairs."""

    interval = 1
    closing_epochs = 5
    loss = "float32"

    def split_seed(self, seed: int) -> int:
        return 0

    def qualifies(self, epoch: int, scores: Scores, previous_test_loss: float, closing: bool) -> bool:
        scheduled = closing or epoch % SAVED_EVERY == 0 or epoch in SAVED_EARLY
        dropped = scores.test_loss < SHARP_DROP * previous_test_loss
        return (scheduled or dropped) and scores.test_accuracy >= ACCURATE

    def stop_epoch(self, settings: "Settings", grok_epoch: int | None) -> float:
        return math.inf
