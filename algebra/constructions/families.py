"""The families that one number describes. Each refuses a group that is too large before it builds anything."""

from math import factorial, gcd

import numpy as np

from algebra.constructions.concrete import Concrete, with_words
from algebra.constructions.permutations import permutation_group
from algebra.constructions.products import direct_product
from algebra.errors import MAX_ORDER, InputError, require, require_small
from algebra.naming import number_names
from algebra.numbers import factorise
from algebra.smallgroups.catalogue import presentation, small_group

_LARGEST_UNIT_MODULUS = 5 * MAX_ORDER  # every larger modulus has more than MAX_ORDER units


def catalogued(order: int, index: int) -> Concrete:
    group, images = small_group(order, index)
    return with_words(group.table, presentation(order, index).generators, images)


def cyclic(order: int) -> Concrete:
    require(order > 0, "a cyclic group's order is at least 1")
    require_small(order, f"C{order}")
    return Concrete(np.add.outer(np.arange(order), np.arange(order)) % order, lambda: number_names(order))


def elementary_abelian(order: int) -> Concrete:
    require(order and len(factorise(order)) < 2, f"an elementary abelian group's order is a prime power, not {order}")
    return direct_product([cyclic(prime) for prime, times in factorise(order).items() for _ in range(times)])


def units(modulus: int) -> Concrete:
    """The residues that are coprime to the modulus, under multiplication."""
    require(modulus > 0, "a modulus is at least 1")
    require(modulus <= _LARGEST_UNIT_MODULUS, f"U({modulus}) is too large: the limit is order {MAX_ORDER}")
    residues = np.array([residue for residue in range(modulus) if gcd(residue, modulus) == 1])
    require_small(len(residues), f"U({modulus})")
    table = np.searchsorted(residues, np.outer(residues, residues) % modulus)
    return Concrete(table, lambda: list(map(str, residues)))


def _metacyclic(first: int, second: int, twist: int, carry: int = 0, letters: str = "ab") -> Concrete:
    """<a, b | a^first, b^second = a^carry, b a b⁻¹ = a^twist>, in which element i + first * j is a^i b^j."""
    require_small(first * second, "this group")
    j, i = np.divmod(np.arange(first * second), first)
    twists = np.array([pow(twist, power, first) for power in range(second)])
    carried, b_power = np.divmod(j[:, None] + j, second)
    a_power = (i[:, None] + twists[j, None] * i + carry * carried) % first

    def name(powers: tuple[int, int]) -> str:
        factors = [x if power == 1 else f"{x}^{power}" for x, power in zip(letters, powers, strict=True) if power]
        return "*".join(factors) or "1"

    return Concrete(a_power + first * b_power, lambda: list(map(name, zip(i.tolist(), j.tolist(), strict=True))))


def dihedral(order: int) -> Concrete:
    require(order and order % 2 == 0, f"a dihedral group's order is even and at least 2, not {order}")
    return _metacyclic(order // 2, 2, twist=-1, letters="rs")


def dicyclic(order: int) -> Concrete:
    require(order and order % 4 == 0, f"a quaternion or dicyclic group's order is a multiple of 4, not {order}")
    return _metacyclic(order // 2, 2, twist=-1, carry=order // 4)


def quasidihedral(order: int) -> Concrete:
    require(order >= 16 and order.bit_count() == 1, f"a quasidihedral group's order is 16, 32, 64, ..., not {order}")
    return _metacyclic(order // 2, 2, twist=order // 4 - 1, letters="rs")


def modular(order: int) -> Concrete:
    """The modular group of order p^n, in which b a b⁻¹ = a^(1 + p^(n-2))."""
    prime = min(factorise(order), default=0)
    if len(factorise(order)) != 1 or order < max(16, prime**3):
        raise InputError(f"a modular group's order is 16, 27, 32 or a higher power p^n with n ≥ 3, not {order}")
    return _metacyclic(order // prime, prime, twist=1 + order // prime**2)


def frobenius(order: int) -> Concrete:
    """The maps x ↦ ax + b modulo the order's largest prime, for as many multipliers a as the order allows."""
    require_small(order, f"F{order}")
    prime = max(factorise(order), default=1)
    count = order // prime
    require(count > 1 and (prime - 1) % count == 0, f"no group of maps x -> ax + b modulo a prime has order {order}")
    twist = next(x for x in range(2, prime) if len({pow(x, power, prime) for power in range(prime)}) == count)
    return _metacyclic(prime, count, twist)


def symmetric(degree: int, even: bool = False) -> Concrete:
    """From the transpositions of neighbours, or for the alternating group the 3-cycles of neighbours."""
    require(degree > 0, "a symmetric or alternating group's degree is at least 1")
    require_small(factorial(min(degree, 40)) // (2 if even else 1), f"{'A' if even else 'S'}{degree}")
    length, points = 3 if even else 2, list(range(degree))
    starts = range(degree - length + 1)
    cycles = [points[:s] + points[s + 1 : s + length] + [s] + points[s + length :] for s in starts]
    return permutation_group(cycles, range(1, degree + 1))
