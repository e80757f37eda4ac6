"""Writing a three-way array as a sum of few rank-one terms: a CP decomposition, by alternating least squares.

*Factors* are three arrays [..., coordinate, term], one for each axis. A leading axis holds separate attempts.
"""

import numpy as np

from instruments.core.spectra import Floats

# The ridge keeps terms from growing without bound while cancelling one another. It starts high, which leads most
# attempts to the same small solution, and ends too low to cost any fit. A ridge λ removes every term whose energy is
# below about λ^(3/2), so these are multiples of the ridge that would remove a term just worth having.
FIRST_RIDGE, LAST_RIDGE = 0.5, 0.12
DEAD = 1e-6  # a term with less of the core's energy has been removed by the ridge
SWEEPS = 70  # over the three axes, at each number of terms
HOPELESS = 2.0  # halfway through, an error this many times the wanted one will not reach it
ATTEMPTS = 10  # side by side, as long as a sweep of them all stays within SWEEP_WORK
SWEEP_WORK = 4e6  # core entries x terms x attempts
CORE_WORK = 1.5e10  # the same, over all the sweeps given to one core: a few seconds
AS_GOOD = 0.002  # attempts whose errors differ by less are told apart by sparsity

Factors = list[Floats]


def least_terms(core: Floats, basis: Floats, identity: int, error: float, most: int) -> Factors:
    """The fewest terms found that leave at most `error` of the core's energy, or the best within the limits.

    `basis` [element, coordinate] gives the functions that the coordinates stand for, and `identity` is an element.
    At most `most` terms are used.
    """
    norm = np.linalg.norm(core)
    frames, fewest = zip(*(_frame(core / norm, axis, basis[identity], error) for axis in range(3)), strict=True)
    small = np.einsum("abc,ai,bj,ck->ijk", core / norm, *frames, optimize=True)
    most = min(most, small.size // max(small.shape))  # a term for each fibre fits any array exactly
    lost = 1 - (small**2).sum()
    rng, terms, work = np.random.default_rng(0), min(max(fewest), most), 0.0
    best = [np.empty((size, 0)) for size in small.shape]
    while True:
        attempts = int(np.clip(SWEEP_WORK // (small.size * terms), 1, ATTEMPTS))
        factors = [rng.standard_normal((attempts, size, terms)) / (size * terms**0.5) ** 0.5 for size in small.shape]
        for factor, earlier in zip(factors, best, strict=True):  # the first attempt goes on from the last best
            factor[0, :, : earlier.shape[1]] = earlier
        errors = _refine(small, factors, error - lost) + lost
        close = np.flatnonzero(errors <= errors.min() + AS_GOOD * (errors.min() + AS_GOOD <= error))
        spreads = sum(_spread(basis @ frame @ factor[close]) for frame, factor in zip(frames, factors, strict=True))
        chosen = close[np.argmin(spreads)]
        alive = np.prod([(factor[chosen] ** 2).sum(0) for factor in factors], axis=0) > DEAD
        best = [factor[chosen][:, alive] for factor in factors]
        work += small.size * terms * attempts * SWEEPS
        if errors[chosen] <= error or work > CORE_WORK or terms == most:
            return [frame @ factor * np.cbrt(norm) for frame, factor in zip(frames, best, strict=True)]
        far = errors[chosen] > HOPELESS * error
        terms = min(most, terms + 1 + terms // (5 if far else 12))


def _frame(core: Floats, axis: int, at_identity: Floats, error: float) -> tuple[Floats, int]:
    """The directions along one axis that matter, and how many terms the core needs by that axis alone.

    They are the core's own singular vectors, signed to be positive at the identity. So the random starts, which are
    drawn in this frame, do not depend on how the elements are numbered.
    """
    unfolded = np.moveaxis(core, axis, 0).reshape(core.shape[axis], -1)
    energies, directions = np.linalg.eigh(unfolded @ unfolded.T)
    left_out = energies.cumsum()
    directions = directions[:, left_out > error / 10][:, ::-1]
    return directions * np.where(at_identity @ directions < 0, -1, 1), int((left_out > error).sum())


def _spread(functions: Floats) -> Floats:
    """[attempt, element, term] to [attempt]: lower where the functions are zero on more elements."""
    return (np.abs(functions).sum(1) / (np.linalg.norm(functions, axis=1) + np.finfo(float).tiny)).sum(1)


def _refine(core: Floats, factors: Factors, wanted: float) -> Floats:
    """Improve the factors in place, and return the energy that each attempt leaves."""
    identity = np.eye(factors[0].shape[-1])
    unfolded = unfoldings(core)
    for sweep, ridge in enumerate(np.geomspace(FIRST_RIDGE, LAST_RIDGE, SWEEPS) * (wanted / len(identity)) ** (2 / 3)):
        for axis in range(3):
            overlaps, gram = normal_equations(unfolded, factors, axis)
            factors[axis] = np.linalg.solve(gram + ridge * identity, overlaps.mT).mT
        if sweep == SWEEPS // 2 and (errors := energy_left(unfolded, factors)).min() > HOPELESS * wanted:
            return errors
    return energy_left(unfolded, factors)


def unfoldings(core: np.ndarray) -> list[Floats]:
    """The core as a matrix in three ways, with each axis in turn along the rows."""
    return [np.moveaxis(core, axis, 0).reshape(core.shape[axis], -1) for axis in range(3)]


def normal_equations(unfolded: list[Floats], factors: Factors, axis: int) -> tuple[Floats, Floats]:
    """With the other two factors held, the best one X along `axis` solves X · gram = overlaps."""
    first, second = (factor for other, factor in enumerate(factors) if other != axis)
    joined = first[..., :, None, :] * second[..., None, :, :]
    overlaps = unfolded[axis] @ joined.reshape(*joined.shape[:-3], -1, joined.shape[-1])
    return overlaps, (first.mT @ first) * (second.mT @ second)


def energy_left(unfolded: list[Floats], factors: Factors) -> Floats:
    overlaps, gram = normal_equations(unfolded, factors, 0)
    fitted = (factors[0] * (2 * overlaps - factors[0] @ gram)).sum((-2, -1))
    return (unfolded[0] ** 2).sum() - fitted


def dense(factors: Factors) -> Floats:
    """The array that the terms add up to."""
    first, second, third = factors
    return (first[:, None] * second) @ third.T
