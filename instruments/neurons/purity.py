"""The irrep account (Chughtai, Chan and Nanda 2023): does each neuron read one entry of one irrep?"""

import numpy as np

from instruments.core.readings import Readings, rows
from instruments.core.spectra import Floats, Integers, ranks, ratio
from instruments.core.subject import Subject, instrument
from instruments.neurons.operands import (
    neuron_energies,
    operand_functions,
    rotated_functions,
    shuffled_functions,
    spectrum,
    weighted_mean,
)
from instruments.occupancy import NO_PRE, occupied_blocks

NO_FUNCTIONS = "no neuron depends on either operand alone"
_MEASURES = [f"neuron_{name}{suffix}" for name in ("key_share", "purity", "rank_one") for suffix in ("", "_null")]


def why_no_neurons(subject: Subject) -> str | None:
    if not subject.widths["pre"]:
        return NO_PRE
    return None if neuron_energies(subject).any() else NO_FUNCTIONS


def rank_one_share(subject: Subject, functions: Floats, blocks: Integers) -> Floats:
    """[neuron]: the share of its Fourier matrices, in its own block, that their best rank-one parts hold.

    Rank is taken over the block's own numbers, so a quaternionic block's singular values count in twos. It is
    NaN where every function has rank one.
    """
    shares = np.full(len(blocks), np.nan)
    for block in (subject.group.blocks[j] for j in np.unique(blocks)):
        if block.degree > (top := 1 + (block.indicator == -1)):
            mine = blocks == block.index
            transforms = np.tensordot(functions[..., mine], block.irrep.matrices, (0, 0))
            squares = np.linalg.svd(transforms, compute_uv=False) ** 2
            shares[mine] = ratio(squares[..., :top].sum((0, 2)), squares.sum((0, 2)))
    return shares


@instrument
def neuron_purity(subject: Subject) -> Readings:
    """Each neuron's share in the key blocks and in its strongest block, and how near rank one it is there.

    The first two are set against shuffled elements, and the last against a random function in the same block.
    """
    if reason := why_no_neurons(subject):
        return Readings().decline(reason, *_MEASURES)
    functions, weights, key = (
        operand_functions.on(subject),
        neuron_energies(subject),
        occupied_blocks.on(subject),
    )
    energies, noise = (spectrum(subject, x).sum(1) for x in (functions, shuffled_functions.on(subject)))
    blocks, totals = energies.argmax(0), energies.sum(0)
    columns = {
        "key_share": ratio(energies[key].sum(0), totals),
        "purity": ratio(energies.max(0), totals),
        "purity_null": ratio(noise.max(0), totals),
        "rank_one": rank_one_share(subject, functions, blocks),
        "rank_one_null": rank_one_share(subject, rotated_functions.on(subject), blocks),
    }
    readings = Readings(neurons=rows("neuron", energy=weights, block=blocks, **columns))
    readings.record(
        live_neurons=np.count_nonzero(weights),
        neuron_key_share_null=ranks(subject.group)[key].sum() / (subject.group.order - 1),
    )
    for name, column in columns.items():
        if np.isnan(mean := weighted_mean(column, weights)):
            readings.decline("in these neurons' blocks every function has rank one", f"neuron_{name}")
        else:
            readings.values[f"neuron_{name}"] = mean
    return readings
