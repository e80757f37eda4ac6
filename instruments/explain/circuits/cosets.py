"""The subgroup on whose cosets a function is constant, found from the function's own translates."""

import numpy as np

from algebra.verified import VerifiedGroup
from instruments.core.spectra import Floats, Integers, Mask

# A function counts as constant on the cosets of H if their means hold this share of its energy.
CONSTANT = 0.9


def unit(functions: Floats) -> Floats:
    """Each column at length 1, or left at zero."""
    lengths = np.linalg.norm(functions, axis=0)
    return functions / np.where(lengths > 0, lengths, 1)


def overlaps(moves: Integers, functions: Floats, others: Floats) -> Floats:
    """[s, column]: the sum over g of functions[moves[s, g]] · others[g]."""
    moving, still = (np.ascontiguousarray(x, dtype=np.float32) for x in (functions, others))
    return np.array([np.einsum("gk,gk->k", moving[move], still) for move in moves], dtype=float)


def stabilisers(group: VerifiedGroup, functions: Floats, moves: Integers) -> Mask:
    """[column, element]: for each unit function, the subgroup of the moves that leave it nearly as it is.

    With the Cayley table as the moves, the function is constant on the cosets Hg. With its transpose, on gH.
    """
    known: dict[bytes, Mask] = {}

    def generated(members: Mask) -> Mask:
        if members.tobytes() not in known:
            known[members.tobytes()] = group.generated(np.flatnonzero(members))
        return known[members.tobytes()]

    def stabiliser(kept: Floats) -> Mask:
        # A smooth function is nearly kept by small moves, which generate too much. Then ask for a closer match.
        subgroups = (generated(kept >= closeness) for closeness in (CONSTANT, 0.98, 0.999))
        return next(
            (members for members in subgroups if kept[members].mean() >= CONSTANT), group.mask([group.identity])
        )

    return np.array([stabiliser(kept) for kept in overlaps(moves, functions, functions).T]).reshape(-1, group.order)
