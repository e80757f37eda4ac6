"""Each neuron as a function of one operand: what the neuron-by-neuron accounts are about."""

import numpy as np

from instruments.core.instrument import Undefined, shared
from instruments.core.spectra import ENERGY_FLOOR, Floats, block_energies
from instruments.core.subject import Subject
from instruments.core.sums import operand_means

LIVE_ENERGY = 0.01  # of the mean neuron's; weight decay leaves the others as noise
TURNS = 7  # random frames, shared out among the neurons


@shared
def operand_functions(subject: Subject) -> Floats:
    """[element, side, neuron]: the centred mean of the pre-activation over the other operand."""
    functions = operand_means(subject)
    centred = functions - functions.mean(0)
    if (centred**2).sum() <= ENERGY_FLOOR * (functions**2).sum():
        raise Undefined("no neuron depends on either operand alone")
    return centred


def neuron_energies(subject: Subject) -> Floats:
    """[neuron]: its share of the energy, or zero if it is not live."""
    energies = (operand_functions.on(subject) ** 2).sum((0, 1))
    energies[energies <= LIVE_ENERGY * energies.mean()] = 0
    return energies / energies.sum()


def spectrum(subject: Subject, functions: Floats) -> Floats:
    """[element, side, neuron] to the energies [block, side, neuron]."""
    return block_energies(subject.group, functions.reshape(len(functions), -1)).reshape(-1, *functions.shape[1:])


def shuffled_functions(subject: Subject) -> Floats:
    """The null of no structure: each neuron's values, on elements shuffled anew for each."""
    return subject.rng("shuffled functions").permuted(operand_functions.on(subject), axis=0)


def rotated_functions(subject: Subject) -> Floats:
    """The null of the blocks alone: random functions with each neuron's own energy in every block."""
    group, functions = subject.group, operand_functions.on(subject)
    noise = subject.rng("rotated functions").standard_normal(functions.shape)
    scales = np.sqrt(spectrum(subject, functions) / spectrum(subject, noise))
    coefficients = np.tensordot(group.basis.T, noise, 1) * scales[group.block_of_column]
    return np.tensordot(group.basis, coefficients, 1)


def turned_functions(subject: Subject) -> Floats:
    """The null of the irrep account: each Fourier matrix F becomes U F V, so it keeps its rank but not its frame.

    The orthogonal factor of a random convolution is a convolution, and acts on each block as a random unitary.
    """
    from scipy.linalg import polar

    group, rng = subject.group, subject.rng("turned functions")
    turned = operand_functions.on(subject).copy()
    for draw in range(TURNS):
        for quotients in (group.table[:, group.inverse], group.table[group.inverse]):  # x y⁻¹, then x⁻¹ y
            orthogonal, _ = polar(rng.standard_normal(group.order)[quotients])
            turned[..., draw::TURNS] = np.tensordot(orthogonal, turned[..., draw::TURNS], 1)
    return turned


def weighted_mean(values: Floats, weights: Floats) -> float:
    """Over the neurons where the value is defined; NaN if there are none."""
    weights = np.where(np.isnan(values), 0, weights)
    return float(np.nansum(values * weights) / weights.sum()) if weights.any() else np.nan
