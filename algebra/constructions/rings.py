"""The rings that matrices' entries come from: Z, Z/n, finite fields, and Z with a root of unity.

Each is Z or Z/n with at most one more element adjoined, its *root*. An element is held as the integer matrix by
which it multiplies the basis 1, root, root², ..., so that a matrix over the ring is one integer matrix of blocks.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from algebra.arrays import Integers
from algebra.cyclotomic import Cyclotomics
from algebra.errors import MAX_ORDER, require
from algebra.numbers import factorise

MAX_ENTRY = 2**20  # so that no sum of products leaves 64 bits


class Ring(NamedTuple):
    modulus: int  # 0 for none
    root: Integers
    symbol: str = "z"  # the root's name

    @property
    def degree(self) -> int:
        return len(self.root)

    @property
    def one(self) -> Integers:
        return np.eye(self.degree, dtype=np.int64)

    def reduced(self, matrix: Integers) -> Integers:
        return matrix % self.modulus if self.modulus else matrix

    def root_power(self, exponent: int) -> Integers:
        result = self.one
        for bit in f"{exponent:b}":
            result = self.reduced(result @ result)
            if bit == "1":
                result = self.reduced(result @ self.root)
        return result

    def text(self, coefficients: list[int]) -> str:
        """An element as a polynomial in the root."""
        text = ""
        for power, times in enumerate(coefficients):
            if times:
                monomial = {0: "", 1: self.symbol}.get(power, f"{self.symbol}^{power}")
                text += f"{times:+}"[0] + monomial if monomial and abs(times) == 1 else f"{times:+}{monomial}"
        return text.removeprefix("+") or "0"


def residues(modulus: int) -> Ring:
    """Z/n, or Z for the modulus 0."""
    require(modulus != 1 and modulus <= MAX_ENTRY, f"a matrix's modulus is from 2 to {MAX_ENTRY:,}, not {modulus}")
    return field(modulus) if modulus in factorise(modulus) else Ring(modulus, np.ones((1, 1), dtype=np.int64))


def with_root_of_unity(order: int) -> Ring:
    require(0 < order <= MAX_ORDER, f"a root of unity's order is from 1 to {MAX_ORDER}, not {order}")
    numbers = Cyclotomics(order)
    shifted_basis = numbers.roots[np.arange(1, numbers.degree + 1) % order].astype(np.int64)
    return Ring(0, shifted_basis, "i" if order == 4 else f"E({order})")


def prime_power(size: int) -> tuple[int, int]:
    """The prime and the degree of the field of this size."""
    require(
        len(factorise(size)) == 1,
        f"there is no field of {size} elements, which is no prime power. The integers modulo {size} are Z/{size}",
    )
    ((prime, degree),) = factorise(size).items()
    largest = MAX_ENTRY if degree == 1 else MAX_ORDER + 1
    require(size <= largest, f"the field of {size:,} elements is too large: the limit is {largest:,}")
    return prime, degree


def _primitive(prime: int, last_rows: Iterable[Iterable[int]]) -> Iterator[Ring]:
    """The fields among these companion matrices whose root generates all their units."""
    for last_row in map(list, last_rows):
        ring = Ring(prime, np.vstack([np.eye(len(last_row), dtype=np.int64)[1:], last_row]) % prime)
        units = prime**ring.degree - 1
        exponents = [units, *(units // factor for factor in factorise(units))]
        first, *others = (np.array_equal(ring.root_power(exponent), ring.one) for exponent in exponents)
        if first and not any(others):
            yield ring


def field(size: int) -> Ring:
    """The field of the named matrix groups. Its choice of root fixes how their elements are numbered."""
    prime, degree = prime_power(size)
    return next(_primitive(prime, product(range(prime), repeat=degree)))


@cache
def conway_field(size: int) -> Ring:
    """The field whose root is GAP's Z(size): a root of the Conway polynomial.

    That is the first primitive polynomial x^d - a x^(d-1) + b x^(d-2) - ..., in the order of (a, b, ...), whose
    root has the root of each subfield as the appropriate power.
    """
    prime, degree = prime_power(size)

    def agrees_with_subfield(ring: Ring, lower: int) -> bool:
        step = (size - 1) // (prime**lower - 1)
        last_row = conway_field(prime**lower).root[-1].tolist()
        expected = sum(times * ring.root_power(step * power) for power, times in enumerate(last_row))
        return not ring.reduced(ring.root_power(step * lower) - expected).any()

    signs = (-1) ** np.arange(degree)
    candidates = _primitive(prime, ((signs * row)[::-1] for row in product(range(prime), repeat=degree)))
    subfields = [lower for lower in range(1, degree) if degree % lower == 0]
    return next(ring for ring in candidates if all(agrees_with_subfield(ring, lower) for lower in subfields))
