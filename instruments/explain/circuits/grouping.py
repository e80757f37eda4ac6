"""Which cosets do a stage's neurons read and write, and do they make up ρ-set circuits?"""

from collections import defaultdict

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, Row, row
from instruments.core.spectra import Floats, Integers, Mask
from instruments.core.subject import Subject
from instruments.explain.circuits.cosets import stabilisers, unit
from instruments.explain.circuits.rho_sets import RhoSet, find_rho_sets
from instruments.explain.evidence.assignment import assignment
from instruments.explain.evidence.neurons import Neurons, read_neurons
from instruments.explain.extraction.logits import SCORED_PAIRS
from instruments.explain.extraction.search import found_program
from instruments.explain.program import credit

LISTED = 0.1  # of its stage's energy: what a group of neurons needs to get a row, unless it is a ρ-set circuit
MOST_NEURONS = 4096  # the strongest, of a stage that has more
_SWAPS = ("rho_set_ideal_accuracy", "rho_set_removed_accuracy", "rho_set_alone_accuracy", "rho_set_ideal_r2")


@instrument(
    Measure(
        "rho_set_share",
        "Neurons in ρ-set circuits",
        "The share of the neurons' energy that is in ρ-set circuits of blocks of degree above 1.",
        null=0.0,
        better="higher",
        question="Share of ρ-set circuits",
    ),
    Measure(
        "rho_set_ideal_accuracy",
        "Accuracy with ideal circuits",
        "The accuracy when the neurons of those circuits are replaced by the ideal circuits, each with one gain.",
        null="rho_set_removed_accuracy",
        better="higher",
    ),
    Measure(
        "rho_set_removed_accuracy", "Accuracy without them", "The accuracy with those neurons held at their means."
    ),
    Measure(
        "rho_set_alone_accuracy",
        "Accuracy of ideal circuits alone",
        "The accuracy of all the ideal circuits, those of linear blocks too, with nothing else of the network.",
    ),
    Measure(
        "rho_set_ideal_r2", "Ideal circuits' R²", "The share of what those neurons add that the ideal ones explain."
    ),
    needs=("neurons", "patching"),
    columns={
        "circuits": {
            "stage": "The stage that its neurons write to.",
            "kind": "`rho-set`, or `cosets` for other neurons that read and write cosets of like subgroups.",
            "neurons": "How many it has.",
            "energy": "Their share of what all neurons add to the logits.",
            "reads_a": "Generators of the subgroup on whose cosets its strongest neuron's function of a is constant.",
            "reads_b": "The same for b.",
            "writes": "The same for what that neuron writes.",
            "orders": "The orders of those three subgroups. The other neurons' are conjugate to them.",
            "block": "A ρ-set circuit's block.",
            "points": "The number of vectors that ρ permutes in it: the index of its subgroup.",
            "covered": "The share of its pairs of points that have a neuron.",
        }
    },
)
def neuron_circuits(subject: Subject) -> Readings:
    """Group each stage's neurons by their cosets, and put ideal circuits in the place of the ρ-set circuits."""
    group, program, neurons = subject.group, found_program(subject), read_neurons.on(subject)
    assigned = assignment.on(subject)
    table, circuits = [], []
    for place in range(len(program.stages)):
        own = assigned.of_stage(place)
        own = np.sort(own[np.argsort(-neurons.energy[own], kind="stable")[:MOST_NEURONS]])
        if not len(own):
            continue
        found = find_rho_sets(group, neurons, own)
        circuits += found
        subgroups = _subgroups(group, neurons, own)
        for circuit in found:
            cells = _row(group, neurons, place, "rho-set", circuit.neurons, subgroups)
            table.append(cells | row(block=circuit.block, points=circuit.points, covered=circuit.covered))
            own = np.setdiff1d(own, circuit.neurons)
        least = LISTED * neurons.energy[assigned.of_stage(place)].sum()
        alike = [members for members in _alike(group, own, subgroups) if neurons.energy[members].sum() >= least]
        table += [_row(group, neurons, place, "cosets", members, subgroups) for members in alike]

    table.sort(key=lambda cells: (cells["stage"], -cells["energy"]))
    late = [group.blocks[circuit.block].degree > 1 for circuit in circuits]
    share = sum(
        neurons.energy[circuit.neurons].sum() for circuit, is_late in zip(circuits, late, strict=True) if is_late
    )
    readings = Readings(circuits=table).record(rho_set_share=share)
    if not any(late):
        return readings.decline("no ρ-set circuit was found in a block of degree above 1", *_SWAPS)
    return readings.record(**dict(zip(_SWAPS, _swap(subject, circuits, late), strict=True)))


def _subgroups(group: VerifiedGroup, neurons: Neurons, among: Integers) -> dict[int, list[Mask]]:
    """By neuron: the subgroups of what it reads of a, reads of b, and writes, each on the side where it is larger."""
    by_axis = []
    for functions in (neurons.left, neurons.right, neurons.writes):
        one, other = (stabilisers(group, unit(functions[:, among]), moves) for moves in (group.table, group.table.T))
        by_axis.append(np.where((one.sum(1) >= other.sum(1))[:, None], one, other))
    return {int(neuron): [masks[place] for masks in by_axis] for place, neuron in enumerate(among)}


def _alike(group: VerifiedGroup, among: Integers, subgroups: dict[int, list[Mask]]) -> list[Integers]:
    """Neurons whose three subgroups are conjugate, and not all trivial."""
    class_of: dict[bytes, int] = {}
    groups = defaultdict(list)
    for neuron in among:
        for members in subgroups[neuron]:
            if members.tobytes() not in class_of:
                class_of |= dict.fromkeys((other.tobytes() for other in group.conjugates(members)), len(class_of))
        if any(members.sum() > 1 for members in subgroups[neuron]):
            groups[tuple(class_of[members.tobytes()] for members in subgroups[neuron])].append(neuron)
    return [np.array(members) for members in groups.values()]


def _row(
    group: VerifiedGroup, neurons: Neurons, place: int, kind: str, members: Integers, subgroups: dict[int, list[Mask]]
) -> Row:
    of_strongest = subgroups[members[neurons.energy[members].argmax()]]
    reads_a, reads_b, writes = map(group.subgroup_generators, of_strongest)
    return row(
        stage=place + 1,
        kind=kind,
        neurons=len(members),
        energy=neurons.energy[members].sum(),
        reads_a=reads_a,
        reads_b=reads_b,
        writes=writes,
        orders=[int(subgroup.sum()) for subgroup in of_strongest],
    )


def _swap(subject: Subject, circuits: list[RhoSet], late: list[bool]) -> tuple[float, ...]:
    """The measures of `_SWAPS`. Each gain is fitted to what the circuit's own neurons add to the logits."""
    pairs = subject.scored[:SCORED_PAIRS]
    logits_without = subject.passes.patcher(pairs)
    intact = logits_without(np.array([], dtype=int)).astype(float)
    taken, put, alone = np.zeros((3, *intact.shape))
    for circuit, is_late in zip(circuits, late, strict=True):
        added, ideal = intact - logits_without(circuit.neurons), circuit.ideal_logits(subject.group, pairs)
        added -= added.mean(1, keepdims=True)
        ideal *= (added * ideal).sum() / ((ideal**2).sum() or 1)
        alone += ideal
        if is_late:
            taken += added
            put += ideal

    def accuracy(logits: Floats) -> float:
        return float(credit(logits.round(4), subject.products[pairs]).mean())

    r2 = 1 - ((taken - put) ** 2).sum() / (taken**2).sum()
    return accuracy(intact - taken + put), accuracy(intact - taken), accuracy(alone), r2
