"""Choosing, among the many decompositions of a core that fit alike, one whose functions take the values 0 and ±1."""

import numpy as np

from instruments.core.spectra import Floats, Mask
from instruments.explain.extraction.decomposition import Factors, energy_left, normal_equations, unfoldings

MOST_TERMS = 12  # a longer decomposition is not read term by term, and trying would be slow
IN_BLOCK = 0.99  # the share of a simple function's energy that must lie in the block
ALREADY = 0.9995  # a function whose cosine with a simple one is above this takes its place with no new fit
ALLOWANCE = 0.005  # of the core's energy: what simplicity may cost
BULK = 1.5  # how far the terms' own energies may grow, by cancelling one another
SWEEPS = 8


def simplified(core: Floats, factors: Factors, basis: Floats) -> Factors:
    """Replace one function after another by the nearest simple one, fit the rest again, and keep what fits."""
    count = factors[0].shape[1]
    if count > MOST_TERMS or core.size == 1:
        return factors
    unfolded = unfoldings(core)
    allowed = energy_left(unfolded, factors) + ALLOWANCE * (core**2).sum()
    largest_bulk = BULK * _bulk(factors)
    held, tried = np.zeros((2, 3, count), dtype=bool)
    while not tried.all():
        current = np.hstack(factors)
        simple, cosines = _nearest_simple(current, basis)
        place = int(np.where(tried.ravel(), -np.inf, cosines).argmax())
        if cosines[place] <= 0:
            break
        axis, term = divmod(place, count)
        tried[axis, term] = held[axis, term] = True
        trial = [factor.copy() for factor in factors]
        trial[axis][:, term] = simple[:, place] * np.linalg.norm(current[:, place])
        if cosines[place] < ALREADY:
            _refit(unfolded, trial, held)
        if energy_left(unfolded, trial) <= allowed and _bulk(trial) <= largest_bulk:
            factors = trial
        else:
            held[axis, term] = False
    return factors


def _bulk(factors: Factors) -> float:
    return float(np.prod([(factor**2).sum(0) for factor in factors], axis=0).sum())


def _nearest_simple(coordinates: Floats, basis: Floats) -> tuple[Floats, Floats]:
    """For each column, a nearby function of the block with values 0 and ±1, at unit norm, and its cosine with it.

    Round, project back on the block, and repeat. The cosine is 0 if that settles on no such function.
    """
    moved = coordinates
    for _ in range(3):
        values = basis @ moved
        rounded = np.rint(values / np.abs(values).max(0))
        moved = basis.T @ rounded
    lengths = np.linalg.norm(moved, axis=0)
    cosines = (moved * coordinates).sum(0) / (lengths * np.linalg.norm(coordinates, axis=0))
    return moved / lengths, np.where(lengths**2 >= IN_BLOCK * (rounded**2).sum(0), cosines, 0)


def _refit(unfolded: list[Floats], factors: Factors, held: Mask) -> None:
    """Least squares in place, in which a held function may change only its size."""
    for _ in range(SWEEPS):
        for axis, factor in enumerate(factors):
            overlaps, gram = normal_equations(unfolded, factors, axis)
            free = ~held[axis]
            if free.any():
                inner = gram[free][:, free]
                steady = inner + 1e-3 * np.diag(inner.diagonal())  # damped, so that no two terms run off together
                factor[:, free] += np.linalg.solve(steady, (overlaps - factor @ gram)[:, free].T).T
            else:
                factor *= np.linalg.lstsq(gram * (factor.T @ factor), (overlaps * factor).sum(0))[0]
