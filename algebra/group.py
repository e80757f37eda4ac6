"""A finite group as a Cayley table, and what follows directly from it.

Elements are 0..n-1, and `table[a, b]` is ab. The identity may have any number. A subgroup is a mask over
the elements. Conventions are GAP's: a^b = b⁻¹ a b and [a, b] = a⁻¹ b⁻¹ a b.
"""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from algebra.arrays import Integers, Mask, read_only
from algebra.numbers import factorise


class Group:
    """The table is taken on trust here: `algebra.laws.axioms` checks it."""

    def __init__(self, table: ArrayLike) -> None:
        self.table: Integers = read_only(np.array(table, dtype=np.intp, order="C"))
        self.order = len(self.table)
        self.elements = read_only(np.arange(self.order))
        self.identity = int((self.table[0] == 0).argmax())
        self.primes = tuple(factorise(self.order))

    def __repr__(self) -> str:
        return f"<Group of order {self.order}>"

    @cached_property
    def hash(self) -> str:
        """SHA-256 of the table alone, as little-endian 16-bit integers, row by row."""
        return hashlib.sha256(self.table.astype("<u2").tobytes()).hexdigest()

    @cached_property
    def inverse(self) -> Integers:
        """[element]: its inverse."""
        return read_only((self.table == self.identity).argmax(1))

    @cached_property
    def is_abelian(self) -> bool:
        """Do all elements commute?"""
        return bool((self.table == self.table.T).all())

    def power(self, exponent: int) -> Integers:
        """[element]: its power."""
        result, square = np.full(self.order, self.identity), self.elements
        exponent %= self.order
        while exponent:
            if exponent & 1:
                result = self.table[result, square]
            square, exponent = self.table[square, square], exponent >> 1
        return result

    def powers(self, elements: ArrayLike, count: int) -> Integers:
        """[exponent, ...]: the first `count` powers of some elements, from the zeroth."""
        step = np.asarray(elements)
        found = np.full((1, *step.shape), self.identity)
        while len(found) < count:
            found, step = np.concatenate([found, self.table[found, step]]), self.table[step, step]
        return found[:count]

    @cached_property
    def element_orders(self) -> Integers:
        """[element]: the least k > 0 for which its k-th power is the identity."""
        orders = np.ones(self.order, dtype=np.intp)
        for prime, times in factorise(self.order).items():
            part, step = self.power(self.order // prime**times), self.power(prime)
            while (moving := part != self.identity).any():
                orders[moving] *= prime
                part = step[part]
        return read_only(orders)

    @cached_property
    def exponent(self) -> int:
        """The least common multiple of the elements' orders."""
        return int(np.lcm.reduce(self.element_orders))

    @cached_property
    def conjugation(self) -> Integers:
        """[t, g]: g^t."""
        return read_only(self.table[self.table[self.inverse], self.elements[:, None]])

    @cached_property
    def commutators(self) -> Integers:
        """[a, b]: their commutator."""
        return read_only(self.table[self.inverse[:, None], self.conjugation.T])

    @cached_property
    def class_representatives(self) -> Integers:
        """Each conjugacy class's least element. Classes are sorted by element order, size and that element."""
        sizes = np.bincount(self.conjugation.min(0))
        (least,) = sizes.nonzero()
        return read_only(least[np.lexsort((sizes[least], self.element_orders[least]))])

    @cached_property
    def class_of(self) -> Integers:
        """[element]: the number of its conjugacy class. Class 0 is the identity's."""
        classes = np.empty(self.order, dtype=np.intp)
        classes[self.conjugation[:, self.class_representatives]] = np.arange(len(self.class_representatives))
        return read_only(classes)

    @cached_property
    def class_sizes(self) -> Integers:
        """[class]: how many elements it has."""
        return read_only(np.bincount(self.class_of))

    def power_map(self, exponent: int) -> Integers:
        """[class]: the class of its power."""
        return self.class_of[self.power(exponent)[self.class_representatives]]

    def sum_by_class(self, functions: np.ndarray, dtype: type | None = None) -> np.ndarray:
        """[..., element] to [..., class]."""
        by_class = functions.take(np.argsort(self.class_of), axis=-1)
        return np.add.reduceat(by_class, self.class_sizes.cumsum() - self.class_sizes, axis=-1, dtype=dtype)

    def mask(self, elements: ArrayLike) -> Mask:
        """[element]: is it one of these?"""
        members = np.zeros(self.order, dtype=bool)
        members[np.asarray(elements, dtype=np.intp)] = True
        return members

    def generated(self, elements: ArrayLike) -> Mask:
        """The subgroup that some elements generate."""
        members = self.mask(elements)
        members[self.identity] = True
        size = 0
        while size < len(listed := members.nonzero()[0]):
            size = len(listed)
            if 2 * size > self.order:
                return np.ones(self.order, dtype=bool)
            members[self.table[listed[:, None], listed]] = True
        return members

    @cached_property
    def generators(self) -> Integers:
        """At most log2(n) elements that generate the group. Finding them does not assume associativity."""
        found: list[int] = []
        members = self.mask([self.identity])
        while not members.all():
            found.append(int(members.argmin()))
            members = self.generated([*members.nonzero()[0], found[-1]])
        return read_only(np.array(found, dtype=np.intp))

    def derived(self, members: Mask) -> Mask:
        """The commutator subgroup of a subgroup."""
        (listed,) = members.nonzero()
        return self.generated(self.commutators[listed[:, None], listed])

    def cosets(self, members: Mask, side: Literal["left", "right"] = "left") -> Integers:
        """[element]: the number of its coset gH or Hg. Cosets are numbered by their least elements."""
        least = self.table[:, members].min(1) if side == "left" else self.table[members].min(0)
        return (least == self.elements).cumsum()[least] - 1

    def conjugates(self, members: Mask) -> Mask:
        """[conjugate, element]: a subgroup's distinct conjugates."""
        images = members[self.conjugation]
        normaliser = np.asarray(images[:, members].all(1))
        return images[transversal(self.cosets(normaliser))]

    def quotient(self, members: Mask) -> tuple[Group, Integers]:
        """The quotient by a normal subgroup, and each element's image in it."""
        image = self.cosets(members)
        chosen = transversal(image)
        return Group(image[self.table[chosen[:, None], chosen]]), image

    def relabelled_table(self, new_number: Integers) -> Integers:
        """The Cayley table after each element g is renamed to new_number[g]."""
        old = np.argsort(new_number)
        return new_number[self.table[old[:, None], old]]


def transversal(coset_of: Integers) -> Integers:
    """The least element of each coset."""
    return np.unique(coset_of, return_index=True)[1]


def regular_table(actions: Sequence[Sequence[int]], order: int) -> tuple[Integers, Integers]:
    """The Cayley table and its generators, from `actions[s][x]` = xs, where 0 is the identity.

    Elements are renumbered in the order of their shortest words, so the table depends on the generators alone.
    """
    reached, number, steps = [0], {0: 0}, []
    for x in reached:
        for s, action in enumerate(actions):
            if action[x] not in number:
                number[action[x]] = len(reached)
                reached.append(action[x])
                steps.append((number[x], s))
    moves = np.array([[number[action[x]] for x in reached] for action in actions], dtype=np.intp)
    columns = np.empty((order, order), dtype=np.intp)
    columns[0] = np.arange(order)
    for y, (x, s) in enumerate(steps, start=1):
        columns[y] = moves[s, columns[x]]
    return columns.T, moves.reshape(-1, order)[:, 0]
