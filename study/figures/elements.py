"""Orders of a group's elements in which structure shows, and names for its blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from algebra.verified import Block, InputError, VerifiedGroup
from instruments.core.spectra import Floats, Integers, Mask
from instruments.explain.circuits.cosets import stabilisers, unit
from instruments.explain.words.functions import frequency

Side = Literal["left", "right"]


def block_name(group: VerifiedGroup, block: Block) -> str:
    """`frequency 3` in a cyclic group, `irrep 2a` in any other, and both in a dihedral group."""
    k = frequency(group, block)
    if group.frequencies is not None:
        return f"frequency {k}"
    return f"irrep {block.name}" + (f", frequency {k}" if k else "")


def chosen_blocks(group: VerifiedGroup, wanted: Sequence[int | str | Block]) -> list[Block]:
    """From their numbers, their names or themselves."""
    known = {key: block for block in group.blocks[1:] for key in (block.index, block.name)}
    keys = [x.index if isinstance(x, Block) else x for x in wanted]
    if not keys or any(x not in known for x in keys):
        last = group.blocks[-1]
        raise InputError(f"blocks must list numbers from 1 to {last.index}, or names such as {last.name!r}, not {keys}")
    return [known[x] for x in keys]


def natural_order(group: VerifiedGroup) -> Integers:
    """The powers of an element of the largest order, then each other coset of those in step with them.

    So residues come in their usual order, and a dihedral group's rotations come before its reflections.
    """
    generator = int(group.element_orders.argmax())
    powers = group.powers(generator, group.element_orders[generator])
    return np.array(list(dict.fromkeys(group.table[:, powers].ravel().tolist())))


def by_nested_cosets(group: VerifiedGroup, chain: Sequence[Mask]) -> Integers:
    """The elements, with each coset of each subgroup of a descending chain in one unbroken run."""
    place = np.argsort(natural_order(group))
    return np.lexsort([place, *(place[group.table[:, members]].min(1) for members in reversed(chain))])


@dataclass(frozen=True, eq=False)
class Cosets:
    """The cosets gH (left) or Hg (right) of a subgroup H."""

    group: VerifiedGroup
    members: Mask
    side: Side

    @classmethod
    def of(cls, group: VerifiedGroup, functions: Floats) -> Cosets:
        """The largest ones on which all the functions [element, k] are nearly constant."""
        centred = unit(functions - functions.mean(0))
        moves: dict[Side, Integers] = {"left": group.table.T, "right": group.table}
        found = [cls(group, np.all(stabilisers(group, centred, table), axis=0), side) for side, table in moves.items()]
        return max(found, key=lambda cosets: cosets.size)

    @property
    def size(self) -> int:
        return int(self.members.sum())

    @property
    def count(self) -> int:
        return self.group.order // self.size

    @property
    def number_of(self) -> Integers:
        """[element]: the number of its coset."""
        return self.group.cosets(self.members, self.side)

    def sorted_elements(self, values: Floats) -> Integers:
        """Coset by coset, from the lowest mean of the values to the highest. Without cosets, in the natural order."""
        natural, coset = natural_order(self.group), self.number_of
        if self.size == 1:
            return natural
        means = np.bincount(coset, values)
        return np.lexsort([np.argsort(natural), coset, means[coset]])

    def describe(self) -> str:
        """Such as `6 cosets gH, |H| = 4`."""
        return f"{self.count} cosets {'gH' if self.side == 'left' else 'Hg'}, |H| = {self.size}"
