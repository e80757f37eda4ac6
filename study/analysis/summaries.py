"""From seeds to cells, and from cells to the panel."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from model.settings import Settings
from study.analysis.records import Tables
from study.analysis.statistics import Floats, bootstrap
from study.plan.cells import Cell, changed_settings


def by_seed(measurements: pd.DataFrame, cell: str) -> pd.DataFrame:
    """[measure, seed], with NaN where a seed has no such reading."""
    return measurements[measurements["cell"] == cell].pivot(index="measure", columns="seed", values="value")


def complete_parts(frame: pd.DataFrame) -> Iterator[tuple[pd.Index, Floats]]:
    """Rows that have values in the same columns, together, and without the other columns."""
    present, values = frame.notna().to_numpy(), frame.to_numpy(dtype=float)
    for pattern in np.unique(present[present.any(axis=1)], axis=0) if present.any() else ():
        rows = (present == pattern).all(axis=1)
        yield frame.index[rows], values[rows][:, pattern]


def _estimates(frame: pd.DataFrame, median: bool = False) -> Iterator[tuple[object, ...]]:
    for names, values in complete_parts(frame):
        for name, *numbers in zip(names, *bootstrap(values, median), strict=True):
            yield name, *numbers, values.shape[1]


def cell_summary(tables: Tables) -> pd.DataFrame:
    """Each measure's mean over a cell's seeds, with its interval; and the readings of whole cells."""
    rows = [
        (cell, *row) for cell in tables["cells"]["cell"] for row in _estimates(by_seed(tables["measurements"], cell))
    ]
    rows += [
        (x.cell, x.measure, x.value, np.nan, np.nan, len(x.seeds.split())) for x in tables["cell_readings"].itertuples()
    ]
    return pd.DataFrame(rows, columns=["cell", "measure", "value", "low", "high", "seeds"])


def arm_of(settings: Settings) -> str:
    """Cells that differ only in group, width or ceiling form one arm, and share a panel estimate."""
    changed = changed_settings(settings, "width", "epochs")
    return ", ".join(f"{key} {value}" for key, value in changed.items()) or "default"


def originals(cells: Sequence[Cell]) -> dict[Cell, Cell]:
    """For each cell, the first with its settings and its group. A later one is a relabelled copy."""
    first: dict[tuple[str, Settings], Cell] = {}
    return {cell: first.setdefault((cell.group, cell.settings), cell) for cell in cells}


def panel_cells(cells: Sequence[Cell]) -> dict[str, list[str]]:
    """By arm. Copies are left out, and so are cells that repeat a longer one's seeds under a lower ceiling."""
    longest: dict[tuple[str, str, int], Cell] = {}
    for cell in dict.fromkeys(originals(cells).values()):
        key = arm_of(cell.settings), cell.group, cell.settings.width
        longest[key] = max(longest.get(key, cell), cell, key=lambda x: x.settings.epochs)
    return {arm: [cell.name for key, cell in longest.items() if key[0] == arm] for arm, _, _ in longest}


def panel_summary(summary: pd.DataFrame, cells: Sequence[Cell]) -> pd.DataFrame:
    """The median of the cell values, with cells resampled."""
    rows = []
    for arm, names in panel_cells(cells).items():
        mine = summary[summary["cell"].isin(names)]
        seeds = mine.groupby("measure")["seeds"].sum()
        found = _estimates(mine.pivot(index="measure", columns="cell", values="value"), median=True)
        rows += [(arm, *row, seeds[row[0]]) for row in found]
    return pd.DataFrame(rows, columns=["arm", "measure", "value", "low", "high", "cells", "seeds"])
