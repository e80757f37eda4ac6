"""The coset account (Stander et al. 2024): is each neuron constant on the cosets of some subgroup?"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from algebra.verified import VerifiedGroup, WorkLimit
from instruments.core.controls import cannot_multiply
from instruments.core.readings import Readings, row, rows
from instruments.core.spectra import Floats, Integers, ratio
from instruments.core.subject import Subject, instrument
from instruments.neurons.operands import (
    neuron_energies,
    operand_functions,
    rotated_functions,
    shuffled_functions,
    turned_functions,
    weighted_mean,
)
from instruments.neurons.purity import why_no_neurons
from model.protocol import neuron_patcher

MAX_CELLS = 2**23  # cosets × order; past this, the smallest subgroups are left out
TIE = 0.02  # the largest subgroup within this of the best concentration is the neuron's own
CONCENTRATED = 0.9
ABLATED_CLASSES, ABLATION_DRAWS, ABLATION_PAIRS = 6, 4, 1024

# Each measure, and the functions that it is taken on.
_CONCENTRATIONS = {
    "coset_concentration": operand_functions,
    "coset_concentration_shuffled": shuffled_functions,
    "coset_concentration_same_block": rotated_functions,
    "coset_concentration_same_rank": turned_functions,
}
_ABLATIONS = ("coset_ablation_accuracy", "coset_ablation_accuracy_random")


class Partition(NamedTuple):
    subgroup_class: int  # a row of `group.subgroups`
    order: int  # of the subgroup
    side: str
    coset_of: Integers


def partitions(group: VerifiedGroup) -> tuple[list[Partition], bool]:
    """Left and right cosets of every proper non-trivial subgroup, largest first; and whether that is all."""
    found: list[Partition] = []
    cells, subgroups = 0, group.subgroups
    for number in range(len(subgroups) - 2, 0, -1):
        order, normal = int(subgroups.orders[number]), subgroups.sizes[number] == 1
        cells += (2 - normal) * subgroups.sizes[number] * group.order**2 // order
        if cells > MAX_CELLS:
            return found, False
        for members in subgroups.members[[number]] if normal else group.conjugates(subgroups.members[number]):
            found.append(Partition(number, order, "both" if normal else "left", group.cosets(members, "left")))
            if not normal:
                found.append(Partition(number, order, "right", group.cosets(members, "right")))
    return found, True


def concentrations(parts: list[Partition], functions: Floats) -> NDArray[np.float32]:
    """[partition, ...]: the share of each centred function's variance that coset means explain, beyond chance.

    It is 1 for a function of the coset, and 0 on average for noise, whatever the index.
    """
    n, flat = len(functions), functions.reshape(len(functions), -1).astype(np.float32)
    totals = (flat.astype(float) ** 2).sum(0)
    found = np.empty((len(parts), flat.shape[1]), dtype=np.float32)
    for shares, part in zip(found, parts, strict=True):
        index = n // part.order
        sums = (part.coset_of == np.arange(index)[:, None]).astype(np.float32) @ flat
        chance = (index - 1) / (n - 1)
        shares[:] = (np.einsum("cf,cf->f", sums, sums) / (part.order * np.where(totals, totals, 1)) - chance) / (
            1 - chance
        )
    return found.reshape(-1, *functions.shape[1:])


@instrument
def coset_concentration(subject: Subject) -> Readings:
    """Each neuron's concentration on the cosets of its best subgroup, for each operand, beside three nulls.

    The nulls choose their best subgroup too, among those at least as large as the neuron's.
    """
    try:
        parts, complete = partitions(subject.group)
    except WorkLimit as error:
        return Readings().decline(str(error), *_CONCENTRATIONS)
    if reason := why_no_neurons(subject) or (None if parts else "the group has no proper non-trivial subgroup"):
        return Readings().decline(reason, *_CONCENTRATIONS)
    functions, orders = operand_functions.on(subject), np.array([part.order for part in parts])
    own = concentrations(parts, functions)  # [partition, side, neuron]
    near = own >= own.max(0) - TIE
    large_enough = orders[:, None, None] >= orders[near.argmax(0)]
    best = np.where(large_enough, own, -np.inf).argmax(0)
    energies = (functions**2).sum(0)
    columns = {}
    for name, source in _CONCENTRATIONS.items():
        scores = own if source is operand_functions else concentrations(parts, source.on(subject))
        columns[name] = ratio((np.where(large_enough, scores, -np.inf).max(0) * energies).sum(0), energies.sum(0))

    stronger = [parts[number] for number in np.choose(energies.argmax(0), best)]
    table = rows(
        "neuron",
        subgroup_class=[part.subgroup_class for part in stronger],
        subgroup_order=[part.order for part in stronger],
        left_operand_cosets=[parts[number].side for number in best[0]],
        right_operand_cosets=[parts[number].side for number in best[1]],
        **columns,
    )
    means = {name: weighted_mean(column, neuron_energies(subject)) for name, column in columns.items()}
    return Readings(neurons=table).record(**means, coset_subgroups_complete=complete)


@instrument
def subgroup_ablation(subject: Subject) -> Readings:
    """Accuracy when the neurons of one class of subgroups are held at their means, and when as many others are."""
    found, patch = coset_concentration.on(subject), neuron_patcher(subject.network)
    if not found.neurons:
        return Readings().decline(found.undefined["coset_concentration"], *_ABLATIONS)
    if patch is None or subject.widths["post"] != subject.widths["pre"]:
        return Readings().decline("the model's neurons cannot be patched", *_ABLATIONS)
    if reason := cannot_multiply(subject):
        return Readings().decline(reason, *_ABLATIONS)
    weights = neuron_energies(subject)
    fits = [cells.get("coset_concentration", 0) >= CONCENTRATED for cells in found.neurons] & (weights > 0)
    if not fits.any():
        return Readings().decline("no neuron is concentrated on cosets", *_ABLATIONS)

    pairs, rng = torch.from_numpy(subject.scored[:ABLATION_PAIRS]), subject.rng("subgroup ablation")
    post, labels = subject.network.run(pairs).post.detach(), subject.products[pairs.numpy()]

    def accuracy(neurons: Integers) -> float:
        held = post.clone()
        held[:, neurons] = post[:, neurons].mean(0)
        return float((patch(held, pairs).argmax(-1).numpy() == labels).mean())

    classes = np.array([cells["subgroup_class"] for cells in found.neurons])
    shares, subgroups, table = np.bincount(classes[fits], weights[fits]), subject.group.subgroups, []
    for number in np.argsort(-shares, kind="stable")[: min(ABLATED_CLASSES, np.count_nonzero(shares))]:
        (neurons,) = np.nonzero(fits & (classes == number))
        draws = (rng.choice(np.flatnonzero(weights), len(neurons), replace=False) for _ in range(ABLATION_DRAWS))
        table.append(
            row(
                subgroup_class=number,
                order=subgroups.orders[number],
                normal=subgroups.sizes[number] == 1,
                neurons=len(neurons),
                energy=shares[number],
                accuracy=accuracy(neurons),
                accuracy_random=np.mean([accuracy(draw) for draw in draws]),
            )
        )
    headline = table[0]["accuracy"], table[0]["accuracy_random"]
    return Readings(subgroups=table).record(**dict(zip(_ABLATIONS, headline, strict=True)))
