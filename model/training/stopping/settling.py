"""The default rule: stop a while after grokking."""

import math
from typing import TYPE_CHECKING

from model.training.progress import ACCURATE, Scores
from model.training.stopping.rule import StoppingRule

if TYPE_CHECKING:
    from model.settings import Settings


class Settling(StoppingRule):
    """Stop `settle` epochs after grokking, and analyse the latest weights that are accurate on the clean pairs."""

    interval = 20

    def qualifies(self, epoch: int, scores: Scores, previous_test_loss: float, closing: bool) -> bool:
        return scores.clean_accuracy > ACCURATE

    def stop_epoch(self, settings: "Settings", grok_epoch: int | None) -> float:
        return math.inf if grok_epoch is None else grok_epoch + settings.settle
