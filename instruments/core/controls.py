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

DIVERGENCE_PAIRS = 4096  # whose logits are held at once

NECESSARY_EXCESS = 0.05  # a block is necessary if its ablation excess is above this
SUFFICIENT_RETENTION = 0.9  # a set of blocks suffices if it keeps this share of the accuracy


class Part(NamedTuple):
    """The component of the embedding in some subspace of functions, as far as a control must match it."""

    rank: int
    norm: float


class Controls(NamedTuple):
    """The outcomes of all draws, side by side."""

    places: Integers  # [trial]: positions in `subject.edit_pairs`
    predictions: Integers  # [part, trial]
    scales: Floats  # [part]: the mean factor λ that gave a random component the part's norm


def run_controls(
    subject: Subject, purpose: str, parts: Sequence[Part], base: Floats, sign: int, centred: bool = False
) -> Controls:
    """Predict with the embedding `base + sign * λ U Uᵀ E`, where U is random and U and λ match each part.

    With `centred`, U is drawn among the functions with mean zero. Parts of one rank share their draws.
    """
    rng, total = subject.rng(purpose), len(subject.edit_pairs)
    run_length = min(total, max(RUN_PAIRS, -(-total // DRAWS)))
    part_ranks, part_norms = np.array([part.rank for part in parts]), np.array([part.norm for part in parts])
    with_rank = {rank: np.flatnonzero(part_ranks == rank) for rank in np.unique(part_ranks)}
    places = np.array([(draw * total // DRAWS + np.arange(run_length)) % total for draw in range(DRAWS)])
    predictions, scales = np.empty((len(parts), DRAWS, run_length), dtype=np.int64), np.empty((len(parts), DRAWS))
    for draw in range(DRAWS):
        basis = random_basis(rng, subject.group.order, part_ranks.max(), centred)
        lines = []
        for rank, alike in with_rank.items():
            component = project(basis[:, :rank], subject.embedding)
            scales[alike, draw] = part_norms[alike] / (np.linalg.norm(component) or 1.0)
            lines.append((sign * component, scales[alike, draw]))
        found = subject.passes.predict_along(base, lines, subject.edit_pairs[places[draw]])
        for alike, line_predictions in zip(with_rank.values(), found, strict=True):
            predictions[alike, draw] = line_predictions
    return Controls(places.ravel(), predictions.reshape(len(parts), -1), scales.mean(1))


def correct(subject: Subject, predictions: Integers, places: Integers | slice = slice(None)) -> Mask:
    """Which predictions, made at these places among the edit pairs, are right."""
    return predictions == subject.products[subject.edit_pairs[places]]


def intact_right(subject: Subject) -> Mask:
    """Which edit pairs the intact network gets right."""
    return subject.right[: len(subject.edit_pairs)]


def damage(subject: Subject, predictions: Integers, places: Integers | slice = slice(None)) -> Floats:
    """[edit]: the share of pairs that were right before the edit and are wrong after it."""
    return (intact_right(subject)[places] & ~correct(subject, predictions, places)).mean(1)


def restricted(subject: Subject, blocks: Iterable[int]) -> Floats:
    """The embedding's part in the given blocks. Block 0 is its mean."""
    return project(block_basis(subject.group, blocks), subject.embedding)


def retentions(subject: Subject, embeddings: Iterable[Floats], pairs: Integers) -> Floats:
    """[embedding]: its accuracy on the pairs, over that of the network's own."""
    edited = (subject.predict(embeddings, pairs) == subject.products[pairs]).sum(1)
    return edited / max(subject.right_on(pairs).sum(), 1)


def margins_lost(subject: Subject, embeddings: Iterable[Floats], pairs: Integers) -> Floats:
    """[embedding]: the share lost of the right logit's lead over the mean one. This sees redundant work too."""

    def lead(logits: Singles, pairs: Integers) -> Singles:
        return logits[:, np.arange(len(pairs)), subject.products[pairs]] - logits.mean(-1)

    leads = subject.read_logits(chain([subject.embedding], embeddings), pairs, lead).mean(1, dtype=float)
    return 1 - leads[1:] / leads[0]


def divergence(subject: Subject, embedding: Floats) -> dict[str, float]:
    """Mean KL(intact ‖ edited) in nats, and the share of pairs on which the two predict alike."""
    from scipy.special import log_softmax

    pairs = subject.edit_pairs
    kl, agreeing = 0.0, 0
    for piece in np.array_split(pairs, -(-len(pairs) // DIVERGENCE_PAIRS)):
        logits = subject.read_logits([subject.embedding, embedding], piece, lambda logits, _: logits)
        log_p, log_q = log_softmax(logits.astype(float), axis=-1)
        kl += (np.exp(log_p) * (log_p - log_q)).sum()
        agreeing += (log_p.argmax(-1) == log_q.argmax(-1)).sum()
    return {"kl": kl / len(pairs), "agreement": agreeing / len(pairs)}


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
