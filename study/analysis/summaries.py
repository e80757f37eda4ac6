"""From seeds to cells, and from cells to the panel. Readings of two versions of an instrument are never pooled."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from model.settings import Settings, declared_settings
from study.analysis.records import Tables
from study.analysis.statistics import Estimate, Floats, cell_interval, median_interval, percentile_bootstrap
from study.plan.cells import Cell

Method = Callable[[Floats], Estimate]


def newest(rows: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    """Of the rows that agree in the given columns, those of the latest version."""
    return rows[rows["version"] == rows.groupby(within)["version"].transform("max")]


def published_measures(tables: Tables) -> set[str]:
    measures = tables["measures"]
    return set(measures.loc[measures["reading"] == "published", "measure"])


def complete_parts(frame: pd.DataFrame) -> Iterator[tuple[pd.Index, Floats]]:
    """Rows that have values in the same columns, together, and without the other columns."""
    present, values = frame.notna().to_numpy(), frame.to_numpy(dtype=float)
    if not present.any():
        return
    for pattern in np.unique(present[present.any(axis=1)], axis=0):
        rows = (present == pattern).all(axis=1)
        yield frame.index[rows], values[rows][:, pattern]


def estimates(frame: pd.DataFrame, published: set[str], ours: Method, theirs: Method) -> pd.DataFrame:
    """From [measure, sample] to each measure's value, interval and count. The published reading keeps its method."""
    is_published = frame.index.isin(published)
    rows = []
    for method, chosen in ((ours, frame[~is_published]), (theirs, frame[is_published])):
        for names, values in complete_parts(chosen):
            rows += [(*numbers, values.shape[1]) for numbers in zip(names, *method(values), strict=True)]
    return pd.DataFrame(rows, columns=["measure", "value", "low", "high", "count"])


def cell_summary(tables: Tables) -> pd.DataFrame:
    """Each measure's mean over a cell's analysed seeds, with its interval; and the readings of whole cells.

    `outdated` counts the seeds that are left out because an older version of the instrument read them.
    """
    published, rows = published_measures(tables), []
    for cell, readings in tables["measurements"].groupby("cell", sort=False):
        current = newest(readings, ["measure"])
        by_seed = current.pivot(index="measure", columns="seed", values="value")
        version = current.groupby("measure")["version"].first().to_dict()
        read = readings["measure"].value_counts().to_dict()
        for x in estimates(by_seed, published, cell_interval, percentile_bootstrap).itertuples(index=False):
            rows.append((cell, *x, version[x.measure], read[x.measure] - x.count))
    for x in tables["cell_readings"].itertuples():
        rows.append((x.cell, x.measure, x.value, np.nan, np.nan, len(x.seeds.split()), x.version, 0))
    return pd.DataFrame(rows, columns=["cell", "measure", "value", "low", "high", "seeds", "version", "outdated"])


def arm_of(settings: Settings) -> str:
    """Cells that differ only in group, width, ceiling or snapshots form one arm, and share a panel estimate."""
    declared = declared_settings()
    changed = {key: value for key, value in settings.as_dict().items() if value != declared[key].default}
    named = [f"{key} {value}" for key, value in changed.items() if key not in ("width", "epochs", "snapshots")]
    return ", ".join(named) or "default"


def panel_cells(cells: Sequence[Cell], kinds: dict[str, str]) -> dict[str, list[str]]:
    """By arm: one cell for each group and width. `kinds` gives isomorphic groups one key, by their hashes.

    A relabelled copy is left out. Of cells that repeat one another, the one with the highest ceiling is taken.
    """
    repeats: dict[tuple[str, str, int], list[Cell]] = {}
    for cell in cells:
        repeats.setdefault((arm_of(cell.settings), kinds[cell.group_hash], cell.settings.width), []).append(cell)
    panels: dict[str, list[str]] = {}
    for (arm, _, _), alike in repeats.items():
        originals = [cell for cell in alike if cell.group_hash == alike[0].group_hash]
        panels.setdefault(arm, []).append(max(originals, key=lambda x: x.settings.epochs).name)
    return panels


def panel_summary(tables: Tables, panels: dict[str, list[str]]) -> pd.DataFrame:
    """The median of the cells' values, with its interval."""
    summary, published = tables["cell_summary"], published_measures(tables)
    rows: list[tuple[Any, ...]] = []
    for arm, names in panels.items():
        current = newest(summary[summary["cell"].isin(names)], ["measure"])
        seeds = current.groupby("measure")["seeds"].sum()
        by_cell = current.pivot(index="measure", columns="cell", values="value")
        found = estimates(by_cell, published, median_interval, partial(percentile_bootstrap, median=True))
        rows += [(arm, *x, seeds[x.measure]) for x in found.itertuples(index=False)]
    return pd.DataFrame(rows, columns=["arm", "measure", "value", "low", "high", "cells", "seeds"])
