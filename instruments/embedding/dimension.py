"""How many directions does the network spend on an element?"""

import numpy as np

from instruments.core.readings import Readings
from instruments.core.spectra import ENERGY_FLOOR, Floats
from instruments.core.subject import Subject, instrument
from instruments.occupancy import NO_PRE, operand_grams

SOFT_RANKS = ("effective_dim", "energy_dim", "stable_rank")
ANCHORED = ("effective_dim_over_minimal", "effective_dim_over_order", "nearer_minimal")


def soft_ranks(gram: Floats) -> tuple[float, float, float]:
    """From a matrix's Gram matrix: the participation ratios of s and of s², and Σ s² / max s²."""
    squares = np.linalg.eigvalsh(gram).clip(0)
    total = squares.sum()
    return np.sqrt(squares).sum() ** 2 / total, total**2 / (squares**2).sum(), total / squares.max()


@instrument
def dimension(subject: Subject) -> Readings:
    """The soft rank of the pre-activations as a function of one operand, between its two anchors."""
    order, minimal = subject.group.order, subject.group.min_faithful_real_dim
    readings = Readings().record(min_faithful_real_dim=minimal)
    left, right = operand_grams.on(subject)
    flat = "nothing there depends on the element"
    for source, gram in (
        ("", left),
        ("_right", right),
        ("_embedding", subject.embedding @ subject.embedding.T),
    ):
        centred = gram - gram.mean(0) - gram.mean(1, keepdims=True) + gram.mean()
        for suffix, matrix in ((source, centred), (source + "_uncentred", gram)):
            names = [name + suffix for name in SOFT_RANKS]
            if matrix.trace() > ENERGY_FLOOR * gram.trace():
                readings.record(**dict(zip(names, soft_ranks(matrix), strict=True)))
            else:
                readings.decline(flat if subject.widths["pre"] or source == "_embedding" else NO_PRE, *names)
    if "effective_dim" in readings.undefined:
        return readings.decline(readings.undefined["effective_dim"], *ANCHORED)
    low, high = readings.values["effective_dim"] / np.array([minimal, order])
    return readings.record(**dict(zip(ANCHORED, (low, high, abs(np.log(low)) < abs(np.log(high))), strict=True)))
