"""The differences within each pair of cells, seed by seed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from study.analysis.pairs import Pair
from study.analysis.records import Tables
from study.analysis.statistics import (
    censored_sign_p,
    mean_interval,
    percentile_bootstrap,
    q_values,
    resolvable,
    sign_flip_p,
)
from study.analysis.summaries import arm_of, complete_parts, newest

Row = dict[str, Any]

_PAIR = ["arm", "first", "second", "verdict", "strict"]
_TEST = ["q", "survives_05", "survives_10"]
_NAMES = ["setting", "first_label", "second_label"]
_DIFFERENCE = ["question", "reading", "measure", "seeds", "difference", "low", "high", "resolvable", "p"]
_GROKKING = ["seeds", "both_grokked", "difference", "low", "high", "sign_p", "first_censored", "second_censored"]


def contrast_tables(pairs: list[Pair], tables: Tables) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The contrasts of the measures, and of the time to grok: first less second.

    One Benjamini-Hochberg battery covers every row of both that has a p-value.
    """
    labels = tables["cells"].set_index("cell")["label"]
    questions = tables["measures"].dropna(subset="question").set_index("measure")
    readings, grok_epochs = _readings_by_cell(tables, questions), _grok_epochs_by_cell(tables)
    differences: list[dict[str, Any]] = []
    grokking: list[dict[str, Any]] = []
    for pair in pairs:
        first, second = pair.first.name, pair.second.name
        values = (arm_of(pair.first.settings), first, second, pair.verdict, pair.strict)
        shared = dict(zip(_PAIR + _NAMES, (*values, pair.setting, labels[first], labels[second]), strict=True))
        if first in readings and second in readings:
            differences += [shared | row for row in _differences(readings[first], readings[second], questions)]
        if first in grok_epochs and second in grok_epochs:
            grokking += [shared | row for row in _time_to_grok(grok_epochs[first], grok_epochs[second])]

    battery = q_values([row["p"] for row in differences] + [row["sign_p"] for row in grokking])
    for row, q in zip(differences + grokking, battery, strict=True):
        row |= {"q": q, "survives_05": q <= 0.05, "survives_10": q <= 0.10}
    return (
        pd.DataFrame(differences, columns=[*_PAIR, *_DIFFERENCE, *_TEST, *_NAMES]),
        pd.DataFrame(grokking, columns=[*_PAIR, *_GROKKING, *_TEST, *_NAMES]),
    )


def _readings_by_cell(tables: Tables, questions: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """[(measure, version), seed]. With the version in the index, a difference never spans two versions."""
    readings = tables["measurements"]
    current = newest(readings[readings["measure"].isin(questions.index)], ["cell", "measure"])
    return {
        str(cell): rows.pivot(index=["measure", "version"], columns="seed", values="value")
        for cell, rows in current.groupby("cell")
    }


def _differences(first: pd.DataFrame, second: pd.DataFrame, questions: pd.DataFrame) -> list[Row]:
    differences = (first - second).dropna(how="all").droplevel("version")
    rows = {}
    for reading, interval in (("calibrated", mean_interval), ("published", percentile_bootstrap)):
        chosen = differences[differences.index.isin(questions.index[questions["reading"] == reading])]
        for names, values in complete_parts(chosen):
            for name, *numbers in zip(names, *interval(values), resolvable(values), sign_flip_p(values), strict=True):
                described = questions.loc[name, "question"], reading, name, values.shape[1]
                rows[name] = dict(zip(_DIFFERENCE, (*described, *numbers), strict=True))
    return [rows[name] for name in questions.index if name in rows]


def _grok_epochs_by_cell(tables: Tables) -> dict[str, pd.Series]:
    """By seed. A censored seed's is infinite."""
    seeds = tables["seeds"]
    ended = seeds[seeds["outcome"].isin(["grokked", "censored"])]
    epochs = ended.set_index(["cell", "seed"])["grok_epoch"].astype(float).fillna(np.inf)
    return {cell: epochs[cell] for cell in ended["cell"].unique()}


def _time_to_grok(first: pd.Series, second: pd.Series) -> Iterator[Row]:
    first, second = first.align(second, join="inner")
    if first.empty:
        return
    both = np.isfinite(first) & np.isfinite(second)
    estimate = map(float, mean_interval(first[both] - second[both])) if both.any() else [np.nan] * 3
    censored = np.isinf(first).mean(), np.isinf(second).mean()
    numbers = len(first), both.sum(), *estimate, censored_sign_p(first, second), *censored
    yield dict(zip(_GROKKING, numbers, strict=True))
