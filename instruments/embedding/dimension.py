"""How many directions does the network spend on an element?"""

from collections.abc import Iterator

import numpy as np

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings
from instruments.core.spectra import ENERGY_FLOOR, Floats
from instruments.core.subject import Subject
from instruments.core.sums import operand_grams

# Three ways to count a matrix's directions from its singular values s, each with its label and formula.
SOFT_RANKS = {
    "effective_dim": ("Effective dimension", "(Σs)² / Σs²"),
    "energy_dim": ("Energy dimension", "(Σs²)² / Σs⁴"),
    "stable_rank": ("Stable rank", "Σs² / max s²"),
}
# The matrices, each with a row for every element. By suffix: its label, what it holds, and what it needs.
SOURCES = {
    "": ("", "the pre-activations as functions of the left operand", "neurons"),
    "_right": (", right operand", "the pre-activations as functions of the right operand", "neurons"),
    "_embedding": (", embedding", "the embedding", "embedding"),
}
ANCHORED = ("effective_dim_over_minimal", "effective_dim_over_order", "nearer_minimal")


def _soft_rank_measures() -> Iterator[Measure]:
    for source, (source_label, matrix, need) in SOURCES.items():
        for suffix, suffix_label, mean in (("", "", "taken out"), ("_uncentred", ", uncentred", "left in")):
            for rank, (label, formula) in SOFT_RANKS.items():
                name = rank + source + suffix
                is_main = name == "effective_dim"
                yield Measure(
                    name,
                    label + source_label + suffix_label,
                    f"How many directions are spent on an element, counted as {formula} over the singular values s "
                    f"of {matrix}, with the mean over the elements {mean}.",
                    question="Dimension" if is_main else None,
                    headline=is_main,
                    needs=(need,),
                )


def soft_ranks(gram: Floats) -> dict[str, float]:
    """The `SOFT_RANKS` of a matrix, from its Gram matrix, whose eigenvalues are the s²."""
    squares = np.linalg.eigvalsh(gram).clip(0)
    total = squares.sum()
    return {
        "effective_dim": np.sqrt(squares).sum() ** 2 / total,
        "energy_dim": total**2 / (squares**2).sum(),
        "stable_rank": total / squares.max(),
    }


@instrument(
    Measure(
        "min_faithful_real_dim",
        "Least faithful dimension",
        "The size of the smallest real matrices that represent the group and tell all its elements apart.",
    ),
    *_soft_rank_measures(),
    Measure(
        "effective_dim_over_minimal",
        "Effective dimension over the least faithful",
        "The effective dimension divided by the least faithful dimension, which is what the reference study contrasts.",
        question="Dimension",
        needs=("neurons",),
        reading="published",
    ),
    Measure(
        "effective_dim_over_order",
        "Effective dimension over the order",
        "The effective dimension divided by the group's order, which is near 1 if each element has its own direction.",
        needs=("neurons",),
    ),
    Measure(
        "nearer_minimal",
        "Nearer the least faithful dimension",
        "This is 1 if the effective dimension is nearer, as a ratio, to the least faithful dimension than to the "
        "group's order, and otherwise 0.",
        needs=("neurons",),
    ),
    moments=("analysed", "snapshots"),
)
def dimension(subject: Subject) -> Readings:
    """Does the network spend as few directions on an element as the group allows, or one for each element?"""
    order, minimal = subject.group.order, subject.group.min_faithful_real_dim
    readings = Readings().record(min_faithful_real_dim=minimal)
    left, right = operand_grams.on(subject)
    grams = {"": left, "_right": right, "_embedding": subject.embedding @ subject.embedding.T}
    flat = "nothing there depends on the element"
    for source, gram in grams.items():
        centred = gram - gram.mean(0) - gram.mean(1, keepdims=True) + gram.mean()
        for suffix, matrix in ((source, centred), (source + "_uncentred", gram)):
            if matrix.trace() > ENERGY_FLOOR * gram.trace():
                readings.record(**{name + suffix: value for name, value in soft_ranks(matrix).items()})
            else:
                readings.decline(flat, *(name + suffix for name in SOFT_RANKS))
    if "effective_dim" in readings.undefined:
        return readings.decline(flat, *ANCHORED)
    over_minimal, over_order = readings.values["effective_dim"] / minimal, readings.values["effective_dim"] / order
    return readings.record(
        effective_dim_over_minimal=over_minimal,
        effective_dim_over_order=over_order,
        nearer_minimal=abs(np.log(over_minimal)) < abs(np.log(over_order)),
    )
