"""Real isotypic blocks: a self-conjugate irrep, or an irrep with its conjugate, as functions on the group."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from algebra.arrays import Floats, Integers, Mask, read_only
from algebra.characters import CharacterTable
from algebra.irreps.numeric import one_copy
from algebra.irreps.representation import Irrep


@dataclass(frozen=True, eq=False, repr=False)
class Block:
    """The real functions on the group that one irrep's matrix entries span. `group.blocks` lists them.

    For a cyclic group, a block is the cosine and sine of one frequency. Block 0 holds the constants. The projector
    onto a block is `basis @ basis.T`.

    >>> load_group("C5").blocks[1].rank, load_group("S3").blocks[2]
    (2, Block(2, 2a, rank=4))
    """

    index: int
    irrep: Irrep  # its first member
    basis: Floats  # [element, rank]: orthonormal

    def __repr__(self) -> str:
        return f"Block({self.index}, {self.name}, rank={self.rank})"

    @property
    def irreps(self) -> tuple[int, ...]:
        """The index of its irrep, and of the conjugate if that is another."""
        return tuple(sorted({self.irrep.index, int(self.irrep.characters.conjugate[self.irrep.index])}))

    @property
    def name(self) -> str:
        """Its irreps' names, such as 2a or 1b+1c."""
        return "+".join(self.irrep.characters.names[index] for index in self.irreps)

    @property
    def degree(self) -> int:
        """Its irrep's degree."""
        return self.irrep.degree

    @property
    def indicator(self) -> int:
        """Its irrep's Frobenius-Schur indicator."""
        return self.irrep.indicator

    @property
    def rank(self) -> int:
        """Its dimension as a space of functions: the degree squared, or twice that for a conjugate pair."""
        return self.basis.shape[1]

    @property
    def real_dim(self) -> int:
        """The size of its `real_matrices`."""
        return self.degree * (1 if self.indicator == 1 else 2)

    @property
    def kernel(self) -> Mask:
        """[element]: does its irrep send this element to the identity matrix?"""
        characters = self.irrep.characters
        return characters.kernels[self.irrep.index, characters.group.class_of]

    @cached_property
    def real_matrices(self) -> Floats:
        """[element, real_dim, real_dim]: the block's irreducible representation over the reals, orthogonal."""
        matrices = self.irrep.matrices
        if self.indicator != 1:
            return read_only(np.block([[matrices.real, -matrices.imag], [matrices.imag, matrices.real]]))
        if matrices.imag.any():
            return read_only(one_copy(self.irrep.characters.group, self.basis, self.degree))
        return read_only(matrices.real)


def block_layout(characters: CharacterTable) -> tuple[Integers, Integers]:
    """Each block's first irrep, and its rank."""
    (first,) = np.nonzero(characters.conjugate >= np.arange(len(characters.conjugate)))
    return first, characters.degrees[first] ** 2 * (1 + (characters.indicators[first] == 0))


def block_bases(irreps: Sequence[Irrep]) -> Floats:
    """[element, column]: the blocks' bases side by side, from Schur's relations for the matrix entries."""
    columns = []
    for index, rank in zip(*block_layout(irreps[0].characters), strict=True):
        matrices = irreps[index].matrices
        entries = matrices.reshape(len(matrices), -1) * np.sqrt(rank / matrices.shape[1] / len(matrices))
        parts = np.hstack([entries.real, entries.imag]) if entries.imag.any() else entries.real
        if parts.shape[1] > rank:  # real and imaginary parts span one space twice; their Gram matrix projects
            parts = parts @ np.linalg.eigh(parts.T @ parts).eigenvectors[:, -rank:]
        columns.append(parts.T)
    return np.vstack(columns).T


def make_blocks(irreps: Sequence[Irrep], basis: Floats) -> tuple[Block, ...]:
    first, ranks = block_layout(irreps[0].characters)
    bases = np.split(basis, ranks.cumsum()[:-1], axis=1)
    return tuple(Block(j, irreps[index], bases[j]) for j, index in enumerate(first))
