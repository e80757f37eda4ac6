"""Do a few blocks rebuild the network's skill?"""

import numpy as np

from instruments.core.controls import (
    SUFFICIENT_RETENTION,
    Part,
    correct,
    divergence,
    intact_right,
    require_skill,
    restricted,
    retentions,
    run_controls,
)
from instruments.core.instrument import Undefined, instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, row, rows
from instruments.core.spectra import Integers
from instruments.core.subject import Subject
from instruments.occupancy import block_shares, blocks_by_energy, describe_set, occupied_blocks, set_measures

SEARCH_PAIRS = 2048  # enough to know a retention near 0.9 to within 0.007


@instrument(
    Measure(
        "occupied_retention",
        "Retention",
        "The share of its accuracy that the network keeps when its embedding is cut down to the occupied blocks "
        "and its mean.",
        null="occupied_retention_random",
        better="higher",
        question="Retention",
        headline=True,
    ),
    Measure(
        "occupied_retention_random",
        "Retention, random subspace",
        "The share of its accuracy that the network keeps with a random part of the embedding, of the same rank and "
        "size as the occupied blocks, and its mean.",
    ),
    Measure(
        "occupied_kl",
        "Divergence on the occupied blocks",
        "How far the network's probabilities move when its embedding is cut down to the occupied blocks, as a mean "
        "Kullback-Leibler divergence in nats.",
    ),
    Measure(
        "occupied_agreement",
        "Agreement on the occupied blocks",
        "The share of answers that stay the same when the embedding is cut down to the occupied blocks.",
    ),
    needs=("embedding",),
    columns={
        "retention_curve": {
            "blocks": "How many of the most occupied blocks are kept, beside the mean.",
            "rank": "The sum of their ranks.",
            "real_dim": "The sum of their real dimensions.",
            "faithful": "Whether they tell all elements apart.",
            "embedding_energy": "Their share of the centred embedding's energy.",
            "retention": "The share of its accuracy that the network keeps with them.",
        }
    },
)
def retention(subject: Subject) -> Readings:
    """How much accuracy is kept when the embedding is cut down to its mean and its most occupied blocks?"""
    require_skill(subject)
    ranked, occupied = blocks_by_energy(subject), occupied_blocks.on(subject)
    sets = [ranked[:count] for count in range(len(ranked) + 1)]
    kept = retentions(subject, (restricted(subject, [0, *blocks]) for blocks in sets), subject.edit_pairs)
    shares = block_shares.on(subject).mean(0)
    curve = [
        row(**describe_set(subject.group, blocks), embedding_energy=shares[blocks].sum(), retention=value)
        for blocks, value in zip(sets, kept, strict=True)
    ]

    mean, component = restricted(subject, [0]), restricted(subject, occupied)
    part = Part(describe_set(subject.group, occupied)["rank"], float(np.linalg.norm(component)))
    controls = run_controls(subject, "retention", [part], base=mean, sign=1, centred=True)
    control_accuracy = correct(subject, controls.predictions, controls.places).mean()
    return Readings(retention_curve=curve).record(
        "occupied_",
        retention=kept[len(occupied)],
        retention_random=control_accuracy / intact_right(subject).mean(),
        **divergence(subject, mean + component),
    )


def _kept(subject: Subject, blocks: list[int], pairs: Integers) -> float:
    return retentions(subject, [restricted(subject, [0, *blocks])], pairs)[0]


def _without_a_spare_block(subject: Subject, blocks: list[int], pairs: Integers) -> list[int] | None:
    """The blocks less the least occupied one that can be spared, or None if none can."""
    for spare in reversed(blocks):
        fewer = [block for block in blocks if block != spare]
        if _kept(subject, fewer, pairs) >= SUFFICIENT_RETENTION:
            return fewer
    return None


@instrument(
    *set_measures("minimal_", "Minimal", "a minimal set (occupied blocks that keep 90% of the accuracy, none spare)"),
    Measure(
        "minimal_retention",
        "Retention of the minimal set",
        "The share of its accuracy that the network keeps with the minimal set, on pairs that played no part in "
        "choosing it.",
    ),
    needs=("embedding",),
    columns={"blocks": {"minimal": "Whether the block is in the minimal set."}},
)
def minimal_set(subject: Subject) -> Readings:
    """Which of the occupied blocks suffice, with none to spare?

    The set is found on training pairs and scored on clean ones. Without a split, two halves of the pairs serve.
    """
    require_skill(subject)
    if subject.split is None:
        search, scored = np.array_split(subject.edit_pairs, 2)
    else:
        search, scored = subject.rng("search").permutation(subject.split.train), subject.edit_pairs
    search = search[:SEARCH_PAIRS]

    blocks = occupied_blocks.on(subject)
    if _kept(subject, blocks, search) < SUFFICIENT_RETENTION:
        raise Undefined("the whole occupied set does not suffice")
    while fewer := _without_a_spare_block(subject, blocks, search):
        blocks = fewer
    readings = Readings(blocks=rows("block", minimal=np.isin(range(len(subject.group.blocks)), blocks)))
    return readings.record("minimal_", **describe_set(subject.group, blocks), retention=_kept(subject, blocks, scored))
