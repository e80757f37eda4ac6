"""A group's automorphisms, and the ways in which another group can act by them."""

from collections.abc import Callable

import numpy as np

from algebra.arrays import Integers, Mask, positions, row_keys
from algebra.comparison.isomorphism import GroupStructure
from algebra.constructions.concrete import Concrete
from algebra.errors import WorkLimit, require_small
from algebra.group import Group
from algebra.naming import few_generators

MAX_IMAGES = 2**23  # maps tried at once × the elements that each maps. C2^4 and C3^3 are within it, and C2^5 is not

Multiply = Callable[[Integers, Integers], Integers]


def _extended(
    source: Group, generators: list[int], partial: Integers, choices: Integers, multiply: Multiply, one: int
) -> tuple[Integers, Integers]:
    """Give the last generator each of the `choices`, beside each row of images that `partial` gives the others.

    Returns the rows that define homomorphisms on the subgroup generated, and [row, element]: each element's image,
    with -1 outside that subgroup. The target is known only by its product and its identity.
    """
    if len(partial) * len(choices) * source.order > MAX_IMAGES:
        raise WorkLimit("work limit reached: there are too many automorphisms or actions to try")
    rows = np.column_stack([partial.repeat(len(choices), axis=0), np.tile(choices, len(partial))])
    reached, images = [source.identity], {source.identity: np.full(len(rows), one)}
    holds = np.ones(len(rows), dtype=bool)
    for element in reached:
        for column, generator in enumerate(generators):
            product, image = int(source.table[element, generator]), multiply(images[element], rows[:, column])
            if product in images:
                holds &= images[product] == image
            else:
                images[product] = image
                reached.append(product)
    maps = np.full((int(holds.sum()), source.order), -1)
    maps[:, reached] = np.transpose([images[element][holds] for element in reached])
    return rows[holds], maps


class Automorphisms:
    """They are numbered, and compose left to right. `maps` is [automorphism, element]: its image."""

    def __init__(self, group: Group) -> None:
        self._generators, colours = few_generators(group), GroupStructure(group).colours
        rows = np.empty((1, 0), dtype=np.intp)
        for count, generator in enumerate(self._generators, start=1):
            alike = np.flatnonzero(colours == colours[generator])
            found = _extended(
                group, self._generators[:count], rows, alike, lambda x, y: group.table[x, y], group.identity
            )
            injective = (found[1] == group.identity).sum(1) == 1
            rows, self.maps = (part[injective] for part in found)
        keys = row_keys(rows)
        by_key = np.argsort(keys)
        self._keys, self._images, self.maps = keys[by_key], rows[by_key], self.maps[by_key]
        self.numbers = np.arange(len(rows))
        self.identity = int(self._number(np.array([self._generators]))[0])
        self._inverses = self._number(np.argsort(self.maps, axis=1)[:, self._generators])

    def _number(self, images: Integers) -> Integers:
        """From [row, generator]: its image."""
        return np.searchsorted(self._keys, row_keys(images))

    def multiply(self, first: Integers, second: Integers) -> Integers:
        return self._number(self.maps[second[:, None], self._images[first]])

    def as_group(self, group: Concrete) -> Concrete:
        """Each is named by the images of the group's generators."""
        count = len(self.numbers)
        require_small(count, "this group of automorphisms")
        table = np.array([self.multiply(np.full(count, first), self.numbers) for first in range(count)])

        def names() -> list[str]:
            name = group.namer()
            moves = (zip(self._generators, images, strict=True) for images in self._images.tolist())
            return ["{" + ", ".join(f"{name[x]} -> {name[y]}" for x, y in move) + "}" for move in moves]

        return Concrete(table, names)

    def actions(self, top: Group) -> Integers:
        """[action, element of top]: its automorphism. One homomorphism is listed from each conjugacy class."""
        generators = few_generators(top)
        rows: Integers = np.empty((1, 0), dtype=np.intp)
        for count, generator in enumerate(generators, start=1):
            choices = self._roots_of_identity(int(top.element_orders[generator]))
            rows, maps = _extended(top, generators[:count], rows, choices, self.multiply, self.identity)
            kept = self._first_of_each_class(rows)
            rows, maps = rows[kept], maps[kept]
        return maps

    def _roots_of_identity(self, exponent: int) -> Integers:
        powers: Integers = self.numbers
        for _ in range(exponent - 1):
            powers = self.multiply(powers, self.numbers)
        return self.numbers[powers == self.identity]

    def _first_of_each_class(self, rows: Integers) -> Mask:
        """Rows of automorphisms are in one class if a single automorphism conjugates one row to the other."""

        def keys(numbers: Integers) -> np.ndarray:
            return row_keys(self._images[numbers].reshape(len(numbers), -1))

        listed, first, seen = keys(rows), np.zeros(len(rows), dtype=bool), np.zeros(len(rows), dtype=bool)
        while not seen.all():
            first[row := seen.argmin()] = True
            constants = (np.full(len(self.numbers), number) for number in rows[row])
            conjugates = [self.multiply(self.multiply(self._inverses, x), self.numbers) for x in constants]
            seen |= positions(keys(np.transpose(conjugates)), listed) >= 0
        return first
