"""The terms of a large core that is simply a character, which are known without a search."""

import numpy as np

from algebra.verified import Block
from instruments.core.spectra import Floats
from instruments.explain.extraction.decomposition import Factors, dense

# With fewer terms than the first, a search is quick and finds fewer still. The second bounds the memory.
FEWEST_TERMS, MOST_TERMS = 120, 1600


def whole_product(core: Floats, block: Block, error: float) -> Factors | None:
    """The schoolbook product tr(ρ(a)ρ(b)ρ(c)⁻¹), if a multiple of it leaves at most `error` of the core's energy."""
    if not FEWEST_TERMS <= block.degree**3 * (1 if block.indicator == 1 else 3) <= MOST_TERMS:
        return None
    # A complex character has a real and an imaginary part, and the core may be any mixture of the two.
    phases = [1, 1j] if block.indicator == 0 else [1]
    parts = [dense(_terms(block, phase)) for phase in phases]
    sizes = [(core * part).sum() / (part**2).sum() for part in parts]
    fitted = sum(size**2 * (part**2).sum() for size, part in zip(sizes, parts, strict=True))
    return _terms(block, np.dot(sizes, phases)) if fitted >= (1 - error) * (core**2).sum() else None


def _terms(block: Block, scale: complex) -> Factors:
    """The real part of scale · Σ ρ(a)[i, k] ρ(b)[k, j] conj(ρ(c)[i, j]), in the block's coordinates."""
    matrices: np.ndarray = block.real_matrices if block.indicator == 1 else block.irrep.matrices
    i, k, j = np.indices(3 * (block.degree,)).reshape(3, -1)
    x, y, z = matrices[:, i, k], matrices[:, k, j], scale * matrices[:, i, j].conj()
    if block.indicator == 1:
        functions = [x, y, z.real]
    else:  # Gauss's three real products for a complex one
        functions = [np.hstack([part.real, part.imag, part.real + part.imag]) for part in (x, y)]
        functions.append(np.hstack([z.imag + z.real, z.imag - z.real, -z.imag]))
    factors = [block.basis.T @ values for values in functions]
    sizes = np.prod([np.linalg.norm(factor, axis=0) for factor in factors], axis=0)
    return [factor[:, sizes > 1e-9 * sizes.max()] for factor in factors]
