"""Each irrep is a unitary homomorphism with the right traces, and the blocks split the functions on G."""

from collections.abc import Sequence

import numpy as np

from algebra.arrays import Floats
from algebra.characters import CharacterTable
from algebra.errors import BrokenLaw
from algebra.irreps.blocks import block_layout
from algebra.irreps.monomial import Monomial
from algebra.irreps.representation import Irrep

TOLERANCE = 1e-9  # for data in floating point; residuals are near 1e-14


def check_irreps(characters: CharacterTable, irreps: Sequence[Irrep]) -> None:
    if [irrep.index for irrep in irreps] != list(range(len(characters.degrees))):
        raise BrokenLaw("there must be one irrep for each character")
    for irrep in irreps:
        if not irrep.residual <= TOLERANCE:
            raise BrokenLaw(
                f"irrep {irrep.name} is not a unitary homomorphism with its character as trace: "
                f"the residual is {irrep.residual:.2g}"
            )
    _check_monomials(characters, {x.index: x.form for x in irreps if isinstance(x.form, Monomial)})


def _check_monomials(characters: CharacterTable, forms: dict[int, Monomial]) -> None:
    """Exactly, and all at once: their direct sum is one monomial representation."""
    group, ring, indices = characters.group, characters.ring, np.array(list(forms))
    degrees = characters.degrees[indices]
    starts, owner = degrees.cumsum() - degrees, indices.repeat(degrees)
    targets, phases = (np.hstack(parts) for parts in zip(*forms.values(), strict=True))

    def require(broken: np.ndarray, owners: np.ndarray, failure: str) -> None:
        if broken.any():
            raise BrokenLaw(f"irrep {characters.names[owners[broken.any(0).argmax()]]} {failure}")

    require((targets < 0) | (targets >= degrees.repeat(degrees)), owner, "has an entry outside its matrix")
    targets = targets + starts.repeat(degrees).astype(np.int16)
    fixed = targets == np.arange(len(owner))
    # With ρ(1) = 1, a homomorphism's monomial matrices are invertible, and so unitary.
    require((~fixed | (phases != 0))[[group.identity]], owner, "is not a homomorphism: ρ(1) is not 1")
    for s in group.generators:
        products = group.table[:, s]
        turned = (phases.take(targets[s], axis=1) + phases[s]) % group.order
        broken = (targets[products] != targets.take(targets[s], axis=1)) | (phases[products] != turned)
        require(broken, owner, f"is not a homomorphism: ρ(g) ρ({s}) is not always ρ(g*{s})")
    # Two characters that agree modulo the prime are equal.
    chosen = group.class_representatives
    traces = np.add.reduceat(ring.residue_roots[phases[chosen]] * fixed[chosen], starts, axis=1) % ring.prime
    require(traces != characters.residues[indices].T, indices, "does not have its character as trace")


def check_blocks(characters: CharacterTable, basis: Floats) -> None:
    """The bases together are orthonormal, and Σ_j j P_j, built from the characters, acts on block j as j."""
    group, (first, ranks) = characters.group, block_layout(characters)
    n, numbers = group.order, np.arange(len(first))
    if basis.shape != (n, n) or not np.abs(basis.T @ basis - np.eye(n)).max() <= TOLERANCE:
        raise BrokenLaw("the blocks' projectors are not complete and orthogonal")
    kernel = (numbers * ranks / characters.degrees[first] / n) @ characters.numbers[first].real
    images = kernel[group.class_of][group.table[:, group.inverse]] @ basis
    if not np.abs(images - basis * numbers.repeat(ranks)).max() <= TOLERANCE:
        raise BrokenLaw("a block's basis does not span the image of its character's projector")
