from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from study.analysis.statistics import bootstrap, censored_sign_p, q_values, resolvable, sign_flip_p


@pytest.mark.parametrize(("count", "median", "least"), [(50, False, 0.92), (28, True, 0.91), (5, False, 0.8)])
def test_coverage(count, median, least):
    """Percentile intervals run short on few seeds: near 84% at five."""
    found = bootstrap(np.random.default_rng(0).standard_normal((1000, count)), median, resamples=600)
    assert least <= ((found.low < 0) & (found.high > 0)).mean() <= 0.97


def test_four_values_get_no_interval():
    found = bootstrap([1, 2, 3, 6])
    assert found.value == 3 and np.isnan([found.low, found.high]).all()


@given(st.lists(st.integers(-9, 9), min_size=2, max_size=8))
def test_sign_flips_by_enumeration(differences):
    sums = np.abs(np.array(list(product((1, -1), repeat=len(differences)))) @ differences)
    if sum(differences):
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


def test_the_resolvable_difference_is_found_four_times_in_five():
    noise = np.random.default_rng(2).standard_normal((1000, 10))
    assert (sign_flip_p(noise + resolvable(noise).mean()) <= 0.05).mean() == pytest.approx(0.8, abs=0.06)


def test_a_censored_run_is_the_later_one():
    first, second = [100, 200, 300, 400, np.inf, 5], [150, np.inf, np.inf, 500, np.inf, 5]
    assert censored_sign_p(first, second) == pytest.approx(2 / 16)
    assert np.isnan(censored_sign_p([np.inf], [np.inf]))
