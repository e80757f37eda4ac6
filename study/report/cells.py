"""The report's rows on each cell: how its seeds ended, what they run, and what the censored ones lack."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from model.training.progress import ACCURATE
from study.analysis.records import CENSORED, Tables
from study.analysis.summaries import newest
from study.figures.numbers import number, span
from study.report.seeds import Algorithm, SeedView

Table = tuple[list[str], list[list[Any]]]  # headings and rows

_ACCOUNTS = {"fourier": "Fourier", "none": "no faithful program"}


def _tally(names: list[str]) -> str:
    return "; ".join(f"{name} ({many})" for name, many in Counter(names).most_common())


def cell_rows(tables: Tables, views: dict[str, list[SeedView]]) -> Iterator[dict[str, Any]]:
    for cell in tables["cells"].itertuples():
        seeds, median = views[cell.label], cell.grok_epoch_median_with_censored
        accounts = [seed.algorithm.account for seed in seeds if seed.analysed and seed.algorithm]
        yield {
            "label": cell.label,
            "seeds": seeds,
            "grokked": cell.grokked,
            "median": f"over {number(cell.epochs)}" if np.isinf(median) else number(median),
            "accounts": _tally([_ACCOUNTS.get(account, account) for account in accounts]),
        }


def _lack(found: Algorithm) -> str:
    return "{} → {}".format(*found.lacking) if found.lacking else "none"


def censored_table(views: dict[str, list[SeedView]]) -> Table:
    rows = []
    for label, seeds in views.items():
        if ended := [(seed.last, seed.algorithm) for seed in seeds if seed.outcome == "censored" and seed.last]:
            memorised = sum(last.train_accuracy > ACCURATE for last, _ in ended)
            accuracies = span([last.clean_accuracy for last, _ in ended])
            rows.append([label, len(ended), memorised, accuracies, _tally([_lack(x) for _, x in ended if x])])
    headings = ["Cell", "Censored", "Memorised", "Last accuracy on clean pairs", "First stage lacking (seeds)"]
    kept = len(headings) if any(row[-1] for row in rows) else -1
    return headings[:kept], [row[:kept] for row in rows]


def censored_readings(tables: Tables) -> Table:
    """The range of each headline measure, and of the user's own, over each cell's censored seeds."""
    measures = tables["measures"].set_index("measure")
    shown = measures[(measures["headline"] | measures["own"]).astype(bool)]
    censored = tables["seeds"].loc[tables["seeds"]["outcome"] == "censored", ["cell", "seed"]]
    readings = tables[CENSORED + "measurements"]
    if (readings := readings[readings["measure"].isin(shown.index)]).empty:
        return [], []
    readings = newest(readings.merge(censored), ["cell", "measure"])
    ends = readings.groupby(["cell", "measure"])["value"].agg(["min", "max"])
    ranges = {key: span(pair) for key, pair in zip(ends.index, ends.to_numpy().tolist(), strict=True)}
    names, cells = shown.index.intersection(readings["measure"].unique()), set(readings["cell"])
    rows = [
        [cell.label, *(ranges.get((cell.cell, name), "–") for name in names)]
        for cell in tables["cells"].itertuples()
        if cell.cell in cells
    ]
    return ["Cell", *shown.loc[names, "label"]], rows
