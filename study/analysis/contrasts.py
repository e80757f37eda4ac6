"""Which cells form pairs, their certificates, and the differences within each pair."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from algebra.numbers import factorise
from algebra.verified import WorkLimit
from study.analysis.records import Tables
from study.analysis.statistics import (
    FEWEST_FOR_INTERVAL,
    bootstrap,
    censored_sign_p,
    q_values,
    resolvable,
    sign_flip_p,
)
from study.analysis.summaries import arm_of, by_seed, complete_parts, originals
from study.plan.cells import Cell
from study.store.folder import StudyFolder
from verify.certificate import certify, compare

# Each question's scalar: in the calibrated reading, and in the published one.
SCALARS = {
    "Occupancy": ("occupancy_tv", "published.occupancy_tv"),
    "Dimension": ("effective_dim", "effective_dim_over_minimal"),
    "Retention": ("occupied_retention", "published.retention_delete"),
    "Necessary fraction": ("necessary_fraction", "published.necessary_fraction"),
    "Product": ("product_share_post", "published.product_r2"),
    "Gain over abelianisation": (
        "readout_gain_over_abelianisation",
        "published.readout_gain_over_abelianisation",
    ),
    "Gain over characters": ("readout_gain_over_characters", "published.readout_gain_over_characters"),
    "Quotient necessity": ("quotient_necessity_excess", "published.quotient_necessity_excess"),
}
READINGS = ("calibrated", "published")
QUESTIONS = (*SCALARS, "Power map carried", "Power map used")

_PAIR = ["arm", "first", "second", "verdict", "strict"]


class Pair(NamedTuple):
    first: Cell
    second: Cell
    certificate: dict[str, Any] | None  # None if a work limit left the verdict open

    @property
    def columns(self) -> list[Any]:
        verdict, strict = (
            (self.certificate[key] for key in ("verdict", "strict")) if self.certificate else ("undecided", False)
        )
        return [arm_of(self.first.settings), self.first.name, self.second.name, verdict, strict]


def find_pairs(folder: StudyFolder) -> list[Pair]:
    """Among cells with equal settings: a group and its copy, groups that share a table, or the only two of an order."""
    groups = {cell: folder.group(cell) for cell in folder.cells()}
    original, peers = originals(list(groups)), defaultdict(list)
    for cell in dict.fromkeys(original.values()):
        peers[cell.settings, cell.order].append(cell)
    chosen = [
        (first, second)
        for cells in peers.values()
        for first, second in combinations(cells, 2)
        if len(cells) == 2 or compare(groups[first], groups[second]).table
    ]
    pairs = []
    for first, second in chosen + [(first, copy) for copy, first in original.items() if copy != first]:
        try:
            pairs.append(Pair(first, second, certify(groups[first], groups[second])))
        except WorkLimit:
            pairs.append(Pair(first, second, None))
    return pairs


def _scalars(order: int) -> dict[str, tuple[str, str]]:
    """By measure: its question and its reading."""
    found = {
        x: (question, reading) for question, both in SCALARS.items() for x, reading in zip(both, READINGS, strict=True)
    }
    for prime in factorise(order):
        found |= {f"power_{prime}_{way}_excess": (f"Power map {way}", "calibrated") for way in ("carried", "used")}
    return found


def _differences(pair: Pair, measurements: pd.DataFrame) -> Iterator[list[Any]]:
    scalars = _scalars(pair.first.order)
    first, second = (by_seed(measurements, x.name).reindex(list(scalars)) for x in (pair.first, pair.second))
    for names, values in complete_parts(first - second):
        count = values.shape[1]
        p_values = sign_flip_p(values) if count >= FEWEST_FOR_INTERVAL else np.full(len(values), np.nan)
        for name, *numbers in zip(names, *bootstrap(values), resolvable(values), p_values, strict=True):
            yield [*pair.columns, *scalars[name], name, count, *numbers]


def contrast_table(pairs: list[Pair], tables: Tables) -> pd.DataFrame:
    """First less second, seed by seed. One Benjamini-Hochberg battery covers every row that has a p-value."""
    rows = [row for pair in pairs for row in _differences(pair, tables["measurements"])]
    numbers = ["seeds", "difference", "low", "high", "resolvable", "p"]
    table = pd.DataFrame(rows, columns=[*_PAIR, "question", "reading", "measure", *numbers])
    table["q"] = q_values(table["p"])
    return table.assign(survives_05=table["q"] <= 0.05, survives_10=table["q"] <= 0.10)


def grok_contrast_table(pairs: list[Pair], tables: Tables) -> pd.DataFrame:
    ended = tables["seeds"][tables["seeds"]["outcome"].isin(["grokked", "censored"])]
    epochs = {cell: x.set_index("seed")["grok_epoch"].astype(float).fillna(np.inf) for cell, x in ended.groupby("cell")}
    rows = []
    for pair in pairs:
        if pair.first.name in epochs and pair.second.name in epochs:
            first, second = epochs[pair.first.name].align(epochs[pair.second.name], join="inner")
            both = np.isfinite(first) & np.isfinite(second)
            estimate = map(float, bootstrap(first[both] - second[both])) if both.any() else [np.nan] * 3
            censored = np.isinf(first).mean(), np.isinf(second).mean()
            rows.append([*pair.columns, len(first), both.sum(), *estimate, censored_sign_p(first, second), *censored])
    numbers = [
        "seeds",
        "both_grokked",
        "difference",
        "low",
        "high",
        "sign_p",
        "first_censored",
        "second_censored",
    ]
    return pd.DataFrame(rows, columns=[*_PAIR, *numbers])
