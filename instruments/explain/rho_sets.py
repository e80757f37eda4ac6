"""Recognising ρ-set circuits (Wu, Jaburi, Drori and Gross, 2025), and writing down their ideal form.

Let ρ permute some unit vectors, the *points*, and let H fix one of them, x₀. With one more vector v, the *template*
is φ(g) = x₀ᵀρ(g)v, which is constant on the cosets Hg. The circuit has a neuron for each pair of points (p·x₀, q·x₀).
It reads φ(p⁻¹a) − φ(q⁻¹b⁻¹), so it is silent when ab takes the second point to the first. It writes −x₀ᵀρ(p⁻¹cq)x₀,
so that otherwise it votes against every c that does.
"""

from dataclasses import dataclass

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.spectra import Floats, Integers, Mask, block_energies, cell_means, project
from instruments.explain.cosets import CONSTANT, overlaps, stabilisers, unit
from instruments.explain.neurons import Neurons

MATCH = 0.95  # the cosine at which a neuron's function counts as a translate of another
VOTE = 0.5  # and that at which what it writes counts as the ideal neuron's
COVERED = 0.5  # a circuit needs neurons for this share of its pairs of points


@dataclass(frozen=True, eq=False)
class RhoSet:
    """One circuit that was found."""

    neurons: Integers
    block: int
    subgroup: Mask  # H
    template: Floats  # [element]: φ, in the block
    covered: float  # the share of the pairs of points that have a neuron

    @property
    def points(self) -> int:
        return len(self.subgroup) // int(self.subgroup.sum())

    def ideal_logits(self, group: VerifiedGroup, pairs: Integers) -> Floats:
        """[pair, c]: the sum of the ideal neurons, one for every pair of points. It is a function of a⁻¹cb⁻¹."""
        points = np.unique(group.cosets(self.subgroup, "left"), return_index=True)[1]
        reads, votes = self.template[group.inverse[points]], _votes(group, self.template)
        firing = np.maximum(reads[:, None] - reads, 0)  # [p, q], at a = b = 1
        by_point = zip(group.inverse[points], firing, strict=True)
        at_identity = sum(votes[group.table[group.table[p][:, None], points]] @ fired for p, fired in by_point)
        a, b = np.divmod(pairs, group.order)
        return np.asarray(at_identity)[group.table[group.table[group.inverse[a]], group.inverse[b][:, None]]]


def _votes(group: VerifiedGroup, template: Floats) -> Floats:
    """[c]: −x₀ᵀρ(c)x₀ up to a factor, which is the template's overlap with its own translates."""
    return -(template[group.table] @ template)


def find_rho_sets(group: VerifiedGroup, neurons: Neurons, among: Integers) -> list[RhoSet]:
    """Take the strongest neuron that is left as a template, and gather those that read its translates."""
    left, right, writes = (unit(functions[:, among]) for functions in (neurons.left, neurons.right, neurons.writes))
    # In such a neuron, what is read of b is −(what is read of a) at t·b⁻¹, for every t in pHq⁻¹.
    mirrored = -overlaps(group.table[:, group.inverse], left, right)  # [t, neuron]
    waiting, found = mirrored.max(0) >= MATCH, []
    while waiting.any():
        first = int(np.where(waiting, neurons.energy[among], -1).argmax())
        (subgroup,) = stabilisers(group, left[:, [first]], group.table)
        matches = left[group.table[group.inverse], first] @ left  # [p, neuron]: its overlap with φ(p⁻¹a)
        matches[:, ~waiting] = 0
        # A neuron that reads the negative of a translate is the same neuron bent the other way.
        fits = np.abs(matches) >= np.maximum(MATCH, np.abs(matches).max(0) - (1 - MATCH) / 2)
        (members,) = np.nonzero(fits.any(0))
        waiting[members] = False

        p = np.abs(matches[:, members]).argmax(0)
        aligned = left[group.table[p], members[:, None]] * np.sign(matches[p, members])[:, None]
        template = cell_means(group.cosets(subgroup, "right"), neurons.energy[among[members]] @ aligned)
        energies = block_energies(group, template)
        block = int(energies.argmax())
        template = unit(project(group.blocks[block].basis, template))
        inverse_t = group.inverse[mirrored[:, members].argmax(0)]
        ideal_votes = _votes(group, template)[
            group.table[group.table[group.inverse[p]], group.table[inverse_t, p, None]]
        ]
        votes_so = (unit(ideal_votes.T) * writes[:, members]).sum(0) >= VOTE

        point_of = group.cosets(subgroup, "left")
        p, place = np.nonzero(fits[:, members] & votes_so)
        cells = set(zip(point_of[p], point_of[group.table[inverse_t[place], p]], strict=True))
        covered = len(cells) / (point_of.max() + 1) ** 2
        if covered >= COVERED and energies[block] >= CONSTANT * energies.sum():
            found.append(RhoSet(among[members[votes_so]], block, subgroup, template, covered))
    return found
