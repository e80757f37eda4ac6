"""How well a candidate network does its task, even where nobody has said what the task is."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch

from model.answers.isotopy import ACCURATE, Integers, Isotope
from model.answers.recovery import answer_table, answers_to, distinct_answers, recover_group
from model.importing.choices import Choices
from model.importing.layouts import Layout

_SCORED_PAIRS = 4096  # all pairs up to order 64, and a sample of them above
_GLANCED_PAIRS = 400  # in whole rows and columns, at least one of each
_PROMISING = 0.75  # share of a line's answers that differ: 0.63 by chance, and about 0.9 at that accuracy
_RECOVERIES = 6  # candidates that are run on all pairs before the search for a task is given up


class Score(NamedTuple):
    accuracy: float
    loss: float  # the mean cross-entropy

    @property
    def mistakes(self) -> float:
        return 1 - self.accuracy

    @property
    def rank(self) -> tuple[float, float]:
        return self.accuracy, -self.loss


_UNABLE = Score(0.0, np.inf)


class Yardstick:
    """Pairs and their right answers, in the file's own tokens."""

    def __init__(self, task: Isotope) -> None:
        self.task = task
        n = len(task.table)
        a, b = np.divmod(np.random.default_rng(0).permutation(n * n)[:_SCORED_PAIRS], n)
        self._left, self._right, self._answers = task.left[a], task.right[b], task.answers[task.table[a, b]]

    @torch.inference_mode()
    def logits(self, layout: Layout, choices: Choices) -> torch.Tensor | None:
        """[pair, output], or None if the layout lacks some of the task's tokens."""
        if not (
            np.isin([self._left, self._right], layout.operands).all() and np.isin(self._answers, layout.outputs).all()
        ):
            return None
        a, b = layout.operands.searchsorted([self._left, self._right])
        return layout.build(choices).run(torch.from_numpy(a * len(layout.operands) + b)).logits.double()

    def score(self, layout: Layout, choices: Choices) -> Score:
        logits = self.logits(layout, choices)
        if logits is None or not logits.isfinite().all():
            return _UNABLE
        right = torch.from_numpy(layout.outputs.searchsorted(self._answers))[:, None]
        accuracy = float((logits.argmax(1, keepdim=True) == right).double().mean())
        # Taken from the odds against the right answer, the loss keeps its digits however small it is.
        log_odds = logits.scatter(1, right, -torch.inf).logsumexp(1) - logits.gather(1, right)[:, 0]
        return Score(accuracy, float(torch.nn.functional.softplus(log_odds).mean()))


def task_of_table(table: Integers) -> Isotope:
    """A given table as a task, with its tokens as they stand."""
    tokens = np.arange(len(table))
    return Isotope(table, tokens, tokens, tokens)


def find_task(candidates: Iterable[tuple[Layout, Choices]]) -> tuple[Isotope, Choices] | None:
    """The group that one of the candidates multiplies in accurately, if any does, and the choices under which."""
    glances = [(_glance(layout, choices), layout, choices) for layout, choices in candidates]
    promising = sorted((glance for glance in glances if glance[0] >= _PROMISING), key=lambda glance: -glance[0])
    # A glance can mislead. The first candidate is the one that stands by default, so it gets a full look anyway.
    for _, layout, choices in promising[:_RECOVERIES] + [x for x in glances[:1] if x[0] < _PROMISING]:
        predicted = answer_table(layout.build(choices))
        found = recover_group(predicted)
        if found is not None and found.agreement(predicted) >= ACCURATE:
            left, right = layout.operands[found.left], layout.operands[found.right]
            return Isotope(found.table, left, right, layout.outputs[found.answers]), choices
    return None


def _glance(layout: Layout, choices: Choices) -> float:
    """How nearly a few rows and columns of its answers are a Latin square's. The middle tokens are never spare."""
    n = len(layout.operands)
    count = min(max(1, _GLANCED_PAIRS // (2 * n)), max(1, n // 2))
    chosen, every = np.arange(count)[:, None] + (n - count + 1) // 2, np.arange(n)
    lines = np.concatenate([chosen * n + every, every * n + chosen])
    answers = answers_to(layout.build(choices), lines.ravel()).reshape(lines.shape)
    # The elements are the tokens that are ever the answer, and they are over half of all.
    return float(distinct_answers(answers).mean() / max(len(np.unique(answers)), n / 2))
