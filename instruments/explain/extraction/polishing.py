"""Moving the terms as little as possible, so that they keep the network's own lead where least squares lost it.

Least squares counts every logit alike, and the few that decide a close call can be among those that it fits worst.
Each function stays within its blocks, so the terms cannot learn single pairs.
"""

from typing import NamedTuple

import numpy as np

from instruments.core.spectra import Floats, Integers
from instruments.explain.extraction.logits import Spectrum
from instruments.explain.extraction.side_terms import RealTerm
from instruments.explain.program import Scorer, chunks

WANTED_LEAD = 0.15  # of the network's own lead, on the pair or at the median, whichever is less
WATCHED_LEAD = 0.3  # of the median lead: rivals that come closer than this enter the fit
MOST_RIVALS = 4096  # the closest
PRESSURE = 0.05  # the share of the energy that it is worth moving, to mend a shortfall of one median lead
MOST_MOVED = 0.01  # of the energy; beyond this the terms are left as they were
ROUNDS, STEPS = 3, 60


class _Contests(NamedTuple):
    """Pairs on which some rival comes close to the network's answer."""

    pairs: Integers
    rivals: Integers


def polished(spectrum: Spectrum, terms: list[RealTerm]) -> list[RealTerm]:
    from scipy.optimize import minimize

    start = np.array([term.coordinates for term in terms]).transpose(1, 2, 0)  # [axis, column, term]
    lengths = np.linalg.norm(start, axis=1, keepdims=True)
    start = start / lengths * np.cbrt(lengths.prod(0))
    free = np.array([[np.isin(spectrum.block_of_column, blocks) for blocks in term.blocks] for term in terms])
    free = free.transpose(1, 2, 0)

    def placed(values: Floats) -> Floats:
        factors = np.zeros_like(start)
        factors[free] = values
        return factors

    def cost(values: Floats, contests: _Contests) -> tuple[float, Floats]:
        factors = placed(values)
        (moved, pull), (short, push) = _moved(start, factors), _shortfall(spectrum, factors, contests)
        return moved + PRESSURE * short, (pull + PRESSURE * push)[free]

    factors, watched = start, np.empty(0, dtype=np.int64)
    for _ in range(ROUNDS):
        watched = np.union1d(watched, _close_calls(spectrum, factors))
        contests = _Contests(*np.divmod(watched, spectrum.group.order))
        best = minimize(cost, factors[free], args=(contests,), jac=True, method="L-BFGS-B", options={"maxiter": STEPS})
        factors = placed(best.x)
    if _moved(start, factors)[0] > MOST_MOVED:
        return terms
    return [RealTerm(factors[:, :, place], term.blocks) for place, term in enumerate(terms)]


def _close_calls(spectrum: Spectrum, factors: Floats) -> Integers:
    """The closest contests, each as pair * n + rival."""
    n, scorer = spectrum.group.order, Scorer(*(spectrum.basis @ factors))
    found, gaps = np.empty(0, dtype=np.int64), np.empty(0)
    for pairs in chunks(np.arange(n * n), n):
        scores, own = scorer.scores(pairs), (np.arange(len(pairs)), spectrum.answers[pairs])
        behind = scores[own][:, None] - scores
        behind[own] = np.inf
        close = np.flatnonzero(behind < WATCHED_LEAD * spectrum.usual_lead)
        found, gaps = np.append(found, pairs[0] * n + close), np.append(gaps, behind.ravel()[close])
        if len(gaps) > MOST_RIVALS:
            closest = np.argpartition(gaps, MOST_RIVALS)[:MOST_RIVALS]
            found, gaps = found[closest], gaps[closest]
    return found


def _moved(start: Floats, factors: Floats) -> tuple[float, Floats]:
    """The energy of the difference between two sums of terms, and its gradient."""
    own, crossed = factors.mT @ factors, start.mT @ factors
    energy = own.prod(0).sum() - 2 * crossed.prod(0).sum() + (start.mT @ start).prod(0).sum()

    def of_the_others(products: Floats) -> Floats:
        return np.roll(products, 1, axis=0) * np.roll(products, 2, axis=0)

    return float(energy), 2 * (factors @ of_the_others(own) - start @ of_the_others(crossed))


def _shortfall(spectrum: Spectrum, factors: Floats, contests: _Contests) -> tuple[float, Floats]:
    """The squared shortfalls of the lead, in median leads and weighted by confidence, and their gradient."""
    from scipy.sparse import csr_array

    n, (pairs, rivals) = spectrum.group.order, contests
    (a, b), answers, confidence = np.divmod(pairs, n), spectrum.answers[pairs], spectrum.confidence[pairs]
    left, right, votes = spectrum.basis @ factors
    u, v, w = left[a], right[b], (votes[answers] - votes[rivals]) / spectrum.usual_lead
    short = np.maximum(WANTED_LEAD * confidence - np.einsum("pt,pt,pt->p", u, v, w), 0)
    slopes = -2 * confidence**2 * short

    def gathered(elements: Integers, values: Floats) -> Floats:
        return csr_array((slopes, (elements, np.arange(len(pairs)))), shape=(n, len(pairs))) @ values

    for_votes = (gathered(answers, u * v) - gathered(rivals, u * v)) / spectrum.usual_lead
    gradient = spectrum.basis.T @ np.array([gathered(a, v * w), gathered(b, u * w), for_votes])
    return float(((confidence * short) ** 2).sum()), gradient
