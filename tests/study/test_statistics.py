from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from study.analysis.statistics import (
    cell_interval,
    censored_sign_p,
    mean_interval,
    median_interval,
    percentile_bootstrap,
    q_values,
    resolvable,
    sign_flip_p,
)

LAWS = {
    "normal": stats.norm(),
    "uniform": stats.uniform(),
    "heavy-tailed": stats.t(3),
    "exponential": stats.expon(),
    "chi-squared": stats.chi2(1),
    "lognormal": stats.lognorm(1),
    "crowded below one": stats.beta(5, 0.5),
    "counts": stats.poisson(2),
    "yes or no": stats.bernoulli(0.8),
}


def _coverage(found, truth):
    given_one = ~np.isnan(found.low)
    return ((found.low <= truth) & (truth <= found.high))[given_one].mean()


@pytest.mark.parametrize("count", [5, 6, 8, 12, 20, 50, 150])
def test_intervals_cover_93_percent_from_five_values_on(count):
    for name, law in LAWS.items():
        values = law.rvs((6000, count), random_state=count)
        assert _coverage(cell_interval(values), law.mean()) >= 0.93, name
        assert _coverage(median_interval(values), law.median()) >= 0.93, name


def test_the_coverage_is_not_bought_with_width():
    values = np.random.default_rng(0).standard_normal((2000, 50))
    found, student = mean_interval(values), 2 * stats.t.ppf(0.975, 49) * stats.sem(values, axis=-1)
    assert 1 <= ((found.high - found.low) / student).mean() <= 1.06
    assert _coverage(median_interval(values), 0) <= 0.98


def test_a_proportion_gets_the_exact_interval():
    exact = stats.binomtest(3, 10).proportion_ci()
    assert cell_interval([1] * 3 + [0] * 7) == pytest.approx((0.3, exact.low, exact.high))


def test_the_published_interval_runs_short_on_five_values():
    found = percentile_bootstrap(np.random.default_rng(0).standard_normal((1000, 5)), resamples=600)
    assert _coverage(found, 0) == pytest.approx(0.84, abs=0.03)


@pytest.mark.parametrize("method", [mean_interval, cell_interval, median_interval, percentile_bootstrap])
def test_four_values_get_no_interval(method):
    found = method([1, 2, 4, 5])
    assert found.value == 3 and np.isnan([found.low, found.high]).all()


def test_equal_values_get_no_interval():
    assert np.isnan(cell_interval([[1.0] * 5, [0.1] * 5]).low).all()


@given(st.lists(st.integers(-9, 9), min_size=5, max_size=8).filter(sum))
def test_sign_flips_by_enumeration(differences):
    sums = np.abs(np.array(list(product((1, -1), repeat=len(differences)))) @ differences)
    assert sign_flip_p(differences) == pytest.approx((sums >= abs(sum(differences))).mean())


def test_many_differences_use_the_published_estimate():
    assert sign_flip_p(np.arange(1, 51)) == pytest.approx(1 / 20_001)


def test_false_discovery_rate():
    batteries, tests, real = 300, 20, 5
    differences = np.random.default_rng(1).standard_normal((batteries, tests, 10))
    differences[:, :real] += 1.5
    found = np.array([q_values(p) <= 0.1 for p in sign_flip_p(differences)])
    assert 0.04 < (found[:, real:].sum(1) / found.sum(1).clip(1)).mean() <= 0.1
    assert found[:, :real].mean() > 0.8


def test_q_values_skip_missing_tests():
    assert q_values([0.01, np.nan, 0.04, 0.03]) == pytest.approx([0.03, np.nan, 0.04, 0.04], nan_ok=True)


@pytest.mark.parametrize("count", [6, 7, 10])
def test_the_resolvable_difference_is_found_four_times_in_five(count):
    noise = np.random.default_rng(2).standard_normal((1000, count))
    assert (sign_flip_p(noise + resolvable(noise).mean()) <= 0.05).mean() == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("differences", [[1, 2, 3], [1, 2, 3, 4, 5], [0] * 20, [1, 2, 3, 4, 5] + [0] * 10])
def test_nothing_is_resolvable_where_the_test_cannot_reject(differences):
    assert np.isnan(resolvable(differences)) and not sign_flip_p(differences) <= 0.05


def test_a_censored_run_is_the_later_one():
    first, second = [100, 200, 300, 400, np.inf, 5], [150, np.inf, np.inf, 500, np.inf, 5]
    assert censored_sign_p(first, second) == pytest.approx(2 / 16)
    assert np.isnan(censored_sign_p([np.inf] * 5, [np.inf] * 5))


def test_three_seeds_get_no_test_of_time_to_grok():
    assert np.isnan(censored_sign_p([1, 2, 3], [4, 5, 6]))
