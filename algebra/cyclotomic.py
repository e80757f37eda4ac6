"""Exact arithmetic in Z[ζ], where ζ = exp(2πi/n) and n is a group's order.

A value is its vector of coefficients on 1, ζ, ..., ζ^(φ(n) - 1). That is a basis, so equal values have
equal vectors, and the values of two groups of one order can be compared directly.
"""

from functools import cached_property, lru_cache
from itertools import combinations, count
from math import prod

import numpy as np

from algebra.arrays import Complexes, Integers
from algebra.numbers import factorise


class Cyclotomics:
    def __init__(self, order: int) -> None:
        self.order = order
        self.degree = prod(p ** (times - 1) * (p - 1) for p, times in factorise(order).items())

    @cached_property
    def _polynomial(self) -> Integers:
        """The n-th cyclotomic polynomial without its leading term, as the series ∏ (1 - x^(n/d))^μ(d)."""
        series, primes = np.eye(1, self.degree, dtype=np.int64)[0], factorise(self.order)
        for size in range(len(primes) + 1):
            for step in (self.order // prod(chosen) for chosen in combinations(primes, size)):
                if size % 2:
                    for start in range(min(step, self.degree)):
                        series[start::step] = series[start::step].cumsum()
                else:
                    series[step:] -= series[:-step].copy()
        return series

    @cached_property
    def roots(self) -> Integers:
        """[j, coefficient]: ζ^j."""
        roots = np.eye(self.order, self.degree, dtype=np.int16)
        for j in range(self.degree, self.order):
            roots[j, 1:] = roots[j - 1, :-1]
            roots[j] -= roots[j - 1, -1] * self._polynomial
        return roots

    @cached_property
    def complex_roots(self) -> Complexes:
        """ζ^j in floating point, with 1, i, -1 and -i exact."""
        roots = np.exp(2j * np.pi * np.arange(self.order) / self.order)
        quarters = 4 * np.arange(self.order) % self.order == 0
        roots[quarters] = roots[quarters].round() + 0
        return roots

    def combine(self, counts: Integers, step: int) -> Integers:
        """The values Σ counts[..., j] ζ^(j step). Small integers multiply exactly as floats."""
        roots = self.roots[np.arange(counts.shape[-1]) * step % self.order]
        return (counts.astype(float) @ roots.astype(float)).astype(np.int16)

    def to_complex(self, values: Integers) -> Complexes:
        return values @ self.complex_roots[: self.degree]

    @cached_property
    def prime(self) -> int:
        """A prime of about 2^25, modulo which there is a primitive n-th root of unity."""
        candidates = count(2**25 // self.order * self.order + 1, self.order)
        return next(p for p in candidates if pow(2, p - 1, p) == 1 and p in factorise(p))

    @cached_property
    def residue_roots(self) -> Integers:
        """ζ^j under a ring homomorphism from Z[ζ] to the integers modulo `prime`."""
        n, p = self.order, self.prime
        roots = (pow(base, (p - 1) // n, p) for base in count(2))
        root = next(r for r in roots if all(pow(r, n // q, p) != 1 for q in factorise(n)))
        return np.array([pow(root, j, p) for j in range(n)])

    def to_residues(self, values: Integers) -> Integers:
        return values.astype(np.int64) @ self.residue_roots[: self.degree] % self.prime

    def residue_product(self, left: Integers, right: Integers) -> Integers:
        """The matrix product modulo `prime`. The left factor is split, so that every sum is below 2^53."""
        factor = right.astype(float)
        high, low = ((part.astype(float) @ factor).astype(np.int64) for part in divmod(left, 2**13))
        return (high % self.prime * 2**13 + low) % self.prime


cyclotomics = lru_cache(maxsize=8)(Cyclotomics)
