"""What changes during training, in every cell."""

from collections.abc import Iterator

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from study.analysis.records import Tables
from study.figures.style import BLUE, GREEN, GREY, ORANGE, key, short_number
from study.report.sheet import SHARES, Grid, Panel, Scale

_ENERGY = matplotlib.cm.ScalarMappable(PowerNorm(0.5, 0, 0.5), "Blues")  # the root makes small shares visible
MOST_TICKS = 4
MOST_LETTERS = 16  # of irreps' names under one panel; with more, only the start of each degree is marked


def cell_grid(
    tables: Tables, frame: pd.DataFrame, x_label: str, y_label: str
) -> tuple[Grid, Iterator[tuple[int, pd.DataFrame]]]:
    """A grid for the cells that have rows in the frame, and each one's place in it and rows."""
    labels, by_cell = tables["cells"].set_index("cell")["label"], dict(list(frame.groupby("cell", sort=False)))
    return Grid([labels[cell] for cell in by_cell], x_label, y_label), enumerate(by_cell.values())


def seed_lines(panel: Panel, rows: pd.DataFrame, x: str, y: str, colour: str) -> None:
    """One line for each seed, the fainter the more there are."""
    lines = np.split(rows[[x, y]].to_numpy(dtype=float), 1 + np.flatnonzero(np.diff(rows["seed"])))
    for line in lines:
        panel.line(line[:, 0], line[:, 1], colour, alpha=round(min(0.9, 2 / np.sqrt(len(lines))), 1) or 0.1)


def _epochs(rows: pd.DataFrame) -> Scale:
    return Scale.logarithmic(min(10, rows["epoch"].min()), 1.2 * rows["epoch"].max())


def learning_curves(tables: Tables) -> Figure | None:
    curves = tables["curves"].merge(tables["seeds"][["cell", "seed", "outcome"]])
    if (curves := curves[curves["epoch"] > 0]).empty:
        return None
    grid, cells = cell_grid(tables, curves, "epoch", "accuracy")
    for place, rows in cells:
        panel, grokked = grid.panel(place, _epochs(rows), SHARES), rows["outcome"] == "grokked"
        seed_lines(panel, rows, "epoch", "train_accuracy", GREY)
        seed_lines(panel, rows[grokked], "epoch", "clean_accuracy", BLUE)
        seed_lines(panel, rows[~grokked], "epoch", "clean_accuracy", ORANGE)
    return grid.finish([key("training pairs", GREY), key("clean pairs, grokked", BLUE), key("not grokked", ORANGE)])


def progress_measures(tables: Tables) -> Figure | None:
    losses = {"excluded_loss": ORANGE, "restricted_loss": GREEN}
    history = tables["history"].reindex(columns=["cell", "seed", "epoch", *losses]).dropna()
    if (history := history[history["epoch"] > 0]).empty:
        return None
    grid, cells = cell_grid(tables, history, "epoch", "loss")
    for place, rows in cells:
        panel = grid.panel(place, _epochs(rows), Scale.linear(0, 1.05 * rows[list(losses)].max(axis=None), most=3))
        for name, colour in losses.items():
            seed_lines(panel, rows, "epoch", name, colour)
    return grid.finish([key("restricted loss", GREEN), key("excluded loss", ORANGE)])


def spectra_by_seed(tables: Tables) -> Figure | None:
    return _spectra(tables, tables["blocks"], "seed")


def spectra_over_training(tables: Tables) -> Figure | None:
    history = tables["history_blocks"]
    return _spectra(tables, history[history["seed"] == history.groupby("cell")["seed"].transform("min")], "epoch")


def _spectra(tables: Tables, frame: pd.DataFrame, down: str) -> Figure | None:
    if "embedding_energy" not in frame or (frame := frame[frame["block"] > 0]).empty:
        return None
    blocks = tables["blocks"].reindex(columns=["cell", "block", "name", "degree", "frequency"])
    facts = dict(list(blocks[blocks["block"] > 0].drop_duplicates(["cell", "block"]).groupby("cell")))
    frame = frame[frame["cell"].isin(list(facts))]
    cyclic = {rows["frequency"].notna().all() for rows in facts.values()}
    x_label = " or ".join({False: "irrep", True: "frequency"}[x] for x in sorted(cyclic))
    grid, cells = cell_grid(tables, frame, x_label, down)
    for place, rows in cells:
        own = facts[rows["cell"].iloc[0]].sort_values(["frequency", "block"])
        table = rows.pivot(index=down, columns="block", values="embedding_energy")[own["block"]]
        step = -(-len(table) // MOST_TICKS)
        ticks = {float(row): short_number(x) for row, x in enumerate(table.index) if row % step == 0}
        panel = grid.panel(place, _block_scale(own), Scale(len(table) - 0.5, -0.5, ticks))
        panel.image(_ENERGY.to_rgba(table.to_numpy()))
    shades = {"1% of the energy": 0.01, "5%": 0.05, "20%": 0.2, "50% or more": 0.5}
    colours = _ENERGY.to_rgba(np.array([*shades.values()]))
    return grid.finish(Patch(color=colour, label=label) for label, colour in zip(shades, colours, strict=True))


def _block_scale(blocks: pd.DataFrame) -> Scale:
    if blocks["frequency"].notna().all():
        return Scale.linear(0.5, len(blocks) + 0.5, whole=True)
    if len(blocks) * blocks["name"].str.len().max() <= MOST_LETTERS:
        return Scale(-0.5, len(blocks) - 0.5, dict(enumerate(blocks["name"])))
    degrees, starts = np.unique(blocks["degree"], return_index=True)
    return Scale(0, len(blocks), {start + 0.5: f"{degree:g}" for start, degree in zip(starts, degrees, strict=True)})
