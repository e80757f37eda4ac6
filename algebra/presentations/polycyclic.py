"""Solvable groups as towers of cyclic extensions of prime degree.

With generators g1, ..., gk, each element is one product g1^e1 ... gk^ek. Its *place* is the number with the
digits e1, ..., ek. The level of gi lists its prime p, the place of gi^p, and that of [gj, gi] for each j > i.
"""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np

from algebra.arrays import Integers
from algebra.group import Group
from algebra.presentations.presentation import Presentation, Word, inverse

Tower = tuple[tuple[int, ...], ...]


def generator_places(tower: Tower) -> list[int]:
    return [prod(level[0] for level in tower[below:]) for below in range(1, len(tower) + 1)]


def digits(tower: Tower) -> Integers:
    """[generator, place]: its exponent there."""
    primes = [level[0] for level in tower]
    return np.indices(primes).reshape(len(primes), prod(primes))


@lru_cache(maxsize=256)
def tower_table(tower: Tower) -> Integers:
    """The Cayley table by place: (g^a h)(g^b k) = g^(a+b) h^(g^b) k. Neighbours in the catalogue share tails."""
    if not tower:
        return np.zeros((1, 1), dtype=np.intp)
    (prime, power, *commutators), below = tower[0], tower_table(tower[1:])
    size, action = (
        len(below),
        np.zeros(1, dtype=np.intp),
    )  # conjugation by g, built from the last generator up
    for level, commutator in zip(tower[:0:-1], commutators[::-1], strict=True):
        image, layers = below[below[len(action), commutator]], [action]
        for _ in range(level[0] - 1):
            layers.append(image[layers[-1]])
        action = np.concatenate(layers)
    table = np.empty((prime, size, prime, size), dtype=np.intp)
    moved, offsets = np.arange(size), size * np.arange(prime)[:, None, None]
    for b in range(prime):
        table[: prime - b, :, b] = below[moved] + offsets[b:]
        table[prime - b :, :, b] = below[below[power, moved]] + offsets[:b]
        moved = action[moved]
    return table.reshape(prime * size, -1)


def tower_presentation(tower: Tower) -> Presentation:
    exponents = digits(tower)

    def undo(place: int) -> Word:
        return inverse(tuple(2 * i for i, times in enumerate(exponents[:, place].tolist()) for _ in range(times)))

    relators = []
    for i, (prime, power, *commutators) in enumerate(tower):
        relators.append((2 * i,) * prime + undo(power))
        for j, commutator in enumerate(commutators, start=i + 1):
            relators.append((2 * j + 1, 2 * i + 1, 2 * j, 2 * i, *undo(commutator)))
    return Presentation.lettered(len(tower), relators)


class Series(NamedTuple):
    """A tower found in a given group."""

    tower: Tower
    elements: Integers  # [place]


def find_series(group: Group) -> Series | None:
    """Refine the derived series. None if the group is not solvable."""
    derived = [np.ones(group.order, dtype=bool)]
    while derived[-1].sum() > 1:
        derived.append(group.derived(derived[-1]))
        if (derived[-1] == derived[-2]).all():
            return None
    elements = np.array([group.identity])
    found: list[tuple[int, int]] = []  # each generator and its prime
    steps = {prime: group.power(prime) for prime in group.primes}
    for term in reversed(derived):
        while (outside := term & ~(inside := group.mask(elements))).any():
            prime = next(p for p, step in steps.items() if (outside & inside[step]).any())
            new = int((outside & inside[steps[prime]]).argmax())
            elements = group.table[group.powers(new, prime)[:, None], elements].ravel()
            found.insert(0, (new, prime))
    place = np.argsort(elements).tolist()
    tower = tuple(
        (prime, place[steps[prime][g]], *(place[group.commutators[h, g]] for h, _ in found[i + 1 :]))
        for i, (g, prime) in enumerate(found)
    )
    return Series(tower, elements)
