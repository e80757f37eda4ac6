"""The irrep account (Chughtai, Chan and Nanda 2023): does each neuron read one entry of one irrep?"""

import numpy as np

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, rows
from instruments.core.spectra import Floats, Integers, ranks, ratio
from instruments.core.subject import Subject
from instruments.neurons.operands import (
    neuron_energies,
    operand_functions,
    rotated_functions,
    shuffled_functions,
    spectrum,
    weighted_mean,
)
from instruments.occupancy import occupied_blocks


def rank_one_share(subject: Subject, functions: Floats, blocks: Integers) -> Floats:
    """[neuron]: the share of its Fourier matrices, in its own block, that their best rank-one parts hold.

    Rank is taken over the block's own numbers, so a quaternionic block's singular values count in twos. It is
    NaN where every function has rank one.
    """
    shares = np.full(len(blocks), np.nan)
    for index in np.unique(blocks):
        block = subject.group.blocks[index]
        top = 2 if block.indicator == -1 else 1  # how many singular values make up rank one
        if block.degree > top:
            mine = blocks == index
            transforms = np.tensordot(functions[..., mine], block.irrep.matrices, (0, 0))
            squares = np.linalg.svd(transforms, compute_uv=False) ** 2  # [side, neuron, singular value]
            shares[mine] = ratio(squares[..., :top].sum((0, 2)), squares.sum((0, 2)))
    return shares


@instrument(
    Measure("live_neurons", "Live neurons", "How many neurons have over 1% of the mean neuron's energy."),
    Measure(
        "neuron_key_share",
        "Neurons in the occupied blocks",
        "The share of a neuron's energy that lies in the occupied blocks, averaged over the neurons by energy.",
        null="neuron_key_share_null",
        better="higher",
    ),
    Measure(
        "neuron_key_share_null",
        "Neurons in the occupied blocks, null",
        "The share of a random function's energy that lies in the occupied blocks, which is their share of the rank.",
    ),
    Measure(
        "neuron_purity",
        "Neuron purity",
        "The share of a neuron's energy that lies in its own strongest block, averaged over the neurons by energy.",
        null="neuron_purity_null",
        better="higher",
        headline=True,
    ),
    Measure(
        "neuron_purity_null",
        "Neuron purity, null",
        "The purity of the same neurons with the group's elements shuffled.",
    ),
    Measure(
        "neuron_rank_one",
        "Rank one",
        "How nearly a neuron reads a single matrix entry xᵀρ(g)y of its strongest block, as the share of its energy "
        "there that the best such entry holds.",
        null="neuron_rank_one_null",
        better="higher",
    ),
    Measure("neuron_rank_one_null", "Rank one, null", "The same share for random functions in the same blocks."),
    needs=("neurons",),
    columns={
        "neurons": {
            "energy": "The neuron's share of the energy, or 0 if it is not live.",
            "block": "Its strongest block.",
            "key_share": "The share of its energy in the occupied blocks.",
            "purity": "The share of its energy in its strongest block.",
            "purity_null": "Its purity with the elements shuffled.",
            "rank_one": "The share of its energy in that block that one matrix entry holds.",
            "rank_one_null": "The same share for a random function in that block.",
        }
    },
)
def neuron_purity(subject: Subject) -> Readings:
    """Does each neuron keep to one block, and to one matrix entry within it?"""
    functions, weights = operand_functions.on(subject), neuron_energies(subject)
    occupied = occupied_blocks.on(subject)
    energies = spectrum(subject, functions).sum(1)  # [block, neuron]
    shuffled_energies = spectrum(subject, shuffled_functions(subject)).sum(1)
    blocks, totals = energies.argmax(0), energies.sum(0)
    columns = {
        "key_share": ratio(energies[occupied].sum(0), totals),
        "purity": ratio(energies.max(0), totals),
        "purity_null": ratio(shuffled_energies.max(0), totals),
        "rank_one": rank_one_share(subject, functions, blocks),
        "rank_one_null": rank_one_share(subject, rotated_functions(subject), blocks),
    }
    readings = Readings(neurons=rows("neuron", energy=weights, block=blocks, **columns))
    readings.record(
        live_neurons=np.count_nonzero(weights),
        neuron_key_share_null=ranks(subject.group)[occupied].sum() / (subject.group.order - 1),
    )
    for name, column in columns.items():
        if np.isnan(mean := weighted_mean(column, weights)):
            readings.decline("in these neurons' blocks every function has rank one", f"neuron_{name}")
        else:
            readings.values[f"neuron_{name}"] = mean
    return readings
