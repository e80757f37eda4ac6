"""The four tests that results/plan.md fixed before any seed was trained."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from study.analysis.records import Tables
from study.analysis.statistics import censored_sign_p, mean_interval, sign_flip_p

LEVEL = 0.025  # of each two-sided test
FRESH_SEEDS = range(50, 150)  # the two leads were found by looking at the seeds before these
LOSS_SEEDS = range(20)
# The readout fits of Stefanou (2026) on (64,74), which the loss is to account for.
STUDY_FITS = {"published.readout_r2_linear": 0.39, "published.readout_r2_characters": 0.46}


class Outcome(NamedTuple):
    """A test of the first cell less the second, on seeds of the same number."""

    pairs: int
    lower: int  # the pairs in which the first cell has the lower value
    higher: int
    difference: float  # the mean, over the pairs that have two finite values
    low: float
    high: float
    p: float
    sign: int  # of the test's own statistic
    predicted_sign: int

    @property
    def confirmed(self) -> bool:
        return self.p <= LEVEL and self.sign == self.predicted_sign

    @property
    def verdict(self) -> str:
        if self.confirmed:
            return "Confirmed"
        return "Reversed" if self.p <= LEVEL else "Not confirmed"


def groks_sooner(tables: Tables, first: str, second: str, seeds: range = FRESH_SEEDS) -> Outcome:
    """The sign test on the epoch of grokking. A censored seed is later than any that grokked."""
    one, other = (_ended(tables, cell, seeds)["grok_epoch"].astype(float).fillna(np.inf) for cell in (first, second))
    lower, higher = int((one < other).sum()), int((one > other).sum())
    both = np.isfinite(one) & np.isfinite(other)
    difference, low, high = map(float, mean_interval(one[both] - other[both]))
    p, sign = float(censored_sign_p(one, other)), int(np.sign(higher - lower))
    return Outcome(len(one), lower, higher, difference, low, high, p, sign, predicted_sign=-1)


def leans_more_on_squaring(tables: Tables, first: str, second: str, seeds: range = FRESH_SEEDS) -> Outcome:
    """The sign-flip test on the use of squaring, over the seeds that grokked in both cells."""
    one, other = (_ended(tables, cell, seeds)["outcome"] == "grokked" for cell in (first, second))
    both = list(one.index[one & other])
    return _sign_flips(tables, "power_2_used_excess", first, second, both, predicted_sign=1)


def loss_lowers_fit(tables: Tables, measure: str, float32: str, exact: str) -> Outcome:
    """The sign-flip test on one of the readout's fits, between the cells of the two losses."""
    return _sign_flips(tables, measure, float32, exact, list(LOSS_SEEDS), predicted_sign=-1)


def holds_study_fits(tables: Tables, cell: str) -> bool:
    """Whether the cell's intervals hold both of the study's figures."""
    fits = tables["cell_summary"].set_index(["cell", "measure"]).loc[cell]
    return all(fits["low"][measure] <= theirs <= fits["high"][measure] for measure, theirs in STUDY_FITS.items())


def loss_accounts_for_fits(tables: Tables, float32: str, exact: str) -> bool:
    """Whether the study's loss lowers both fits, and lowers them to the study's figures."""
    lowers_both = all(loss_lowers_fit(tables, measure, float32, exact).confirmed for measure in STUDY_FITS)
    return lowers_both and holds_study_fits(tables, float32)


def _ended(tables: Tables, cell: str, seeds: range) -> pd.DataFrame:
    """The rows of just those seeds. The plan fixes their number, so a test on fewer is refused."""
    rows = tables["seeds"]
    rows = rows[(rows["cell"] == cell) & rows["outcome"].isin(["grokked", "censored"])].set_index("seed")
    if lacking := [seed for seed in seeds if seed not in rows.index]:
        raise ValueError(f"{cell} lacks {len(lacking)} of the seeds that the plan tests, such as seed {lacking[0]}")
    return rows.loc[list(seeds)]


def _values(tables: Tables, measure: str, cell: str, seeds: list[int]) -> pd.Series:
    rows = tables["measurements"]
    values = rows[(rows["cell"] == cell) & (rows["measure"] == measure)].set_index("seed")["value"].reindex(seeds)
    if values.isna().any():
        raise ValueError(f"seed {values.isna().idxmax()} of {cell} has no reading of {measure}")
    return values


def _sign_flips(
    tables: Tables, measure: str, first: str, second: str, seeds: list[int], predicted_sign: int
) -> Outcome:
    differences = (_values(tables, measure, first, seeds) - _values(tables, measure, second, seeds)).to_numpy()
    lower, higher = int((differences < 0).sum()), int((differences > 0).sum())
    difference, low, high = map(float, mean_interval(differences))
    p, sign = float(sign_flip_p(differences)), int(np.sign(difference))
    return Outcome(len(seeds), lower, higher, difference, low, high, p, sign, predicted_sign)
