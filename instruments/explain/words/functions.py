"""What a term's function is, in a word or two."""

from typing import NamedTuple

import numpy as np

from algebra.verified import Block, VerifiedGroup
from instruments.core.spectra import Integers, Mask
from instruments.explain.program import Blocks

ONE_ENTRY = 0.9  # the share of a function's energy at which it counts as a single matrix entry


class Function(NamedTuple):
    """A function on the group, described."""

    kind: str  # constant, sign, cosine, coset indicator, signed coset indicator, matrix entry, ...
    subgroup: str  # the largest on whose left or right cosets it is constant, by generators


def describe(group: VerifiedGroup, values: Integers, blocks: Blocks) -> Function:
    sides = ((values[moves] == values).all(1) for moves in (group.table, group.table.T))
    return Function(kind_of(group, values, blocks), group.subgroup_name(max(sides, key=np.count_nonzero)))


def kind_of(group: VerifiedGroup, values: Integers, blocks: Blocks) -> str:
    """The first of these that fits: the simplest word comes first."""
    levels = np.unique(values).tolist()
    block = group.blocks[blocks[0]]
    if len(levels) == 1:
        return "constant"
    if levels == [-1, 1]:
        return "sign"
    if len(blocks) == 1 and block.degree == 1:
        return "cosine"
    if len(levels) == 2 and any(_is_coset(group, values == level) for level in levels):
        return "coset indicator"
    if levels == [-1, 0, 1] and _is_coset(group, values == 1) and _is_coset(group, values == -1):
        return "signed coset indicator"
    if len(blocks) > 1:
        return "mixture of irreps"
    return "matrix entry" if _is_one_entry(block, values) else "sum of matrix entries"


def _is_coset(group: VerifiedGroup, members: Mask) -> bool:
    (listed,) = members.nonzero()
    return bool(group.generated(group.table[group.inverse[listed[0]], listed]).sum() == len(listed))


def _is_one_entry(block: Block, values: Integers) -> bool:
    """Is it xᵀρ(g)y, in some basis? Then its Fourier matrix has rank 1, or 2 if the irrep is quaternionic."""
    energies = np.linalg.svd(np.tensordot(values, block.irrep.matrices, axes=1), compute_uv=False) ** 2
    return bool(energies[: 2 if block.indicator == -1 else 1].sum() >= ONE_ENTRY * energies.sum())


def frequency(group: VerifiedGroup, block: Block) -> int | None:
    """k for cos(2πkx/m): in a cyclic group, or on the rotations of a group that is cyclic but for one reflection."""
    if group.frequencies is not None:
        return group.frequencies[block.index]
    rotations = int(group.element_orders.max())
    if block.degree != 2 or 2 * rotations != group.order or block.indicator == 0:
        return None
    cosine = block.irrep.character[group.element_orders.argmax()].real / 2
    return round(float(np.arccos(np.clip(cosine, -1, 1))) * rotations / (2 * np.pi))
