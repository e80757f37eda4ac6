"""Intervals and tests. Every draw is seeded, so the same values always give the same answer."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

Floats = NDArray[np.float64]

FEWEST_FOR_INTERVAL = 5
RESAMPLES, SIGN_DRAWS, MOST_ENUMERATED = 10_000, 20_000, 16


class Estimate(NamedTuple):
    """Each field has one entry per row of the values. The ends are NaN where there are too few."""

    value: Floats
    low: Floats
    high: Floats


def bootstrap(values: ArrayLike, median: bool = False, resamples: int = RESAMPLES) -> Estimate:
    """The mean or median along the last axis, with its 95% percentile interval."""
    data, statistic = np.asarray(values, dtype=float), np.median if median else np.mean
    centre = statistic(data, axis=-1)
    if data.shape[-1] < FEWEST_FOR_INTERVAL:
        return Estimate(centre, np.full_like(centre, np.nan), np.full_like(centre, np.nan))
    batch, rng = max(1, 2**20 // data.size), np.random.default_rng(0)
    found = stats.bootstrap(
        (data,), statistic, n_resamples=resamples, batch=batch, axis=-1, method="percentile", rng=rng
    )
    return Estimate(centre, *found.confidence_interval)


def sign_flip_p(differences: ArrayLike) -> Floats:
    """Two-sided, on the absolute mean along the last axis."""
    data = np.asarray(differences, dtype=float)
    test = partial(stats.permutation_test, permutation_type="samples", alternative="greater", vectorized=True, axis=-1)
    draws = np.inf if data.shape[-1] <= MOST_ENUMERATED else SIGN_DRAWS
    batch, rng = max(1, 2**20 // data.size), np.random.default_rng(0)
    return test((data,), lambda x, axis: np.abs(x.mean(axis)), n_resamples=draws, batch=batch, rng=rng).pvalue


def resolvable(differences: ArrayLike) -> Floats:
    """The smallest true difference that a test at 5% would find four times in five, by the t approximation."""
    data = np.asarray(differences, dtype=float)
    if (count := data.shape[-1]) < 2:
        return np.full(data.shape[:-1], np.nan)
    return stats.t.ppf([0.975, 0.8], count - 1).sum() * data.std(-1, ddof=1) / np.sqrt(count)


def q_values(p_values: ArrayLike) -> Floats:
    """Benjamini-Hochberg: a test survives at any rate of at least its q. Missing tests are not counted."""
    found = np.array(p_values, dtype=float)
    if (tested := ~np.isnan(found)).any():
        found[tested] = stats.false_discovery_control(found[tested])
    return found


def censored_sign_p(first: ArrayLike, second: ArrayLike) -> float:
    """The exact sign test on paired grok epochs. A censored run is infinity: later than any that grokked."""
    earlier, later = int(np.less(first, second).sum()), int(np.greater(first, second).sum())
    return stats.binomtest(earlier, earlier + later).pvalue if earlier + later else np.nan
