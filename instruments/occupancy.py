"""Which blocks hold the network's energy?"""

from collections.abc import Sequence

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.instrument import instrument, shared
from instruments.core.measures import Measure
from instruments.core.readings import Readings, rows
from instruments.core.spectra import ENERGY_FLOOR, Floats, block_energies, ranks, ratio, sum_by_block, total_variation
from instruments.core.subject import Subject
from instruments.core.sums import interaction_sums, operand_grams

OCCUPIED_ENERGY = 0.95  # of the centred embedding
# Of the logits, where there is no embedding. The blocks that make the last cuts hold only a few per cent of those.
OCCUPIED_LOGIT_ENERGY = 0.99

IGNORES_OPERAND = "the pre-activations do not depend on this operand"


@shared
def operand_energies(subject: Subject) -> Floats:
    """[side, block]: the pre-activations' energy, as functions of the left operand and then of the right."""
    basis = subject.group.basis
    by_column = (operand_grams.on(subject) @ basis * basis).sum(1)
    return sum_by_block(subject.group, by_column, axis=1).clip(0)


def depends_on_operand(energies: Floats) -> bool:
    """Whether one side's energies [block] hold more than rounding outside the trivial block."""
    return bool(energies[1:].sum() > ENERGY_FLOOR * energies.sum())


@instrument(
    Measure(
        "occupancy_tv",
        "Occupancy",
        "How unevenly the neurons, as functions of the left operand, spread their energy over the non-trivial "
        "blocks: near 0 if each block's share follows its rank, as in noise, and near 1 if a few blocks hold it all.",
        null=0.0,
        better="higher",
        question="Occupancy",
        headline=True,
    ),
    Measure(
        "occupancy_tv_right",
        "Occupancy, right operand",
        "How unevenly the neurons, as functions of the right operand, spread their energy over the non-trivial blocks.",
        null=0.0,
        better="higher",
    ),
    Measure("neurons", "Neurons", "How many neurons the model exposes."),
    needs=("neurons",),
    moments=("analysed", "snapshots"),
    columns={
        "blocks": {
            "left_energy": "The pre-activations' energy in the block, as functions of the left operand.",
            "right_energy": "The pre-activations' energy in the block, as functions of the right operand.",
        }
    },
)
def occupancy(subject: Subject) -> Readings:
    """How far is the spread of the neurons' energy over the blocks from that of noise?

    The distance is the total variation between the blocks' shares of the energy and their shares of the rank.
    """
    left, right = operand_energies.on(subject)
    readings = Readings(blocks=rows("block", left_energy=left, right_energy=right))
    for name, energies in (("occupancy_tv", left), ("occupancy_tv_right", right)):
        if depends_on_operand(energies):
            readings.values[name] = total_variation(energies[1:], ranks(subject.group)[1:])
        else:
            readings.decline(IGNORES_OPERAND, name)
    return readings.record(neurons=subject.widths["pre"])


@shared
def block_shares(subject: Subject) -> Floats:
    """[side, block]: shares of the centred embedding's energy. Only an MLP's two sides differ.

    For a model with no embedding, they are shares of the logits' terms in which both operands lie in one block.
    """
    if "embedding" in subject.offers:
        energies = block_energies(subject.group, subject.centred_embedding)
        sides = np.hsplit(energies, subject.passes.embedding_sides)
        totals = np.array([sides[0].sum(1), sides[-1].sum(1)])
    else:
        totals = np.array(2 * [interaction_sums.on(subject, site="logits").energy])
    totals[:, 0] = 0
    return np.nan_to_num(ratio(totals, totals.sum(1, keepdims=True)))


def blocks_by_energy(subject: Subject) -> list[int]:
    """The non-trivial blocks, from the most occupied to the least."""
    shares = block_shares.on(subject).sum(0)
    return (1 + np.argsort(-shares[1:], kind="stable")).tolist()


@shared
def occupied_blocks(subject: Subject) -> list[int]:
    """The fewest blocks that hold nearly all the energy on both sides, the most occupied first."""
    ranked = blocks_by_energy(subject)
    held = block_shares.on(subject)[:, ranked].cumsum(1).min(0)
    enough = OCCUPIED_ENERGY if "embedding" in subject.offers else OCCUPIED_LOGIT_ENERGY
    return ranked[: np.searchsorted(held, enough) + 1]


def key_blocks(subject: Subject, blocks: Sequence[int] | None = None) -> list[int]:
    """The given blocks, or else the occupied ones. For a snapshot, those are the ones that it will come to occupy."""
    return occupied_blocks.on(subject.reference) if blocks is None else list(blocks)


def describe_set(group: VerifiedGroup, blocks: Sequence[int]) -> dict[str, int]:
    return {
        "blocks": len(blocks),
        "rank": sum(group.blocks[j].rank for j in blocks),
        "real_dim": sum(group.blocks[j].real_dim for j in blocks),
        "faithful": group.is_faithful(blocks),
    }


def set_measures(prefix: str, label: str, title: str) -> list[Measure]:
    """The declarations of what `describe_set` gives, for the set that is called `title`."""
    return [
        Measure(prefix + "blocks", f"{label} blocks", f"How many blocks are in {title}."),
        Measure(prefix + "rank", f"{label} rank", f"The sum of the ranks of the blocks in {title}."),
        Measure(
            prefix + "real_dim", f"{label} real dimension", f"The sum of the real dimensions of the blocks in {title}."
        ),
        Measure(
            prefix + "faithful",
            f"{label} set is faithful",
            f"This is 1 if the blocks in {title} together tell all elements apart, and otherwise 0.",
        ),
    ]


@instrument(
    *set_measures("occupied_", "Occupied", "the occupied set (the fewest that hold 95% of the embedding's energy)"),
    Measure("occupied_energy", "Occupied energy", "The share of the energy that the occupied blocks hold."),
    moments=("analysed", "snapshots"),
    columns={
        "blocks": {
            "name": "The names of the block's irreps.",
            "degree": "The size of its irrep's matrices.",
            "indicator": "1 for a real irrep, 0 for a complex one, and -1 for a quaternionic one.",
            "rank": "How many independent functions on the group the block holds.",
            "real_dim": "The size of its matrices when they are written with real numbers.",
            "frequency": "In a cyclic group, the k of the block's cos(2πkx/n).",
            "embedding_energy": "Its share of the centred embedding's energy; in an MLP, for the left operand.",
            "embedding_energy_right": "The same share for the right operand, which differs only in an MLP.",
            "logit_energy": "Where there is no embedding, its share of the logits' terms that join like blocks.",
            "occupied": "Whether it is in the occupied set.",
        }
    },
)
def occupied_set(subject: Subject) -> Readings:
    """Which blocks does the embedding live in, and do they tell all elements apart?

    A model with no embedding is judged by its logits, and its occupied blocks hold 99% of their energy.
    """
    group, occupied = subject.group, occupied_blocks.on(subject)
    left, right = block_shares.on(subject)
    facts = ("name", "degree", "indicator", "rank", "real_dim")
    columns: dict[str, object] = {fact: [getattr(block, fact) for block in group.blocks] for fact in facts}
    if group.frequencies:
        columns["frequency"] = group.frequencies
    if "embedding" in subject.offers:
        columns |= {"embedding_energy": left, "embedding_energy_right": right}
    else:
        columns["logit_energy"] = left
    columns["occupied"] = np.isin(range(len(group.blocks)), occupied)
    held = (left + right)[occupied].sum() / 2
    return Readings(blocks=rows("block", **columns)).record("occupied_", **describe_set(group, occupied), energy=held)
