"""The exact character table.

Linear characters are built exactly. The others are the eigenvectors of a random element of the class
algebra, found in floating point and then made exact. Nothing rests on that step: `algebra.laws.characters`
proves the result in integers.
"""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from algebra.arrays import Complexes, Integers, Mask, positions, row_keys
from algebra.cyclotomic import Cyclotomics, cyclotomics
from algebra.group import Group


@dataclass(frozen=True, eq=False, repr=False)
class CharacterTable:
    """A group's irreducible characters, exactly, as `group.characters` gives them.

    Irreps are sorted by degree and then by their values, with the trivial one first. `numbers` is the table in
    floating point, and `group.sympy_character_table()` is the exact one in SymPy.

    >>> load_group("S3").characters.numbers.real.astype(int).tolist()
    [[1, 1, 1], [1, -1, 1], [2, 0, -1]]
    """

    group: Group
    values: Integers  # [value, coefficient]: each distinct value once
    entries: Integers  # [irrep, class]: positions in `values`

    def __repr__(self) -> str:
        degrees = ", ".join(f"{count} of degree {degree}" for degree, count in Counter(self.degrees.tolist()).items())
        return f"<CharacterTable with {len(self.entries)} irreps: {degrees}>"

    @property
    def ring(self) -> Cyclotomics:
        return cyclotomics(self.group.order)

    @cached_property
    def degrees(self) -> Integers:
        """[irrep]: the size of its matrices."""
        return self.values[self.entries[:, 0], 0].astype(np.intp)

    @cached_property
    def names(self) -> list[str]:
        """[irrep]: 1a, 1b, ..., 2a, ..."""
        return irrep_names(self.degrees.tolist())

    @cached_property
    def numbers(self) -> Complexes:
        """[irrep, class], in floating point."""
        return self.ring.to_complex(self.values)[self.entries]

    @cached_property
    def residues(self) -> Integers:
        """[irrep, class], modulo the ring's prime."""
        return self.ring.to_residues(self.values)[self.entries]

    @cached_property
    def terms(self) -> list[list[tuple[int, int]]]:
        """Each value as pairs (j, c), for the sum of c ζ^j. A single root of unity is written as one term."""
        roots = positions(row_keys(self.ring.roots), row_keys(self.values)).tolist()
        return [
            [(root, 1)] if root >= 0 and value[1:].any() else [(j, int(value[j])) for j in value.nonzero()[0].tolist()]
            for root, value in zip(roots, self.values, strict=True)
        ]

    def means(self, weights: Integers) -> Integers:
        """[row, irrep]: each character's mean under weights [row, class], where that mean is an integer.

        An integer is its own constant coefficient, so only those need adding up.
        """
        constants = self.values[:, 0].astype(float)[self.entries]
        return (weights @ constants.T).astype(np.intp) // weights.sum(1, keepdims=True)

    @cached_property
    def indicators(self) -> Integers:
        """Frobenius-Schur: the mean of χ(g²)."""
        squares = np.bincount(self.group.class_of[self.group.power(2)], minlength=len(self.entries))
        return self.means(squares[None])[0]

    @cached_property
    def conjugate(self) -> Integers:
        """[irrep]: its complex conjugate."""
        return positions(row_keys(self.entries), row_keys(self.entries[:, self.group.power_map(-1)]))

    @cached_property
    def kernels(self) -> Mask:
        """[irrep, class]: does the irrep send this class to the identity matrix?"""
        return self.entries == self.entries[:, :1]


def irrep_names(degrees: list[int]) -> list[str]:
    """1a, 1b, ..., 2a, ...: each of some sorted numbers, and its place among its equals."""
    return [f"{degree}{_letters(place - bisect_left(degrees, degree))}" for place, degree in enumerate(degrees)]


def _letters(place: int) -> str:
    """a, b, ..., z, aa, ab, ..."""
    return (_letters(place // 26 - 1) if place >= 26 else "") + chr(ord("a") + place % 26)


def linear_characters(group: Group, members: Mask) -> tuple[Integers, Integers]:
    """A subgroup's elements, and [character, those elements]: the power of ζ that each takes.

    They start as the trivial character of the derived subgroup, and extend by one element at a time.
    """
    n = group.order
    listed: Integers = np.flatnonzero(group.derived(members))
    exponents = np.zeros((1, len(listed)), dtype=np.int32)
    while (outside := members & ~group.mask(listed)).any():
        new = outside.argmax()
        powers = group.powers(new, group.element_orders[new] + 1)
        steps = 1 + int((~outside[powers[1:]]).argmax())  # the order of `new` modulo what is listed
        at_new = (exponents[:, listed == powers[steps]] + n * np.arange(steps, dtype=np.int32)) // steps
        at_powers = at_new[:, :, None, None] * np.arange(steps, dtype=np.int32)[:, None]
        listed = group.table[powers[:steps, None], listed].ravel()
        exponents = ((at_powers + exponents[:, None, None]) % n).reshape(-1, len(listed))
    return listed, exponents


def class_convolution(group: Group, weights: np.ndarray) -> np.ndarray:
    """[class, class]: the matrix of convolution by a class function, acting on class functions."""
    quotients = group.table[group.class_representatives[:, None], group.inverse]
    return group.sum_by_class(weights[group.class_of][quotients])


def _higher_characters(group: Group) -> Complexes:
    """[irrep, class]: the characters of degree 2 or more, approximately."""
    root_sizes = np.sqrt(group.class_sizes)
    real, imaginary = np.random.default_rng(0).standard_normal((2, len(root_sizes))) / root_sizes
    weights = real + 1j * imaginary
    hermitian = class_convolution(group, weights + weights[group.power_map(-1)].conj())
    vectors = np.linalg.eigh(root_sizes[:, None] * hermitian / root_sizes).eigenvectors.T
    degrees = np.rint(np.abs(vectors[:, :1]) * np.sqrt(group.order))
    return (vectors / vectors[:, :1] * degrees / root_sizes)[degrees[:, 0] > 1]


def _made_exact(group: Group, numbers: Complexes) -> tuple[Integers, Integers]:
    """Values and entries. The Fourier transform of j ↦ χ(g^j) counts the eigenvalues of ρ(g)."""
    _, first, entries = np.unique(numbers.round(7).ravel(), return_index=True, return_inverse=True)
    irreps, classes = np.divmod(first, numbers.shape[1])
    powers = group.class_of[group.powers(group.class_representatives[classes], group.exponent)]
    counts = np.rint(np.fft.fft(numbers[irreps, powers], axis=0, norm="forward").real.T)
    values = cyclotomics(group.order).combine(counts, group.order // group.exponent)
    return values, entries.reshape(numbers.shape)


def character_table(group: Group) -> CharacterTable:
    listed, exponents = linear_characters(group, np.ones(group.order, dtype=bool))
    exponents = exponents[:, np.argsort(listed)[group.class_representatives]]
    taken = group.mask(exponents)
    values, entries = cyclotomics(group.order).roots[taken], (taken.cumsum() - 1)[exponents]
    if not group.is_abelian:
        more_values, more_entries = _made_exact(group, _higher_characters(group))
        values, entries = np.vstack([values, more_values]), np.vstack([entries, len(values) + more_entries])
    _, first, place = np.unique(row_keys(values), return_index=True, return_inverse=True)
    values, entries = values[first], place.astype(np.int16)[entries]  # type: ignore[assignment]
    # The trivial character was made first.
    order = np.lexsort((row_keys(-entries), np.arange(len(entries)) > 0, values[entries[:, 0], 0]))
    return CharacterTable(group, values, entries[order])
