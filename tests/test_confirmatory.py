"""The plan's confirmatory tests, on made-up seeds whose answers are known."""

from math import comb

import numpy as np
import pandas as pd
import pytest

from results.findings import confirmatory
from results.findings.confirmatory import STUDY_FITS, groks_sooner, leans_more_on_squaring, loss_accounts_for_fits

SQUARING = "power_2_used_excess"
NOISE = np.random.default_rng(0).normal(0, 0.01, (2, 150))


def _seeds(**epochs):
    """A seed whose epoch is NaN is censored."""
    rows = [
        {"cell": cell, "seed": seed, "grok_epoch": epoch, "outcome": "censored" if np.isnan(epoch) else "grokked"}
        for cell, values in epochs.items()
        for seed, epoch in enumerate(values)
    ]
    return pd.DataFrame(rows)


def _readings(measure, **values):
    rows = [(cell, seed, measure, x) for cell, column in values.items() for seed, x in enumerate(column)]
    return pd.DataFrame(rows, columns=["cell", "seed", "measure", "value"])


def _race(wins, losing_epoch=3000.0):
    """The first cell is sooner in all fifty old seeds, and in so many of the hundred fresh ones."""
    first = [1000.0] * (50 + wins) + [losing_epoch] * (100 - wins)
    return {"seeds": _seeds(a=first, b=[2000.0] * 150)}


@pytest.mark.parametrize(
    ("wins", "verdict"), [(62, "Confirmed"), (61, "Not confirmed"), (50, "Not confirmed"), (38, "Reversed")]
)
def test_the_sign_test_is_binomial_on_the_fresh_seeds_alone(wins, verdict):
    found = groks_sooner(_race(wins), "a", "b")
    tail = sum(comb(100, k) for k in range(max(wins, 100 - wins), 101)) / 2**100
    assert (found.pairs, found.lower, found.higher, found.verdict) == (100, wins, 100 - wins, verdict)
    assert found.p == pytest.approx(min(1, 2 * tail))


def test_a_censored_seed_is_the_later_and_has_no_part_in_the_mean():
    found = groks_sooner(_race(30, losing_epoch=np.nan), "a", "b")
    assert (found.lower, found.higher, found.difference, found.verdict) == (30, 70, -1000, "Reversed")


def test_the_sign_tests_direction_is_that_of_the_counts_and_not_of_the_mean():
    found = groks_sooner(_race(70, losing_epoch=50_000.0), "a", "b")
    assert found.difference > 0 and found.confirmed


def _squaring(old, fresh):
    shift = np.where(np.arange(150) < 50, old, fresh)
    return _race(50) | {"measurements": _readings(SQUARING, a=NOISE[0] + shift, b=NOISE[1])}


@pytest.mark.parametrize(
    ("old", "fresh", "verdict"), [(-1, 0.01, "Confirmed"), (1, 0, "Not confirmed"), (1, -0.01, "Reversed")]
)
def test_squaring_is_judged_on_the_fresh_seeds_alone(old, fresh, verdict):
    found = leans_more_on_squaring(_squaring(old, fresh), "a", "b")
    assert (found.pairs, found.verdict) == (100, verdict)
    assert found.low < fresh < found.high


def test_squaring_leaves_out_a_pair_with_a_censored_seed():
    tables = _race(8, losing_epoch=np.nan) | {"measurements": _readings(SQUARING, a=1 + NOISE[0], b=NOISE[1])}
    found = leans_more_on_squaring(tables, "a", "b")
    assert (found.pairs, found.p) == (8, pytest.approx(2 / 2**8))


@pytest.mark.parametrize("test", [groks_sooner, leans_more_on_squaring])
def test_a_seed_that_has_not_ended_is_refused(test):
    tables = _squaring(0, 0)
    tables["seeds"].loc[149, "outcome"] = "running"
    with pytest.raises(ValueError, match=r"a lacks 1 of the seeds .* seed 149"):
        test(tables, "a", "b")


def test_a_missing_reading_is_refused():
    tables = _squaring(0, 0)
    tables["measurements"] = tables["measurements"].drop(index=77)
    with pytest.raises(ValueError, match="seed 77 of a has no reading"):
        leans_more_on_squaring(tables, "a", "b")


def _losses(float32_offsets, exact_offsets):
    """Each cell's fits lie so far above the study's."""
    readings, summary = [], []
    for (measure, theirs), ours, exact in zip(STUDY_FITS.items(), float32_offsets, exact_offsets, strict=True):
        readings.append(_readings(measure, float32=theirs + ours + NOISE[0, :20], exact=theirs + exact + NOISE[1, :20]))
        summary.append(
            {"cell": "float32", "measure": measure, "low": theirs + ours - 0.01, "high": theirs + ours + 0.01}
        )
    return {"measurements": pd.concat(readings), "cell_summary": pd.DataFrame(summary)}


@pytest.mark.parametrize(
    ("float32", "exact", "lowered", "accounts"),
    [
        ((0, 0), (0.1, 0.1), [True, True], True),
        ((0, 0.05), (0.1, 0.1), [True, True], False),
        ((0, 0), (0.1, 0), [True, False], False),
        ((0, 0), (-0.1, -0.1), [False, False], False),
    ],
)
def test_the_loss_must_lower_both_fits_and_reach_both_figures(float32, exact, lowered, accounts):
    tables = _losses(float32, exact)
    assert [confirmatory.loss_lowers_fit(tables, x, "float32", "exact").confirmed for x in STUDY_FITS] == lowered
    assert loss_accounts_for_fits(tables, "float32", "exact") == accounts
