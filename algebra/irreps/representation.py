"""One complex irrep, as a user meets it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from algebra.arrays import Complexes, read_only
from algebra.characters import CharacterTable
from algebra.irreps.monomial import Monomial, monomial_irreps
from algebra.irreps.numeric import Matrices, unitary_irrep

if TYPE_CHECKING:
    import sympy

INDICATOR_NAMES = {1: "real", 0: "complex", -1: "quaternionic"}


@dataclass(frozen=True, eq=False, repr=False)
class Irrep:
    """An irreducible representation ρ over the complex numbers. `group.irreps` lists them.

    >>> irrep = load_group("Q8").irreps[-1]
    >>> irrep
    Irrep(2a, indicator=-1, kind='exact')
    >>> irrep.matrices.shape
    (8, 2, 2)
    """

    characters: CharacterTable
    index: int  # its row of the character table
    form: Monomial | Matrices

    def __repr__(self) -> str:
        return f"Irrep({self.name}, indicator={self.indicator}, kind={self.kind!r})"

    @property
    def name(self) -> str:
        """Its degree, and a letter for its place among those of that degree."""
        return self.characters.names[self.index]

    @property
    def degree(self) -> int:
        """The size of its matrices."""
        return int(self.characters.degrees[self.index])

    @property
    def indicator(self) -> int:
        """Frobenius-Schur: 1 if it can be made real, 0 if its character is not real, and otherwise -1."""
        return int(self.characters.indicators[self.index])

    @property
    def kind(self) -> Literal["exact", "numeric"]:
        """Exact irreps are monomial matrices over roots of unity. The others are unitary up to `residual`."""
        return "exact" if isinstance(self.form, Monomial) else "numeric"

    @property
    def character(self) -> Complexes:
        """[element]: the trace of its matrix."""
        return self.characters.numbers[self.index, self.characters.group.class_of]

    @property
    def matrices(self) -> Complexes:
        """[element, row, column]: unitary, with ρ(a) ρ(b) = ρ(ab)."""
        if not isinstance(self.form, Monomial):
            return self.form.astype(complex)
        roots = self.characters.ring.complex_roots[self.form.phases]
        return np.where(self.form.targets[:, None] == np.arange(self.degree)[:, None], roots[:, None], 0)

    @cached_property
    def residual(self) -> float:
        """The largest error of an entry in the laws that were checked; 0 for an exact irrep."""
        if isinstance(self.form, Monomial):
            return 0.0
        return residual(self.characters, self.form, self.character)

    def sympy_matrix(self, element: int) -> "sympy.Matrix":
        """ρ(element): over roots of unity if the irrep is exact, and otherwise in floats."""
        from algebra.symbolic import irrep_matrix

        return irrep_matrix(self.form, element, self.characters.group.order)


def residual(characters: CharacterTable, matrices: Matrices, character: np.ndarray) -> float:
    """How far matrices are from a unitary homomorphism with the given traces."""
    group = characters.group
    errors = [matrices[group.table[:, s]] - matrices @ matrices[s] for s in group.generators]
    errors.append(matrices @ matrices.conj().mT - np.eye(matrices.shape[1]))
    errors.append(matrices.trace(axis1=1, axis2=2) - character)
    return float(np.max([np.abs(error).max() for error in errors]))


def find_irreps(characters: CharacterTable) -> tuple[Irrep, ...]:
    group = characters.group
    forms: dict[int, Monomial | Matrices] = {**monomial_irreps(characters)}
    linear = characters.numbers[characters.degrees == 1]
    for index, character in enumerate(characters.numbers):
        if index not in forms:
            values = character[group.class_of]
            matrices = unitary_irrep(group, values.real if characters.indicators[index] == 1 else values)
            # Its products with the linear characters are irreps too, and cost nothing more.
            products = (linear * character * group.class_sizes @ characters.numbers.conj().T).real.argmax(1)
            for twist, product in zip(linear, products.tolist(), strict=True):
                if product not in forms:
                    forms[product] = read_only(twist[group.class_of, None, None] * matrices)
    return tuple(Irrep(characters, index, forms[index]) for index in range(len(forms)))
