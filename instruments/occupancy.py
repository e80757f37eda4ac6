"""Which blocks hold the network's energy?"""

from collections.abc import Sequence

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.readings import PUBLISHED, Readings, rows
from instruments.core.spectra import ENERGY_FLOOR, Floats, block_energies, ranks, ratio, sum_by_block
from instruments.core.subject import Subject, instrument
from instruments.published.cell import total_variation
from model.architectures import MLP

OCCUPIED_ENERGY = 0.95
NO_PRE = "the model exposes no pre-activations"


@instrument
def operand_grams(subject: Subject) -> Floats:
    """[side, element, element]: inner products of the pre-activations' rows, and of their columns."""
    n = subject.group.order
    grams = np.zeros((2, n, n))
    for table in subject.tables("pre"):
        for gram, lines in zip(grams, (table.mT.reshape(-1, n), table.reshape(-1, n)), strict=True):
            gram += lines.T @ lines
    return grams


@instrument
def occupancy(subject: Subject) -> Readings:
    """How far is the pre-activations' spectrum from that of noise?"""
    group, readings = subject.group, Readings()
    names = ("occupancy_tv", "occupancy_tv_right")
    if not subject.widths["pre"]:
        return readings.decline(NO_PRE, *names, *(PUBLISHED + name for name in names))
    energies = sum_by_block(group, (operand_grams.on(subject) @ group.basis * group.basis).sum(1), axis=1)
    energies, sizes = energies.clip(0), ranks(group).astype(float)
    for name, side in zip(names, energies, strict=True):
        if side[1:].sum() > ENERGY_FLOOR * side.sum():
            readings.values[name] = total_variation(side[1:], sizes[1:])
            readings.values[PUBLISHED + name] = total_variation(side, sizes)
        else:
            readings.decline("the pre-activations do not depend on this operand", name, PUBLISHED + name)
    readings.blocks = rows("block", left_energy=energies[0], right_energy=energies[1])
    return readings.record(neurons=subject.widths["pre"])


@instrument
def top_block_share(subject: Subject) -> Readings:
    """The published purity: a neuron's share of left energy in its strongest block, trivial or not."""
    group, name = subject.group, PUBLISHED + "top_block_share"
    chunks = [((group.basis.T @ table) ** 2).sum(-1) for table in subject.tables("pre")]
    if not any(chunk.any() for chunk in chunks):
        return Readings().decline(NO_PRE, name)
    energies = sum_by_block(group, np.vstack(chunks), axis=1)
    return Readings({name: float(np.nanmean(ratio(energies.max(1), energies.sum(1))))})


@instrument
def embedding_shares(subject: Subject) -> Floats:
    """[side, block]: shares of the centred embedding's energy. Only an MLP's two sides differ."""
    energies = block_energies(subject.group, subject.centred_embedding)
    energies[0] = 0
    sides = np.hsplit(energies, 2) if isinstance(subject.network, MLP) else [energies, energies]
    totals = np.array([side.sum(1) for side in sides])
    return np.nan_to_num(ratio(totals, totals.sum(1, keepdims=True)))


def blocks_by_energy(subject: Subject) -> list[int]:
    """The non-trivial blocks, from the most occupied to the least."""
    return (1 + np.argsort(-embedding_shares.on(subject).sum(0)[1:], kind="stable")).tolist()


@instrument
def occupied_blocks(subject: Subject) -> list[int]:
    """The fewest blocks that hold 95% of the centred embedding's energy, the most occupied first."""
    ranked = blocks_by_energy(subject)
    held = embedding_shares.on(subject)[:, ranked].cumsum(1).min(0)
    return ranked[: np.searchsorted(held, OCCUPIED_ENERGY) + 1]


def describe_set(group: VerifiedGroup, blocks: Sequence[int]) -> dict[str, int]:
    return {
        "blocks": len(blocks),
        "rank": sum(group.blocks[j].rank for j in blocks),
        "real_dim": sum(group.blocks[j].real_dim for j in blocks),
        "faithful": group.is_faithful(blocks),
    }


@instrument
def occupied_set(subject: Subject) -> Readings:
    """Which blocks does this network's embedding live in, and do they tell all elements apart?"""
    group, occupied = subject.group, occupied_blocks.on(subject)
    left, right = embedding_shares.on(subject)
    facts = ("name", "degree", "indicator", "rank", "real_dim")
    table = rows(
        "block",
        **{fact: [getattr(block, fact) for block in group.blocks] for fact in facts},
        **({"frequency": group.frequencies} if group.frequencies else {}),
        embedding_energy=left,
        embedding_energy_right=right,
        occupied=np.isin(range(len(left)), occupied),
    )
    held = (left + right)[occupied].sum() / 2
    return Readings(blocks=table).record("occupied_", **describe_set(group, occupied), energy=held)
