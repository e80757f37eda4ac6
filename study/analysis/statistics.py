"""Intervals and tests. Every draw is seeded, so the same values always give the same answer."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

Floats = NDArray[np.float64]

LEVEL = 0.05
POWER = 0.8
FEWEST_VALUES = 5  # for an interval or a test
FEWEST_TO_REJECT = 6  # a two-sided test of n signs gives p of at least 2 / 2**n
RESAMPLES, SIGN_DRAWS, MOST_ENUMERATED = 10_000, 20_000, 16

# A few values from a skewed law usually miss its long tail, and so look less skewed than the law is. We allow for a
# skewness of SKEW_FACTOR times the sample's, plus SKEW_ALLOWANCE / n on either side. These are small round numbers
# with which the interval covers 93% from n = 5 on for laws as skewed as the standard lognormal.
SKEW_FACTOR, SKEW_ALLOWANCE = 3, 10


class Estimate(NamedTuple):
    """Each field has one entry per row of the values. The ends are NaN where there is no interval."""

    value: Floats
    low: Floats
    high: Floats


def _without_interval(value: Floats) -> Estimate:
    return Estimate(value, np.full_like(value, np.nan), np.full_like(value, np.nan))


def mean_interval(values: ArrayLike) -> Estimate:
    """The mean along the last axis, with Student's 95% interval widened for skewness.

    Skewness g moves the quantile t of the studentised mean by g (2t² + 1) / (6√n): the first Cornish-Fisher term.
    We only ever move an end outwards. Values that are all equal say nothing of their spread, and get no interval.
    """
    data = np.asarray(values, dtype=float)
    count, mean = data.shape[-1], data.mean(-1)
    if count < FEWEST_VALUES:
        return _without_interval(mean)
    spread = np.where(np.ptp(data, axis=-1) > 0, data.std(-1, ddof=1), np.nan)
    scores = (data - mean[..., None]) / spread[..., None]
    skewness = (scores**3).sum(-1) * count / ((count - 1) * (count - 2))

    t = stats.t.ppf(1 - LEVEL / 2, count - 1)
    shift_per_skewness = (2 * t**2 + 1) / (6 * np.sqrt(count))
    below = t + shift_per_skewness * np.maximum(0, SKEW_ALLOWANCE / count - SKEW_FACTOR * skewness)
    above = t + shift_per_skewness * np.maximum(0, SKEW_ALLOWANCE / count + SKEW_FACTOR * skewness)
    error = spread / np.sqrt(count)
    return Estimate(mean, mean - below * error, mean + above * error)


def cell_interval(values: ArrayLike) -> Estimate:
    """As `mean_interval`, but a row of both zeros and ones is a proportion, and gets Clopper and Pearson's."""
    data = np.asarray(values, dtype=float)
    mean, low, high = mean_interval(data)
    count, ones = data.shape[-1], (data == 1).sum(-1)
    is_proportion = np.isin(data, (0, 1)).all(-1) & ~np.isnan(low)
    return Estimate(
        mean,
        np.where(is_proportion, stats.beta.ppf(LEVEL / 2, ones, count - ones + 1), low),
        np.where(is_proportion, stats.beta.ppf(1 - LEVEL / 2, ones + 1, count - ones), high),
    )


def median_interval(values: ArrayLike) -> Estimate:
    """The median along the last axis, between two of the sorted values.

    The number of values below the true median is binomial, whatever their law. So the interval covers at least 95%,
    except that the whole range of five values covers 15/16.
    """
    data = np.sort(np.asarray(values, dtype=float), axis=-1)
    count, median = data.shape[-1], np.median(data, axis=-1)
    if count < FEWEST_VALUES:
        return _without_interval(median)
    left_out = max(0, int(stats.binom.ppf(LEVEL / 2, count, 0.5)) - 1)
    return Estimate(median, data[..., left_out], data[..., count - 1 - left_out])


def percentile_bootstrap(values: ArrayLike, median: bool = False, resamples: int = RESAMPLES) -> Estimate:
    """The published reading's interval, of the mean or the median. It covers about 84% at five values."""
    data, statistic = np.asarray(values, dtype=float), np.median if median else np.mean
    centre = statistic(data, axis=-1)
    if data.shape[-1] < FEWEST_VALUES:
        return _without_interval(centre)
    batch, rng = max(1, 2**20 // data.size), np.random.default_rng(0)
    found = stats.bootstrap(
        (data,), statistic, n_resamples=resamples, batch=batch, axis=-1, method="percentile", rng=rng
    )
    return Estimate(centre, *found.confidence_interval)


def sign_flip_p(differences: ArrayLike) -> Floats:
    """Two-sided, on the absolute mean along the last axis. NaN where there are too few."""
    data = np.asarray(differences, dtype=float)
    if data.shape[-1] < FEWEST_VALUES:
        return np.full(data.shape[:-1], np.nan)
    test = partial(stats.permutation_test, permutation_type="samples", alternative="greater", vectorized=True, axis=-1)
    draws = np.inf if data.shape[-1] <= MOST_ENUMERATED else SIGN_DRAWS
    batch, rng = max(1, 2**20 // data.size), np.random.default_rng(0)
    return test((data,), lambda x, axis: np.abs(x.mean(axis)), n_resamples=draws, batch=batch, rng=rng).pvalue


def resolvable(differences: ArrayLike) -> Floats:
    """The smallest true difference that the sign-flip test at 5% would find about four times in five.

    It is NaN where the test could not have rejected, since too few of the differences have a sign to flip.
    """
    data = np.asarray(differences, dtype=float)
    count = data.shape[-1]
    if count < FEWEST_TO_REJECT:
        return np.full(data.shape[:-1], np.nan)
    if count == FEWEST_TO_REJECT:  # the test rejects only if all six have one sign
        in_deviations = stats.norm.ppf(POWER ** (1 / count))
    else:
        in_deviations = stats.t.ppf([1 - LEVEL / 2, POWER], count - 1).sum() / np.sqrt(count)
    can_reject = np.count_nonzero(data, axis=-1) >= FEWEST_TO_REJECT
    return np.where(can_reject, in_deviations * data.std(-1, ddof=1), np.nan)


def q_values(p_values: ArrayLike) -> Floats:
    """Benjamini-Hochberg: a test survives at any rate of at least its q. Missing tests are not counted."""
    found = np.array(p_values, dtype=float)
    tested = ~np.isnan(found)
    if tested.any():
        found[tested] = stats.false_discovery_control(found[tested])
    return found


def censored_sign_p(first: ArrayLike, second: ArrayLike) -> float:
    """The exact sign test on paired grok epochs. A censored run is infinity: later than any that grokked."""
    earlier, later = int(np.less(first, second).sum()), int(np.greater(first, second).sum())
    if np.size(first) < FEWEST_VALUES or not earlier + later:
        return np.nan
    return stats.binomtest(earlier, earlier + later).pvalue
