"""Elementary number theory, for numbers small enough for trial division."""

from functools import cache
from math import gcd


@cache
def factorise(number: int) -> dict[int, int]:
    """Each prime divisor, in increasing order, with its exponent."""
    factors: dict[int, int] = {}
    divisor = 2
    while number > 1:
        if divisor * divisor > number:
            divisor = number
        while number % divisor == 0:
            factors[divisor] = factors.get(divisor, 0) + 1
            number //= divisor
        divisor += 1
    return factors


@cache
def unit_generators(modulus: int) -> tuple[int, ...]:
    """Generators of the units modulo a number."""
    found, reached = [], {1}
    for unit in range(2, modulus):
        if gcd(unit, modulus) == 1 and unit not in reached:
            found.append(unit)
            coset = reached
            while (coset := {x * unit % modulus for x in coset}).isdisjoint(reached):
                reached = reached | coset
    return tuple(found)
