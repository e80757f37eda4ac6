"""The published occupancy, which counts the trivial block with the others."""

import numpy as np

from instruments.core.instrument import Undefined, instrument
from instruments.core.measures import PUBLISHED, Measure
from instruments.core.readings import Readings
from instruments.core.spectra import Floats, ranks, ratio, sum_by_block, total_variation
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


def column_energies(subject: Subject) -> Floats:
    """[neuron, column]: each neuron's energy, as a function of the left operand, along each column of the basis."""
    basis = subject.group.basis.astype(np.float32)
    spectra = (basis.T @ table for table in subject.single_tables("pre", compact=True))  # [channel, column, b]
    if subject.compact_width("pre") == subject.widths["pre"]:
        return np.vstack([(spectrum**2).sum(-1, dtype=float) for spectrum in spectra])
    # A neuron is a combination of the compact channels, so its energy is a quadratic form in their inner products.
    whole = np.concatenate(list(spectra))
    weights = subject.in_channels("pre", np.eye(len(whole)))  # [channel, neuron]
    by_column = (whole[:, column].astype(float) for column in range(len(basis)))
    return np.array([(lines @ lines.T @ weights * weights).sum(0) for lines in by_column]).T.clip(0)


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
    by_column = column_energies(subject)
    if not by_column.any():
        raise Undefined("every pre-activation is zero")
    energies = sum_by_block(group, by_column, axis=1)  # [neuron, block]
    return Readings().record(PUBLISHED, top_block_share=np.nanmean(ratio(energies.max(1), energies.sum(1))))
