"""From real terms to small integers, fitted to the network's logits."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from instruments.core.spectra import Floats, Integers
from instruments.explain.extraction.logits import Spectrum
from instruments.explain.extraction.side_terms import RealTerm
from instruments.explain.program import Blocks, Term

# What a function's largest entry may be. Only a network with very small leads needs more than two digits.
SCALES = np.concatenate([np.arange(1, 100), [150, 200, 300, 500, 1000, 2000, 3000]])
LARGEST_SCORE = 2.0**50  # well below 2⁵³, so that every score is exact in float64 as well as in int64


def rounded(spectrum: Spectrum, real_terms: Sequence[RealTerm], error: float) -> list[Term]:
    """Round each function, and then the weights, to the smallest integers that lose under `error` of the energy."""
    group = spectrum.group

    @cache
    def coset_leaders(blocks: Blocks) -> Integers:
        """Reading a function at these makes it constant on its kernel's cosets exactly, not just to rounding."""
        kernel = np.all([group.blocks[block].kernel for block in blocks], axis=0)
        return group.table[:, kernel].min(1)

    if not real_terms:
        return []
    real = np.array(
        [[(spectrum.basis @ x)[coset_leaders(blocks)] for x, blocks in zip(*term, strict=True)] for term in real_terms]
    )  # [term, axis, element]
    functions, errors = np.empty(real.shape, dtype=np.int64), np.empty(len(real))
    for blocks in {term.blocks for term in real_terms}:
        own = np.array([term.blocks == blocks for term in real_terms])
        errors[own] = error / _cancellation(real[own])
        functions[own] = np.apply_along_axis(_small_integers, 2, real[own], errors[own][0], group.identity)
    weights = _whole_weights(functions, real, errors)
    functions[weights < 0, 2] *= -1  # a negative weight is easier to read as a vote against
    terms = zip(np.abs(weights).tolist(), functions, real_terms, strict=True)
    return [Term(weight, values, term.blocks) for weight, values, term in terms if weight]


def _cancellation(real: Floats) -> float:
    """The terms' own energies over that of their sum. Rounding errors do not cancel, so they count this much more."""
    by_axis = real.transpose(1, 0, 2)
    overlaps = (by_axis @ by_axis.mT).prod(0)
    return max(1.0, overlaps.trace() / overlaps.sum())


def _small_integers(values: Floats, error: float, identity: int) -> Integers:
    values = values / np.abs(values).max()
    candidates = np.rint(SCALES[:, None] * values)
    kept = (candidates @ values) ** 2 / ((candidates**2).sum(1) * (values @ values))
    chosen = candidates[np.argmax(kept >= min(1 - error, kept.max()))].astype(np.int64)
    return -chosen if chosen[identity] < 0 else chosen


def _whole_weights(functions: Integers, real: Floats, errors: Floats) -> Integers:
    """Each rounded term at the size of the real one, on the coarsest grid that keeps each within its error."""
    energies = (functions**2).sum(2)
    weights = ((functions * real).sum(2) / energies).prod(1)
    weights /= np.abs(weights).max()
    largest_score = np.abs(weights) @ np.abs(functions).max(2).prod(1)
    grids = np.unique(np.rint(np.geomspace(1, LARGEST_SCORE / largest_score, 1000)))[:, None]
    fine_enough = (((np.rint(grids * weights) / grids - weights) / weights) ** 2 <= errors).all(1)
    fine_enough[-1] = True
    return np.rint(grids[fine_enough.argmax()] * weights).astype(np.int64)
