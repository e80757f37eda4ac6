"""Isomorphisms between groups."""

import numpy as np

from algebra.arrays import Integers
from algebra.comparison.matching import Colours, Structure, find_match, mix
from algebra.group import Group


class GroupStructure(Structure):
    """The points are the elements."""

    def __init__(self, group: Group) -> None:
        self.group = group

    def first_colours(self) -> Colours:
        return mix(self.group.element_orders)

    def recolour(self, colours: Colours) -> Colours:
        group, other = self.group, mix(colours)
        squares = group.table.diagonal()
        neighbours = mix(colours[group.table] * other + mix(other)[group.commutators]).sum(1)
        np.add.at(neighbours, squares, other)
        return mix(mix(colours + neighbours) + colours[squares])

    def is_carried(self, other: Structure, image: Integers) -> bool:
        assert isinstance(other, GroupStructure)
        return np.array_equal(self.group.relabelled_table(image), other.group.table)


def find_isomorphism(source: Group, target: Group) -> Integers | None:
    """[element of the source]: its image."""
    if np.array_equal(source.table, target.table):
        return source.elements
    return find_match(GroupStructure(source), GroupStructure(target))
