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

    def singled_out(self, colours: Colours, point: int) -> Colours:
        """An isomorphism that is known on some elements is known on all that they generate.

        So each of those gets a colour of its own at once. If that is the whole group, nothing is left to refine,
        and a wrong choice has cost n steps rather than n².
        """
        _, first, counts = np.unique(colours, return_index=True, return_counts=True)
        reached, steps = self._spanned([point, *first[counts == 1].tolist()])
        colours = colours.copy()
        shape = mix(mix(np.arange(len(steps))) + mix(steps)).sum(keepdims=True)  # the subgroup's Cayley graph
        colours[reached] = mix(colours[reached] + mix(np.arange(len(reached))) + shape)
        return colours if len(reached) == len(colours) else self.refined(colours)

    def _spanned(self, elements: list[int]) -> tuple[list[int], list[int]]:
        """The subgroup that they generate, in an order that any isomorphism keeps, and where each step there leads."""
        position, moves = {self.group.identity: 0}, []
        for generator in elements:
            if generator not in position:
                moves.append(self.group.table[:, generator].tolist())
                reached, steps = list(position), []
                for element in reached:
                    for move in moves:
                        steps.append(position.setdefault(move[element], len(reached)))
                        if steps[-1] == len(reached):
                            reached.append(move[element])
        return list(position), steps if moves else []

    def is_carried(self, other: Structure, image: Integers) -> bool:
        assert isinstance(other, GroupStructure)
        return np.array_equal(self.group.relabelled_table(image), other.group.table)


def find_isomorphism(source: Group, target: Group) -> Integers | None:
    """[element of the source]: its image."""
    if np.array_equal(source.table, target.table):
        return source.elements
    return find_match(GroupStructure(source), GroupStructure(target))
