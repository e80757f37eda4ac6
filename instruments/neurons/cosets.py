"""The coset account (Stander et al. 2024): is each neuron constant on the cosets of some subgroup?"""

from typing import NamedTuple

import numpy as np

from algebra.verified import VerifiedGroup, WorkLimit
from instruments.core.instrument import Undefined, instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, rows
from instruments.core.spectra import Floats, Integers, ratio
from instruments.core.subject import Singles, Subject
from instruments.neurons.operands import (
    neuron_energies,
    operand_functions,
    rotated_functions,
    shuffled_functions,
    turned_functions,
    weighted_mean,
)

MAX_CELLS = 2**23  # cosets × order; past this, the smallest subgroups are left out
TIE = 0.02  # the largest subgroup within this of the best concentration is the neuron's own
CONCENTRATED = 0.9  # an account fits a neuron if it explains this much of it

# Each null, and the functions that it is taken on.
_NULLS = {
    "coset_concentration_shuffled": shuffled_functions,
    "coset_concentration_same_block": rotated_functions,
    "coset_concentration_same_rank": turned_functions,
}


class Partition(NamedTuple):
    subgroup_class: int  # a row of `group.subgroups`
    order: int  # of the subgroup
    side: str
    coset_of: Integers


def partitions(group: VerifiedGroup) -> tuple[list[Partition], bool]:
    """Left and right cosets of every proper non-trivial subgroup, largest first; and whether that is all."""
    found: list[Partition] = []
    cells, subgroups = 0, group.subgroups
    for number in reversed(range(1, len(subgroups) - 1)):
        order, members = int(subgroups.orders[number]), subgroups.members[number]
        is_normal = subgroups.sizes[number] == 1
        count = 1 if is_normal else 2 * subgroups.sizes[number]
        cells += count * group.order**2 // order
        if cells > MAX_CELLS:
            return found, False
        if is_normal:
            found.append(Partition(number, order, "both", group.cosets(members, "left")))
            continue
        for conjugate in group.conjugates(members):
            found.append(Partition(number, order, "left", group.cosets(conjugate, "left")))
            found.append(Partition(number, order, "right", group.cosets(conjugate, "right")))
    return found, True


def concentrations(parts: list[Partition], functions: Floats) -> Singles:
    """[partition, ...]: the share of each centred function's variance that coset means explain, beyond chance.

    It is 1 for a function of the coset, and 0 on average for noise, whatever the index.
    """
    n, flat = len(functions), functions.reshape(len(functions), -1).astype(np.float32)
    totals = (flat.astype(float) ** 2).sum(0)
    totals[totals == 0] = 1
    found = np.empty((len(parts), flat.shape[1]), dtype=np.float32)
    for number, part in enumerate(parts):
        cosets = n // part.order
        sums = (part.coset_of == np.arange(cosets)[:, None]).astype(np.float32) @ flat
        explained = np.einsum("cf,cf->f", sums, sums) / (part.order * totals)
        chance = (cosets - 1) / (n - 1)
        found[number] = (explained - chance) / (1 - chance)
    return found.reshape(-1, *functions.shape[1:])


@instrument(
    Measure(
        "coset_concentration",
        "Coset concentration",
        "The share of a neuron's variance, beyond chance, that is explained by which coset of its best subgroup the "
        "operand lies in, averaged over the neurons by energy.",
        null="coset_concentration_same_rank",
        better="higher",
        headline=True,
    ),
    Measure(
        "coset_concentration_shuffled",
        "Coset concentration, shuffled",
        "The coset concentration of the same neurons with the group's elements shuffled.",
    ),
    Measure(
        "coset_concentration_same_block",
        "Coset concentration, same block",
        "The coset concentration of random functions that have each neuron's energy in every block.",
    ),
    Measure(
        "coset_concentration_same_rank",
        "Coset concentration, same rank",
        "The coset concentration of neurons that read as many matrix entries of the same irreps, but in a random "
        "basis, so that they favour no subgroup.",
    ),
    Measure(
        "coset_subgroups_complete",
        "All subgroups tried",
        "This is 1 if the cosets of every subgroup were tried, and 0 if the smallest subgroups were left out.",
    ),
    needs=("neurons",),
    columns={
        "neurons": {
            "subgroup_class": "The conjugacy class of the best subgroup, for the neuron's stronger operand.",
            "subgroup_order": "That subgroup's order.",
            "left_operand_cosets": "Whether the left operand is read by left cosets, right cosets or both.",
            "right_operand_cosets": "Whether the right operand is read by left cosets, right cosets or both.",
            "coset_concentration": "The neuron's concentration on those cosets.",
            "coset_concentration_shuffled": "Its concentration with the elements shuffled.",
            "coset_concentration_same_block": "That of a random function with its energy in every block.",
            "coset_concentration_same_rank": "Its concentration with the irreps in a random basis.",
        }
    },
)
def coset_concentration(subject: Subject) -> Readings:
    """Does each neuron care only about which coset of some subgroup an operand lies in?

    The three nulls choose their best subgroup too, among those at least as large as the neuron's.
    """
    functions = operand_functions.on(subject)
    try:
        parts, complete = partitions(subject.group)
    except WorkLimit as error:
        raise Undefined(str(error)) from error
    if not parts:
        raise Undefined("the group has no proper non-trivial subgroup")

    own = concentrations(parts, functions)  # [partition, side, neuron]
    orders = np.array([part.order for part in parts])
    first_near_best = (own >= own.max(0) - TIE).argmax(0)  # the largest subgroups come first
    large_enough = orders[:, None, None] >= orders[first_near_best]
    energies = (functions**2).sum(0)  # [side, neuron]

    def best_score(scores: Singles) -> Floats:
        """[neuron]: the best among the large enough subgroups, with the two operands weighted by their energy."""
        best_by_side = np.where(large_enough, scores, -np.inf).max(0)
        return ratio((best_by_side * energies).sum(0), energies.sum(0))

    columns = {"coset_concentration": best_score(own)}
    for name, null in _NULLS.items():
        columns[name] = best_score(concentrations(parts, null(subject)))

    best_left, best_right = np.where(large_enough, own, -np.inf).argmax(0)
    stronger = [parts[number] for number in np.where(energies[0] >= energies[1], best_left, best_right)]
    table = rows(
        "neuron",
        subgroup_class=[part.subgroup_class for part in stronger],
        subgroup_order=[part.order for part in stronger],
        left_operand_cosets=[parts[number].side for number in best_left],
        right_operand_cosets=[parts[number].side for number in best_right],
        **columns,
    )
    means = {name: weighted_mean(column, neuron_energies(subject)) for name, column in columns.items()}
    return Readings(neurons=table).record(**means, coset_subgroups_complete=complete)
