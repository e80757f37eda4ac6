"""Irreps that are induced from a linear character of a subgroup, held exactly."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from algebra.arrays import Complexes, Integers, Mask
from algebra.characters import CharacterTable, linear_characters
from algebra.errors import WorkLimit
from algebra.group import Group, transversal
from algebra.subgroups import Subgroups, find_subgroups

_NEAR = 1e-7  # guides the search only; what it finds is proved exactly


class Monomial(NamedTuple):
    """Column j of ρ(g) has one entry, ζ^phases[g, j], in row targets[g, j]. ζ is exp(2πi/n)."""

    targets: Integers
    phases: Integers

    def __repr__(self) -> str:
        return "<Monomial form: {} matrices of degree {}>".format(*self.targets.shape)


def monomial_irreps(characters: CharacterTable) -> dict[int, Monomial]:
    """By irrep, all that are monomial. Only a work limit above order 256 can hide one."""
    group, degrees = characters.group, characters.degrees
    turns = np.angle(characters.ring.to_complex(characters.values)) / (2 * np.pi)
    exponents = (np.rint(turns * group.order) % group.order).astype(np.int16)
    phases = exponents[characters.entries[degrees == 1]][:, group.class_of, None]
    found = {irrep: Monomial(np.zeros_like(row), row) for irrep, row in enumerate(phases)}
    lattices: dict[bytes, Mask] = {}
    for irrep in range(len(found), len(degrees)):
        if irrep not in found:
            for members in _candidates(group, characters.numbers[irrep, group.class_of], lattices):
                found = _induced(characters, members) | found
                if irrep in found:
                    break
    return found


def _candidates(group: Group, character: Complexes, lattices: dict[bytes, Mask]) -> Iterator[Mask]:
    """Subgroups that may induce the character: Clifford's, or else all that have the right index."""
    if (members := _clifford_subgroup(group, character)) is not None:
        yield members
        return
    degree = round(character[group.identity].real)
    scalars = np.abs(character) > degree - _NEAR  # any such subgroup contains these
    if scalars.tobytes() not in lattices:
        quotient, image = group.quotient(scalars)
        lattices[scalars.tobytes()] = np.zeros((0, group.order), dtype=bool)
        with suppress(WorkLimit):
            subgroups: Subgroups = find_subgroups(quotient)
            lattices[scalars.tobytes()] = subgroups.members[subgroups.orders**2 >= quotient.order][:, image]
    lattice = lattices[scalars.tobytes()]
    yield from lattice[lattice.sum(1) * degree == group.order]


def _clifford_subgroup(group: Group, character: Complexes) -> Mask | None:
    """Descend through inertia groups. This always reaches degree 1 in a supersolvable group.

    A class that acts by commuting matrices, not all scalar, splits the space into joint eigenspaces, which
    the group permutes. So the representation is induced from the stabiliser of one of them.
    """
    listed = group.elements
    while (degree := character[group.identity].real) > 1.5:
        trivial = np.abs(character - degree) < _NEAR
        moving = listed[np.abs(character[listed]) < degree - _NEAR]
        conjugates = group.conjugation[listed[:, None], moving]
        commuting = trivial[group.commutators[moving, conjugates]].all(0)
        if not commuting.any():
            return None
        # The largest such class gives the largest step.
        choice = np.where(commuting, (conjugates == moving).sum(0), group.order + 1).argmin()
        (orbit,) = group.mask(conjugates[:, choice]).nonzero()
        for element in orbit.tolist():
            if abs(character[element]) < character[group.identity].real - _NEAR:
                character = _on_an_eigenspace(group, character, element)
        eigenvalues = character[group.conjugation[listed[:, None], orbit]]
        listed = listed[(np.abs(eigenvalues - character[orbit]) < _NEAR).all(1)]
    return group.mask(listed)


def _on_an_eigenspace(group: Group, trace: Complexes, element: int) -> Complexes:
    """From g ↦ tr(P ρ(g)) to the same with P cut down to one eigenspace of ρ(element)."""
    order = group.element_orders[element]
    powers = group.powers(element, order)
    turn = np.fft.fft(trace[powers]).real.argmax()
    return np.exp(-2j * np.pi * turn * np.arange(order) / order) @ trace[group.table[powers]] / order


def _induced(characters: CharacterTable, members: Mask) -> dict[int, Monomial]:
    """Every irrep that some linear character of the subgroup induces."""
    group = characters.group
    listed, exponents = linear_characters(group, members)
    (irreps,) = np.nonzero(characters.degrees * len(listed) == group.order)
    restricted = characters.numbers[irreps[:, None], group.class_of[listed]]
    contains = (restricted @ characters.ring.complex_roots[-exponents].T).real > len(listed) / 2

    coset_of = group.cosets(members)
    chosen = transversal(coset_of)
    moved = group.table[:, chosen]  # g t_j = t_i h
    targets = coset_of[moved].astype(np.int16)
    place = np.empty(group.order, dtype=np.intp)
    place[listed] = np.arange(len(listed))
    remainders = place[group.table[group.inverse[chosen[targets]], moved]]
    return {
        irrep: Monomial(targets, exponents[row.argmax()].astype(np.int16)[remainders])
        for irrep, row in zip(irreps.tolist(), contains, strict=True)
        if row.any()
    }
