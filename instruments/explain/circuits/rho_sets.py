"""Recognising ρ-set circuits (Wu, Jaburi, Drori and Gross, 2025), and writing down their ideal form.

Let ρ permute some unit vectors, the *points*, and let H fix one of them, x₀. With one more vector v, the *template*
is φ(g) = x₀ᵀρ(g)v, which is constant on the cosets Hg. The circuit has a neuron for each pair of points (p·x₀, q·x₀).
It reads φ(p⁻¹a) − φ(q⁻¹b⁻¹), so it is silent when ab takes the second point to the first. It writes −x₀ᵀρ(p⁻¹cq)x₀,
so that otherwise it votes against every c that does. Networks often use a few vectors v on the same points, each for
some of the pairs. Those count as one circuit here, and its ideal form has every one of them on every pair.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.spectra import Floats, Integers, Mask, block_energies, cell_means, project
from instruments.explain.circuits.cosets import CONSTANT, overlaps, stabilisers, unit
from instruments.explain.evidence.neurons import Neurons

MIRRORED = 0.9  # the cosine at which what a neuron reads of b counts as the mirror image of what it reads of a
VOTE = 0.5  # and that at which what it writes counts as the ideal neuron's
COVERED = 0.25  # a circuit needs neurons for this share of its pairs of points


@dataclass(frozen=True, eq=False)
class RhoSet:
    """One circuit that was found."""

    neurons: Integers
    block: int
    subgroup: Mask  # H
    templates: Floats  # [element, neuron]: its φ, in the block and constant on the cosets Hg, at the neuron's strength
    covered: float  # the share of the pairs of points that have a neuron

    @property
    def points(self) -> int:
        return len(self.subgroup) // int(self.subgroup.sum())

    def ideal_logits(self, group: VerifiedGroup, pairs: Integers) -> Floats:
        """[pair, c]: the sum of the ideal neurons. It is a function of a⁻¹cb⁻¹, so its values at a = b = 1 fix it."""
        points = np.unique(group.cosets(self.subgroup, "left"), return_index=True)[1]
        votes, reads = _votes(group, self.block, self.subgroup), self.templates[group.inverse[points]]
        at_identity = np.zeros(group.order)
        for p, own in zip(points, reads, strict=True):
            firing = np.maximum(own - reads, 0).sum(1)  # [q]
            at_identity += votes[group.table[group.table[group.inverse[p]][:, None], points]] @ firing
        a, b = np.divmod(pairs, group.order)
        return at_identity[group.table[group.table[group.inverse[a]], group.inverse[b][:, None]]]


def _votes(group: VerifiedGroup, block: int, subgroup: Mask) -> Floats:
    """[c]: −x₀ᵀρ(c)x₀, at length 1. It is the block's part of the indicator of H, since H fixes only x₀."""
    return -unit(project(group.blocks[block].basis, subgroup.astype(float)))


def find_rho_sets(group: VerifiedGroup, neurons: Neurons, among: Integers) -> list[RhoSet]:
    """The circuits among some neurons. Each has one block, and one class of subgroups."""
    left, right, writes = (unit(functions[:, among]) for functions in (neurons.left, neurons.right, neurons.writes))
    # In such a neuron, what is read of b is −(what is read of a) at t·b⁻¹, for every t in pHq⁻¹.
    mirrored = -overlaps(group.table[:, group.inverse], left, right)  # [t, neuron]
    energies = block_energies(group, left)
    (fitting,) = np.nonzero((mirrored.max(0) >= MIRRORED) & (energies.max(0) >= CONSTANT))
    fitting = fitting[np.argsort(-neurons.energy[among[fitting]], kind="stable")]
    subgroups = stabilisers(group, left[:, fitting], group.table)

    found = []
    for block, subgroup, places, p in _families(group, energies[:, fitting].argmax(0), subgroups):
        members = fitting[places]
        q = group.table[group.inverse[mirrored[:, members].argmax(0)], p]
        ideal_votes = _votes(group, block, subgroup)[group.table[group.table[group.inverse[p]], q[:, None]]]
        voting = (ideal_votes * writes[:, members].T).sum(1) >= VOTE
        members, p, q = members[voting], p[voting], q[voting]
        if (covered := _covered(group, subgroup, p, q)) >= COVERED:
            aligned = left[group.table[p].T, members]  # φ(g) is what the neuron reads at a = pg
            templates = project(group.blocks[block].basis, cell_means(group.cosets(subgroup, "right"), aligned))
            strengths = np.sqrt(neurons.energy[among[members]])
            found.append(RhoSet(among[members], block, subgroup, templates * strengths, covered))
    return found


def _families(
    group: VerifiedGroup, blocks: Integers, subgroups: Mask
) -> Iterator[tuple[int, Mask, Integers, Integers]]:
    """Sets of neurons with one block and conjugate subgroups: the block, H, the neurons, and for each a p with pHp⁻¹.

    H must fix just one line of the irrep, so that it names a point.
    """
    waiting = np.ones(len(blocks), dtype=bool)
    for first, (block, subgroup) in enumerate(zip(blocks.tolist(), subgroups, strict=True)):
        if not waiting[first]:
            continue
        conjugator = {members.tobytes(): p for p, members in enumerate(subgroup[group.conjugation])}
        (alike,) = np.nonzero(waiting & (blocks == block))
        places = np.array([place for place in alike if subgroups[place].tobytes() in conjugator])
        waiting[places] = False
        if round(group.blocks[block].irrep.character[subgroup].real.mean()) == 1:
            yield block, subgroup, places, np.array([conjugator[subgroups[place].tobytes()] for place in places])


def _covered(group: VerifiedGroup, subgroup: Mask, p: Integers, q: Integers) -> float:
    """The share of the cosets pHq⁻¹ that occur. A pair of points and its negative have the same one."""
    members = np.flatnonzero(subgroup)
    silent = np.sort(group.table[group.table[p[:, None], members], group.inverse[q][:, None]], axis=1)
    every = len(group.conjugates(subgroup)) * group.order // len(members)
    return len(np.unique(silent, axis=0)) / every
