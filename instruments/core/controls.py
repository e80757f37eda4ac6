"""Edits of the embedding, scored beside random edits of the same rank and size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from instruments.core.spectra import Floats, Integers, Mask, project, random_basis
from instruments.core.subject import Subject

DRAWS = 16

# Draws differ from one another far more than samples of pairs do. So each draw is scored on its own run
# of the shuffled pairs, at least this long, and the runs cover the pairs evenly. The mean is unchanged.
RUN_PAIRS = 128


class Part(NamedTuple):
    """The component of the embedding in some subspace of functions, as far as a control must match it."""

    rank: int
    norm: float


class Controls(NamedTuple):
    """The outcomes of all draws, side by side."""

    places: Integers  # [trial]: positions in `subject.scored`
    predictions: Integers  # [part, trial]
    scales: Floats  # [part]: the mean factor λ that gave a random component the part's norm


def run_controls(
    subject: Subject,
    purpose: str,
    parts: Sequence[Part],
    edit: Callable[[Floats], Floats],
    centred: bool = False,
) -> Controls:
    """Predict with `edit(C')` as the embedding, for C' = λ U Uᵀ E with U random, matched to each part.

    With `centred`, U is drawn among the functions with mean zero. Parts of one rank share their draws.
    """
    rng, total = subject.rng(purpose), len(subject.scored)
    length = min(total, max(RUN_PAIRS, -(-total // DRAWS)))
    scales = np.zeros(len(parts))

    def edited() -> Iterator[Floats]:
        basis = random_basis(rng, subject.group.order, max(part.rank for part in parts), centred)
        components = {r: project(basis[:, :r], subject.embedding) for r in {part.rank for part in parts}}
        norms = {r: np.linalg.norm(component) or 1.0 for r, component in components.items()}
        for number, (rank, norm) in enumerate(parts):
            scales[number] += norm / norms[rank] / DRAWS
            yield edit(norm / norms[rank] * components[rank])

    runs = [(draw * total // DRAWS + np.arange(length)) % total for draw in range(DRAWS)]
    predictions = [subject.predict(edited(), subject.scored[run]) for run in runs]
    return Controls(np.concatenate(runs), np.hstack(predictions), scales)


def correct(subject: Subject, predictions: Integers, places: Integers | slice = slice(None)) -> Mask:
    return predictions == subject.products[subject.scored[places]]


def margins_lost(subject: Subject, embeddings: Iterable[Floats], pairs: Integers) -> Floats:
    """The share lost of the right logit's lead over the mean one. Unlike accuracy, this sees redundant work."""

    def lead(logits: NDArray[np.float32], pairs: Integers) -> NDArray[np.float32]:
        return logits[:, np.arange(len(pairs)), subject.products[pairs]] - logits.mean(-1)

    leads = subject.read_logits(chain([subject.embedding], embeddings), pairs, lead)
    return 1 - leads[1:].mean(1, dtype=float) / leads[0].mean(dtype=float)


def cannot_multiply(subject: Subject) -> str | None:
    """Why an edit of this network can show nothing, if it is nearer to guessing than to perfection."""
    accuracy = subject.right.mean()
    if accuracy <= (1 + 1 / subject.group.order) / 2:
        return f"the intact network scores {accuracy:.2f}, so it has no skill to keep or lose"
    return None
