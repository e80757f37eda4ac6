"""Do a few blocks rebuild the network's skill?"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_softmax

from instruments.core.controls import Part, cannot_multiply, correct, run_controls
from instruments.core.readings import PUBLISHED, Readings, row, rows
from instruments.core.spectra import Floats, Integers, block_basis, project
from instruments.core.subject import Subject, instrument
from instruments.occupancy import blocks_by_energy, describe_set, embedding_shares, occupied_blocks
from instruments.published.cell import NECESSARY_EXCESS

SUFFICIENT_RETENTION = 0.9
SEARCH_PAIRS = 2048  # enough to know a retention near 0.9 to within 0.007


def restricted(subject: Subject, blocks: Iterable[int]) -> Floats:
    """The embedding's part in the given blocks. Block 0 is its mean."""
    return project(block_basis(subject.group, blocks), subject.embedding)


def retentions(subject: Subject, embeddings: Iterable[Floats], pairs: Integers) -> Floats:
    """Each embedding's accuracy on the pairs, over that of the network's own."""
    labels = subject.products[pairs]
    intact = (subject.predict([subject.embedding], pairs) == labels).sum()
    return (subject.predict(embeddings, pairs) == labels).sum(1) / max(intact, 1)


def divergence(subject: Subject, embedding: Floats) -> dict[str, float]:
    """Mean KL(intact ‖ edited) in nats, and the share of pairs on which the two predict alike."""

    def compare(edited: NDArray[np.float32], pairs: Integers) -> Floats:
        intact = subject.read_logits([subject.embedding], pairs, lambda logits, _: logits)
        log_p, log_q = (log_softmax(logits.astype(float), axis=-1) for logits in (intact, edited))
        return np.vstack([(np.exp(log_p) * (log_p - log_q)).sum(-1), log_p.argmax(-1) == log_q.argmax(-1)])

    kl, agreement = subject.read_logits([embedding], subject.scored, compare).mean(1)
    return {"kl": kl, "agreement": agreement}


@instrument
def retention(subject: Subject) -> Readings:
    """Accuracy kept when the embedding is cut down to its mean and its most occupied blocks."""
    names = ("retention", "retention_random", "kl", "agreement")
    if reason := cannot_multiply(subject):
        return Readings().decline(reason, *(f"occupied_{name}" for name in names))
    group, ranked, occupied = subject.group, blocks_by_energy(subject), occupied_blocks.on(subject)
    sets = [ranked[:count] for count in range(len(ranked) + 1)]
    kept = retentions(subject, (restricted(subject, [0, *blocks]) for blocks in sets), subject.scored)
    shares = embedding_shares.on(subject).mean(0)
    curve = [
        row(**describe_set(group, blocks), embedding_energy=shares[blocks].sum(), retention=value)
        for blocks, value in zip(sets, kept, strict=True)
    ]
    mean, component = restricted(subject, [0]), restricted(subject, occupied)
    part = Part(curve[len(occupied)]["rank"], float(np.linalg.norm(component)))
    controls = run_controls(subject, "retention", [part], lambda random: mean + random, centred=True)
    return Readings(retention_curve=curve).record(
        "occupied_",
        retention=kept[len(occupied)],
        retention_random=correct(subject, controls.predictions, controls.places).mean() / subject.right.mean(),
        **divergence(subject, mean + component),
    )


@instrument
def minimal_set(subject: Subject) -> Readings:
    """A subset of the occupied blocks that suffices, and from which no block can be dropped.

    It is found on training pairs and scored on clean ones; without a split, on two halves of the table.
    """
    names = [f"minimal_{name}" for name in ("blocks", "rank", "real_dim", "faithful", "retention")]
    if reason := cannot_multiply(subject):
        return Readings().decline(reason, *names)
    if subject.split is None:
        search, scored = np.array_split(subject.scored, 2)
    else:
        search, scored = subject.rng("search").permutation(subject.split.train), subject.scored

    def kept(blocks: list[int], pairs: Integers) -> float:
        return retentions(subject, [restricted(subject, [0, *blocks])], pairs)[0]

    def suffices(blocks: list[int]) -> bool:
        return kept(blocks, search[:SEARCH_PAIRS]) >= SUFFICIENT_RETENTION

    blocks = occupied_blocks.on(subject)
    if not suffices(blocks):
        return Readings().decline("the whole occupied set does not suffice", *names)
    # Drop the least occupied block that can be spared, until none can.
    while fewer := next(filter(suffices, ([k for k in blocks if k != j] for j in reversed(blocks))), None):
        blocks = fewer
    table = rows("block", minimal=np.isin(range(len(subject.group.blocks)), blocks))
    return Readings(blocks=table).record(
        "minimal_", **describe_set(subject.group, blocks), retention=kept(blocks, scored)
    )


@instrument
def used_set_audit(subject: Subject, blocks: Sequence[int], excess: ArrayLike) -> Readings:
    """The published sufficiency and necessity of a cell's used set, given this seed's excess by block."""
    blocks, readings = list(blocks), Readings()
    deleted, averaged = restricted(subject, blocks), restricted(subject, [0, *blocks])
    size = describe_set(subject.group, blocks)
    readings.record(PUBLISHED + "used_", **size).record(PUBLISHED, **divergence(subject, deleted))
    labels = [PUBLISHED + name for name in ("sufficient", "minimal", "sufficient_and_minimal")]
    necessary = np.asarray(excess, dtype=float)[blocks] > NECESSARY_EXCESS
    if blocks:
        readings.record(PUBLISHED, necessary_fraction=necessary.mean())
    else:
        readings.decline("the used set is empty", PUBLISHED + "necessary_fraction", *labels)
    if not subject.right.any():
        kept_names = PUBLISHED + "retention_delete", PUBLISHED + "retention_average"
        return readings.decline("the intact network gets no pair right", *kept_names, *labels)
    kept = retentions(subject, [deleted, averaged], subject.scored)
    readings.record(PUBLISHED, retention_delete=kept[0], retention_average=kept[1])
    if size["rank"] >= 0.9 * subject.group.order:
        readings.decline("the used set spans nearly all functions", *labels)
    elif blocks:
        sufficient, minimal = kept[0] >= SUFFICIENT_RETENTION, necessary.all()
        readings.record(**dict(zip(labels, (sufficient, minimal, sufficient and minimal), strict=True)))
    return readings
