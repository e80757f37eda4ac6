"""Cayley tables of the named families."""

from itertools import permutations, product
from math import gcd, prod

import numpy as np

from algebra.arrays import Integers
from algebra.notation.permutations import permutation_table
from algebra.numbers import factorise


def cyclic(order: int) -> Integers:
    return np.add.outer(np.arange(order), np.arange(order)) % order


def direct_product(left: Integers, right: Integers) -> Integers:
    return (left[:, None, :, None] * len(right) + right[:, None]).reshape(len(left) * len(right), -1)


def cyclic_by_two(order: int, twist: int, square: int) -> Integers:
    """<r, s | r^m, s² = r^square, s r s⁻¹ = r^twist> with m = order / 2. Element i + m j is r^i s^j."""
    m = order // 2
    j, i = np.divmod(np.arange(order), m)
    return (i[:, None] + twist ** j[:, None] * i + square * np.outer(j, j)) % m + m * (j[:, None] ^ j)


def symmetric(degree: int, even: bool) -> Integers:
    """From the transpositions of neighbours, or the 3-cycles of neighbours."""
    length, points = 3 if even else 2, list(range(degree))
    starts = range(degree - length + 1)
    return permutation_table([points[:s] + points[s + 1 : s + length] + [s] + points[s + length :] for s in starts])


def linear_order(size: int, field: int, special: bool, projective: bool) -> int:
    order = prod(field**size - field**i for i in range(size))
    return order // (field - 1) ** (special or projective) // gcd(size, field - 1) ** (special and projective)


def linear(size: int, field: int, special: bool, projective: bool) -> Integers:
    """GL, SL, PGL or PSL, acting on vectors or lines. The field's elements are matrices over its prime field."""
    if size == 1:
        return cyclic(linear_order(size, field, special, projective))
    ((prime, degree),) = factorise(field).items()
    units, unit = _field_units(prime, degree), np.eye(size, dtype=int)
    one = np.eye(size * degree, dtype=int)
    matrices = [one + np.kron(np.outer(*rows), x) for rows in permutations(unit, 2) for x in units[:degree]]
    if not special:
        matrices.append(one + np.kron(np.outer(unit[0], unit[0]), units[-1] - units[0]))
    vectors = np.array(list(product(range(prime), repeat=size * degree)))

    def action(matrix: Integers) -> Integers:
        return np.ravel_multi_index(tuple((vectors @ matrix % prime).T), (prime,) * len(matrix))

    scalars = units if projective else units[:1]
    multiples = np.min([action(np.kron(unit, scalar)) for scalar in scalars], axis=0)
    _, first, point_of = np.unique(multiples, return_index=True, return_inverse=True)
    return permutation_table([point_of[action(matrix)[first]] for matrix in matrices])


def _field_units(prime: int, degree: int) -> list[Integers]:
    """The powers of the first companion matrix that has the greatest possible order."""
    for last_row in product(range(prime), repeat=degree):
        companion = np.vstack([np.eye(degree, dtype=int)[1:], last_row])
        units = [np.eye(degree, dtype=int)]
        for _ in range(prime**degree - 2):
            units.append(units[-1] @ companion % prime)
        if last_row[0] and len({unit.tobytes() for unit in units}) == len(units):
            return units
    raise AssertionError("every finite field has a primitive element")
