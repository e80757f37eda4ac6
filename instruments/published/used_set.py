"""The published used set, which all the seeds of a cell share, and one seed's audit against it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from instruments.core.controls import NECESSARY_EXCESS, SUFFICIENT_RETENTION, divergence, restricted, retentions
from instruments.core.instrument import instrument
from instruments.core.measures import PUBLISHED, Measure
from instruments.core.readings import Readings, column
from instruments.core.spectra import Floats
from instruments.core.subject import Subject
from instruments.occupancy import describe_set, set_measures

NEARLY_ALL = 0.9  # a used set with this share of the rank gets no verdict, since it can hardly fail

_VERDICTS = ("published.sufficient", "published.minimal", "published.sufficient_and_minimal")
_RETENTIONS = ("published.retention_delete", "published.retention_average")


def block_excess(readings: Readings) -> Floats:
    """[block]: a seed's published ablation excess, from readings that include `published_ablation`. Block 0 has NaN."""
    return column(readings.blocks, "published.ablation_excess")


def used_set(excesses: ArrayLike) -> tuple[int, ...]:
    """The blocks that a cell uses, from each seed's `block_excess` as [seed, block]."""
    means = np.atleast_2d(np.asarray(excesses, dtype=float))[:, 1:].mean(0)
    return tuple((1 + np.flatnonzero(means > NECESSARY_EXCESS)).tolist())


@instrument(
    *set_measures("published.used_", "Used", "the used set (those whose mean excess over a cell's seeds is over 0.05)"),
    Measure(
        "published.kl",
        "Divergence on the used set, published",
        "How far the network's probabilities move when its embedding is cut down to the used set, as a mean "
        "Kullback-Leibler divergence in nats.",
    ),
    Measure(
        "published.agreement",
        "Agreement on the used set, published",
        "The share of answers that stay the same when the embedding is cut down to the used set.",
    ),
    Measure(
        "published.necessary_fraction",
        "Necessary fraction, published",
        "The share of the used set's blocks whose published ablation excess in this seed is above 0.05.",
        question="Necessary fraction",
    ),
    Measure(
        "published.retention_delete",
        "Retention without the mean, published",
        "The share of its accuracy that the network keeps when its embedding is cut down to the used set.",
        question="Retention",
    ),
    Measure(
        "published.retention_average",
        "Retention, published",
        "The share of its accuracy that the network keeps when its embedding is cut down to the used set and its mean.",
    ),
    Measure(
        "published.sufficient",
        "Used set suffices, published",
        "This is 1 if the used set, without the mean, keeps 90% of the accuracy, and otherwise 0.",
    ),
    Measure(
        "published.minimal",
        "Used set is minimal, published",
        "This is 1 if every block of the used set is necessary in this seed, and otherwise 0.",
    ),
    Measure(
        "published.sufficient_and_minimal",
        "Used set suffices and is minimal, published",
        "This is 1 if the used set both suffices and is minimal, and otherwise 0.",
    ),
    reading="published",
    needs=("embedding",),
    moments=(),  # it waits for the cell's other seeds
)
def used_set_audit(subject: Subject, blocks: Sequence[int], excess: ArrayLike) -> Readings:
    """Does the cell's used set suffice for this seed, and is all of it necessary?

    `blocks` is the `used_set`, and `excess` is this seed's `block_excess`.
    """
    blocks = list(blocks)
    without_mean, with_mean = restricted(subject, blocks), restricted(subject, [0, *blocks])
    size = describe_set(subject.group, blocks)
    readings = Readings().record("published.used_", **size).record(PUBLISHED, **divergence(subject, without_mean))
    necessary = np.asarray(excess, dtype=float)[blocks] > NECESSARY_EXCESS
    if blocks:
        readings.record(PUBLISHED, necessary_fraction=necessary.mean())
    else:
        readings.decline("the used set is empty", "published.necessary_fraction", *_VERDICTS)
    if not subject.right.any():
        return readings.decline("the intact network gets no pair right", *_RETENTIONS, *_VERDICTS)

    deleted, averaged = retentions(subject, [without_mean, with_mean], subject.edit_pairs)
    readings.record(PUBLISHED, retention_delete=deleted, retention_average=averaged)
    if size["rank"] >= NEARLY_ALL * subject.group.order:
        readings.decline("the used set spans nearly all functions", *_VERDICTS)
    elif blocks:
        sufficient, minimal = deleted >= SUFFICIENT_RETENTION, necessary.all()
        readings.record(
            PUBLISHED, sufficient=sufficient, minimal=minimal, sufficient_and_minimal=sufficient and minimal
        )
    return readings
