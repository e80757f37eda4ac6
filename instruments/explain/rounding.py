"""From real terms to small integers, fitted to the network's logits."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from instruments.core.spectra import Floats, Integers
from instruments.explain.decomposition import normal_equations, unfoldings
from instruments.explain.logits import Spectrum
from instruments.explain.program import Blocks, Term
from instruments.explain.side_terms import RealTerm

# With entries up to 99, weights up to 10⁶ and fewer than 9,000 terms, every score is below 2⁵³.
LARGEST_ENTRY = 99
LARGEST_WEIGHT = 10**6


def rounded(spectrum: Spectrum, real_terms: Sequence[RealTerm], error: float) -> list[Term]:
    """Round each function, and then the weights, to the smallest integers that lose under `error` of the energy."""
    group, basis = spectrum.group, spectrum.basis

    @cache
    def coset_leaders(blocks: Blocks) -> Integers:
        """Reading a function at these makes it constant on its kernel's cosets exactly, not just to rounding."""
        kernel = np.all([group.blocks[block].kernel for block in blocks], axis=0)
        return group.table[:, kernel].min(1)

    def whole(coordinates: Floats, blocks: Blocks) -> Integers:
        return _small_integers((basis @ coordinates)[coset_leaders(blocks)], error, group.identity)

    if not real_terms:
        return []
    functions = np.array([list(map(whole, *term)) for term in real_terms])  # [term, axis, element]
    weights = _whole_weights(*_weight_equations(spectrum, functions), error)
    # A negative weight is easier to read as a vote against.
    functions[weights < 0, 2] *= -1
    terms = zip(np.abs(weights).tolist(), functions, real_terms, strict=True)
    return [Term(weight, values, term.blocks) for weight, values, term in terms if weight]


def _small_integers(values: Floats, error: float, identity: int) -> Integers:
    values = values / np.abs(values).max()
    candidates = np.rint(np.arange(1, LARGEST_ENTRY + 1)[:, None] * values)
    kept = (candidates @ values) ** 2 / ((candidates**2).sum(1) * (values @ values))
    chosen = candidates[np.argmax(kept >= min(1 - error, kept.max()))].astype(np.int64)
    return -chosen if chosen[identity] < 0 else chosen


def _weight_equations(spectrum: Spectrum, functions: Integers) -> tuple[Floats, Floats]:
    """The terms' inner products with one another, and with the logits."""
    left, right, votes = functions.transpose(1, 2, 0).astype(float)
    votes -= votes.mean(0)
    gram = (left.T @ left) * (right.T @ right) * (votes.T @ votes)
    factors = [(spectrum.basis.T @ factor).astype(np.float32) for factor in (left, right, votes)]
    overlaps, _ = normal_equations(unfoldings(spectrum.coordinates), factors, 0)
    return gram, (overlaps * factors[0]).sum(0, dtype=float)


def _whole_weights(gram: Floats, overlaps: Floats, error: float) -> Integers:
    """Least squares, on the coarsest grid that keeps every term's own size to within the error."""
    sizes = np.sqrt(gram.diagonal())
    weights = np.linalg.solve(gram / np.outer(sizes, sizes) + 1e-6 * np.eye(len(gram)), overlaps / sizes) / sizes
    weights /= np.abs(weights).max()
    grids = np.unique(np.rint(np.geomspace(1, LARGEST_WEIGHT, 400)))[:, None]
    # Terms are often small beside the whole and still needed, so each is held to its own size, down to a floor.
    floor = 0.03 * np.abs(weights * sizes).max() / sizes
    slips = ((np.rint(grids * weights) / grids - weights) / np.maximum(np.abs(weights), floor)) ** 2
    worst = slips.max(1)
    return np.rint(grids[np.argmax(worst <= max(error, worst.min()))] * weights).astype(np.int64)
