"""The standard controls: two networks with nothing to find, and some with a known answer."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from algebra.verified import VerifiedGroup, catalogue_group
from model.architectures import Network
from model.planted.circuit import ROUNDING, Circuit, to_transformer
from model.planted.routes import coset_circuit, frequency_blocks, irrep_circuit, power_circuit
from model.settings import Settings
from model.training.loop import network_from_flat, train
from model.training.split import Split, draw_split
from model.weights import initial_weights


class Control(NamedTuple):
    """A network whose right readings are known. The first three members are what `measure` takes."""

    network: Network
    group: VerifiedGroup
    split: Split
    blocks: tuple[int, ...] = ()  # those planted in the embedding


def untrained(group: VerifiedGroup, seed: int = 0) -> Control:
    """The default transformer at its initial weights."""
    weights = initial_weights(Settings(), group.order, seed)
    return Control(network_from_flat(Settings(), group.order, weights), group, draw_split(group, seed))


def shuffled_labels(group: VerifiedGroup, seed: int = 0, epochs: int = 1000) -> Control:
    """A network fitted to the table's entries in a random order."""
    labels = np.random.default_rng([seed, 2]).permutation(group.table.ravel()).reshape(group.table.shape)
    outcome = train(group, Settings(epochs=epochs), seed, labels)
    return Control(outcome.network, group, outcome.split)


def planted(group: VerifiedGroup, circuit: Circuit) -> Control:
    """A circuit as a transformer, with the blocks that its embedding occupies."""
    energies = np.bincount(group.block_of_column, ((group.basis.T @ circuit.embedding) ** 2).sum(1))
    blocks = tuple(np.flatnonzero(energies > ROUNDING * energies.sum()).tolist())
    return Control(to_transformer(circuit), group, draw_split(group, 0), blocks)


def _fourier(order: int, frequencies: Sequence[int]) -> Control:
    group = catalogue_group(order, 1)
    return planted(group, irrep_circuit(group, frequency_blocks(group, frequencies)))


def _irreps(order: int, index: int) -> Control:
    group = catalogue_group(order, index)
    return planted(group, irrep_circuit(group, group.min_faithful_blocks))


def _cosets(order: int, index: int) -> Control:
    group = catalogue_group(order, index)
    return planted(group, coset_circuit(group, [group.subgroups.members[group.subgroups.core_free][-1]]))


def _squaring(shifted: bool) -> Control:
    group = catalogue_group(64, 74)
    shift = int(group.element_orders.argmax()) if shifted else None
    return planted(group, power_circuit(group, group.min_faithful_blocks, 2, shift))


CONTROLS: dict[str, Callable[[], Control]] = {
    "untrained": lambda: untrained(catalogue_group(64, 74)),
    "shuffled labels": lambda: shuffled_labels(catalogue_group(48, 29)),
    "Fourier": partial(_fourier, 47, (3, 10, 17)),
    "real irreps": partial(_irreps, 64, 60),
    "complex irrep": partial(_irreps, 39, 1),
    "quaternionic irrep": partial(_irreps, 32, 50),
    "cosets": partial(_cosets, 60, 5),
    "squaring": partial(_squaring, False),
    "shifted squaring": partial(_squaring, True),
}
