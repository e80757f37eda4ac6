"""Edits of the embedding, and the random edits that they are set against."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from instruments.core.instrument import Undefined
from instruments.core.spectra import Floats, Integers, Mask, block_basis, project, random_basis
from instruments.core.subject import Singles, Subject

DRAWS = 16  # random subspaces behind each control

# Draws differ from one another far more than samples of pairs do. So each draw is scored on its own run
# of the shuffled pairs, at least this long, and the runs cover the pairs evenly. The mean is unchanged.
RUN_PAIRS = 128

NECESSARY_EXCESS = 0.05  # a block is necessary if its ablation excess is above this
SUFFICIENT_RETENTION = 0.9  # a set of blocks suffices if it keeps this share of the accuracy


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
    subject: Subject, purpose: str, parts: Sequence[Part], base: Floats, sign: int, centred: bool = False
) -> Controls:
    """Predict with the embedding `base + sign * λ U Uᵀ E`, where U is random and U and λ match each part.

    With `centred`, U is drawn among the functions with mean zero. Parts of one rank share their draws.
    """
    rng, total = subject.rng(purpose), len(subject.scored)
    run_length = min(total, max(RUN_PAIRS, -(-total // DRAWS)))
    part_ranks = {part.rank for part in parts}
    runs, predictions, scales = [], [], []
    for draw in range(DRAWS):
        basis = random_basis(rng, subject.group.order, max(part_ranks), centred)
        components = {rank: project(basis[:, :rank], subject.embedding) for rank in part_ranks}
        norms = {rank: np.linalg.norm(component) or 1.0 for rank, component in components.items()}
        scales.append([part.norm / norms[part.rank] for part in parts])
        runs.append((draw * total // DRAWS + np.arange(run_length)) % total)
        edits = (base + sign * scale * components[part.rank] for part, scale in zip(parts, scales[-1], strict=True))
        predictions.append(subject.predict(edits, subject.scored[runs[-1]]))
    return Controls(np.concatenate(runs), np.hstack(predictions), np.mean(scales, axis=0))


def correct(subject: Subject, predictions: Integers, places: Integers | slice = slice(None)) -> Mask:
    """Which predictions, made at these places among the scored pairs, are right."""
    return predictions == subject.products[subject.scored[places]]


def damage(subject: Subject, predictions: Integers, places: Integers | slice = slice(None)) -> Floats:
    """[edit]: the share of pairs that were right before the edit and are wrong after it."""
    return (subject.right[places] & ~correct(subject, predictions, places)).mean(1)


def restricted(subject: Subject, blocks: Iterable[int]) -> Floats:
    """The embedding's part in the given blocks. Block 0 is its mean."""
    return project(block_basis(subject.group, blocks), subject.embedding)


def retentions(subject: Subject, embeddings: Iterable[Floats], pairs: Integers) -> Floats:
    """[embedding]: its accuracy on the pairs, over that of the network's own."""
    predictions = subject.predict(chain([subject.embedding], embeddings), pairs)
    intact, *edited = (predictions == subject.products[pairs]).sum(1)
    return np.array(edited) / max(intact, 1)


def margins_lost(subject: Subject, embeddings: Iterable[Floats], pairs: Integers) -> Floats:
    """[embedding]: the share lost of the right logit's lead over the mean one. This sees redundant work too."""

    def lead(logits: Singles, pairs: Integers) -> Singles:
        return logits[:, np.arange(len(pairs)), subject.products[pairs]] - logits.mean(-1)

    leads = subject.read_logits(chain([subject.embedding], embeddings), pairs, lead).mean(1, dtype=float)
    return 1 - leads[1:] / leads[0]


def divergence(subject: Subject, embedding: Floats) -> dict[str, float]:
    """Mean KL(intact ‖ edited) in nats, and the share of pairs on which the two predict alike."""
    from scipy.special import log_softmax

    def compare(edited: Singles, pairs: Integers) -> Floats:
        intact = subject.read_logits([subject.embedding], pairs, lambda logits, _: logits)
        log_p = log_softmax(intact.astype(float), axis=-1)
        log_q = log_softmax(edited.astype(float), axis=-1)
        return np.vstack([(np.exp(log_p) * (log_p - log_q)).sum(-1), log_p.argmax(-1) == log_q.argmax(-1)])

    kl, agreement = subject.read_logits([embedding], subject.scored, compare).mean(1)
    return {"kl": kl, "agreement": agreement}


def cannot_multiply(subject: Subject) -> str | None:
    """Why an edit of this network can show nothing, if it is nearer to guessing than to perfection."""
    accuracy, chance = subject.right.mean(), 1 / subject.group.order
    if accuracy <= (1 + chance) / 2:
        return f"the intact network scores {accuracy:.2f}, so it has no skill to keep or lose"
    return None


def require_skill(subject: Subject) -> None:
    """Decline the instrument's measures if the network cannot multiply."""
    if reason := cannot_multiply(subject):
        raise Undefined(reason)
