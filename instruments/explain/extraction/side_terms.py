"""Terms outside the cores: those in c alone, and those that join different blocks."""

from typing import NamedTuple

import numpy as np

from instruments.core.spectra import Floats, Integers
from instruments.core.subject import Singles
from instruments.explain.program import Blocks

MOST_TERMS = 128
# A block with less than this of a function's energy is taken out of it, so that the term can be read. The vote w keeps
# nearly all, since one term can then do for every block that a product of a and b is written to.
MINOR_IN_OPERAND, MINOR_IN_VOTE = 0.05, 0.003
SWEEPS = 6


class RealTerm(NamedTuple):
    """A term before rounding."""

    coordinates: Floats  # [axis, column of the spectrum]
    blocks: tuple[Blocks, Blocks, Blocks]


def side_terms(residual: Singles, block_of_column: Integers, least_gain: float) -> list[RealTerm]:
    """Take the best rank-one term out of what the main terms leave, for as long as it holds `least_gain` of energy."""
    kept = []
    for axis in "abc":
        by_block = np.bincount(block_of_column, np.einsum(f"abc,abc->{axis}", residual, residual))
        kept.append(np.flatnonzero(by_block[block_of_column] >= MINOR_IN_OPERAND * least_gain))
    residual = residual[np.ix_(*kept)]
    found: list[RealTerm] = []
    blocks = [block_of_column[columns] for columns in kept]
    while residual.size and len(found) < MOST_TERMS:
        u, v, w = vectors = _best_term(residual, blocks)
        if w @ w < least_gain:
            break
        residual -= np.multiply.outer(np.outer(u, v), w)
        coordinates = np.zeros((3, len(block_of_column)))
        for line, columns, vector in zip(coordinates, kept, vectors, strict=True):
            line[columns] = vector
        of_a, of_b, of_c = (tuple(np.unique(block_of_column[line != 0]).tolist()) for line in coordinates)
        found.append(RealTerm(coordinates, (of_a, of_b, of_c)))
    return found


def _best_term(residual: Singles, blocks: list[Integers]) -> list[Singles]:
    """Power iteration, from the strongest pair of blocks of a and b. The size of the term is left in w."""
    by_pair = np.einsum("abc,abc->ab", residual, residual)
    strengths = np.zeros((blocks[0].max() + 1, blocks[1].max() + 1))
    np.add.at(strengths, (blocks[0][:, None], blocks[1]), by_pair)
    strengths /= np.sqrt(np.outer(np.bincount(blocks[0]), np.bincount(blocks[1])).clip(1))  # one term takes a part
    of_a, of_b = np.unravel_index(strengths.argmax(), strengths.shape)
    part = residual[np.ix_(blocks[0] == of_a, blocks[1] == of_b)].reshape(-1, residual.shape[2])
    w = np.linalg.eigh(part.T @ part).eigenvectors[:, -1]
    v = _unit(np.linalg.svd(residual @ w * (blocks[0] == of_a)[:, None] * (blocks[1] == of_b))[2][0], blocks[1])
    for _ in range(SWEEPS):
        along_w = residual @ _unit(w, blocks[2], MINOR_IN_VOTE)
        u = _unit(along_w @ v, blocks[0])
        v = _unit(u @ along_w, blocks[1])
        w = v @ np.tensordot(u, residual, axes=1)
    direction = _unit(w, blocks[2], MINOR_IN_VOTE)
    return [u, v, direction * (direction @ w)]


def _unit(vector: Singles, block_of_column: Integers, minor: float = MINOR_IN_OPERAND) -> Singles:
    """The vector without its minor blocks, at unit length."""
    energies = np.bincount(block_of_column, vector**2)
    major = energies >= min(minor * energies.sum(), energies.max())
    return (vector * major[block_of_column] / (np.sqrt(energies[major].sum()) or 1)).astype(np.float32)
