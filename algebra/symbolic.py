"""Exact values as SymPy expressions. Importing this costs a third of a second, so commands avoid it."""

import sympy

from algebra.characters import CharacterTable
from algebra.irreps.monomial import Monomial
from algebra.irreps.numeric import Matrices


def _root(power: int, order: int) -> sympy.Expr:
    return sympy.exp(2 * sympy.pi * sympy.I * sympy.Rational(power, order))


def character_matrix(characters: CharacterTable) -> sympy.Matrix:
    order = characters.group.order
    values = [sympy.Add(*(times * _root(power, order) for power, times in terms)) for terms in characters.terms]
    return sympy.Matrix([[values[entry] for entry in row] for row in characters.entries.tolist()])


def irrep_matrix(form: Monomial | Matrices, element: int, order: int) -> sympy.Matrix:
    if not isinstance(form, Monomial):
        return sympy.Matrix(form[element])
    targets, phases = (part[element].tolist() for part in form)
    return sympy.Matrix(len(targets), len(targets), lambda i, j: _root(phases[j], order) if targets[j] == i else 0)
