"""The published occupancy, which counts the trivial block with the others."""

import numpy as np

from instruments.core.instrument import Undefined, instrument
from instruments.core.measures import PUBLISHED, Measure
from instruments.core.readings import Readings
from instruments.core.spectra import ranks, ratio, sum_by_block, total_variation
from instruments.core.subject import Subject
from instruments.occupancy import IGNORES_OPERAND, depends_on_operand, operand_energies


@instrument(
    Measure(
        "published.occupancy_tv",
        "Occupancy, published",
        "How unevenly the neurons, as functions of the left operand, spread their energy over all blocks; an "
        "untrained network scores high too, since the trivial block holds all that depends on the other operand.",
        question="Occupancy",
    ),
    Measure(
        "published.occupancy_tv_right",
        "Occupancy, right operand, published",
        "How unevenly the neurons, as functions of the right operand, spread their energy over all blocks.",
    ),
    reading="published",
    needs=("neurons",),
    moments=("analysed", "snapshots"),
)
def published_occupancy(subject: Subject) -> Readings:
    """How far is the spread of the neurons' energy over all blocks, the trivial one included, from their ranks?"""
    readings, (left, right) = Readings(), operand_energies.on(subject)
    for name, energies in (("published.occupancy_tv", left), ("published.occupancy_tv_right", right)):
        if depends_on_operand(energies):
            readings.values[name] = total_variation(energies, ranks(subject.group))
        else:
            readings.decline(IGNORES_OPERAND, name)
    return readings


@instrument(
    Measure(
        "published.top_block_share",
        "Top block share, published",
        "The share of a neuron's energy, as a function of the left operand, that lies in its strongest block, "
        "trivial or not, averaged over the neurons.",
    ),
    reading="published",
    needs=("neurons",),
)
def top_block_share(subject: Subject) -> Readings:
    """How much of each neuron lies in its strongest block?"""
    group = subject.group
    by_column = np.vstack([((group.basis.T @ table) ** 2).sum(-1) for table in subject.tables("pre")])
    if not by_column.any():
        raise Undefined("every pre-activation is zero")
    energies = sum_by_block(group, by_column, axis=1)  # [neuron, block]
    return Readings().record(PUBLISHED, top_block_share=np.nanmean(ratio(energies.max(1), energies.sum(1))))
