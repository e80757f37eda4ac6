"""Groups of matrices: from any generators, and the linear, unitriangular and affine groups."""

from collections.abc import Sequence
from itertools import permutations
from math import gcd, prod

import numpy as np

from algebra.arrays import Integers
from algebra.constructions.concrete import Concrete, closure
from algebra.constructions.families import cyclic, units
from algebra.constructions.rings import MAX_ENTRY, Ring
from algebra.errors import MAX_ORDER, require, require_small
from algebra.numbers import factorise, unit_generators

_LARGEST_NAMED = 12  # rows; every named group of larger matrices is far past the limit on orders


def matrix_group(ring: Ring, size: int, generators: Sequence[Integers], scalars: Sequence[Integers] = ()) -> Concrete:
    """The generators have `size` rows of blocks. Matrices that differ by one of the `scalars` count as one."""
    multipliers = [np.kron(np.eye(size, dtype=np.int64), scalar) for scalar in scalars]

    def multiply(first: Integers, second: Integers) -> Integers:
        product = ring.reduced(first @ second)
        require(
            np.abs(product).max() <= MAX_ENTRY,
            "the matrices' products grow without bound, or past the limit. If they are meant modulo n, add `mod n`",
        )
        multiples = [product, *(ring.reduced(product @ multiplier) for multiplier in multipliers)]
        return min(multiples, key=lambda matrix: matrix.tobytes())

    one = np.eye(size * ring.degree, dtype=np.int64)
    what = "matrices" if ring.modulus else "matrices, taken without a modulus (add `mod n` for one),"
    table, matrices = closure(multiply(one, one), [ring.reduced(matrix) for matrix in generators], multiply, what)

    def names() -> list[str]:
        # The first row of a block holds its element's coefficients.
        entries = matrices[:, :: ring.degree].reshape(-1, size, size, ring.degree).tolist()
        return [f"[{','.join('[' + ','.join(map(ring.text, row)) + ']' for row in rows)}]" for rows in entries]

    return Concrete(table, names)


def is_field(ring: Ring) -> bool:
    return ring.modulus in factorise(ring.modulus)


def _elementary(ring: Ring, size: int, row: int, column: int, entry: Integers) -> Integers:
    """The identity matrix with one entry replaced."""
    blocks = np.eye(size, dtype=np.int64)[:, None, :, None] * ring.one[:, None]
    blocks[row, :, column] = entry
    return blocks.reshape(size * ring.degree, -1)


def _shears(ring: Ring, size: int, places: Sequence[tuple[int, ...]]) -> list[Integers]:
    basis = [ring.root_power(power) for power in range(ring.degree)]
    return [_elementary(ring, size, row, column, entry) for row, column in places for entry in basis]


def _scalings(ring: Ring, size: int) -> list[Integers]:
    """Diagonal matrices whose determinants generate the ring's units."""
    if is_field(ring):
        entries = [ring.root_power(ring.modulus**ring.degree - 2)]
    else:
        entries = [unit * ring.one for unit in unit_generators(ring.modulus)]
    return [_elementary(ring, size, 0, 0, entry) for entry in entries]


def _require_finite(size: int, ring: Ring) -> None:
    require(size > 0, "a matrix group's dimension is at least 1")
    require(ring.modulus, "a named matrix group needs a finite ring, such as GF(4) or Z/4")
    require(size <= _LARGEST_NAMED, f"a group of {size} × {size} matrices is too large: the limit is order {MAX_ORDER}")


def linear(size: int, ring: Ring, special: bool = False, projective: bool = False) -> Concrete:
    """GL, SL, PGL or PSL."""
    _require_finite(size, ring)
    scalars = []
    if is_field(ring):
        count = ring.modulus**ring.degree
        order = prod(count**size - count**rank for rank in range(size))
        order //= count - 1 if special or projective else 1
        order //= gcd(size, count - 1) if special and projective else 1
        require_small(order, "this linear group")
        if size == 1:
            return cyclic(order)
        scalars = [ring.root_power(power) for power in range(1, count - 1)] if projective else []
    else:
        require(not projective, "authors differ over the scalars of PSL and PGL where the ring is not a field")
        if size == 1:
            return cyclic(1) if special else units(ring.modulus)
    shears = _shears(ring, size, list(permutations(range(size), 2)))
    return matrix_group(ring, size, shears if special else shears + _scalings(ring, size), scalars)


def unitriangular(size: int, ring: Ring) -> Concrete:
    """Upper triangular matrices with ones on the diagonal. For size 3 it is the Heisenberg group."""
    _require_finite(size, ring)
    require_small(ring.modulus ** (ring.degree * size * (size - 1) // 2), "this unitriangular group")
    return matrix_group(ring, size, _shears(ring, size, [(row, row + 1) for row in range(size - 1)]))


def affine(size: int, ring: Ring, special: bool = False) -> Concrete:
    """The maps x ↦ Ax + b, as matrices with one more row and column."""
    _require_finite(size, ring)
    require_small(ring.modulus ** (ring.degree * size), "this affine group's subgroup of translations")
    shears = _shears(ring, size + 1, [place for place in permutations(range(size + 1), 2) if place[0] < size])
    return matrix_group(ring, size + 1, shears if special else shears + _scalings(ring, size + 1))
