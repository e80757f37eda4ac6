"""Figures of what changes during training."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from study.analysis.records import Tables
from study.report.layout import BLUE, GREY, ORANGE, Grid, key, log_ticks

_DECADES = [10**power for power in range(8)]


def seed_lines(axes: Axes, rows: pd.DataFrame, x: str, y: str, colour: str) -> None:
    lines = [seed[[x, y]].to_numpy(dtype=float) for _, seed in rows.groupby("seed")]
    alpha = min(0.9, 2 / np.sqrt(max(len(lines), 1)))
    axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.9, alpha=alpha))


def learning_curves(tables: Tables) -> Figure | None:
    curves = tables["curves"].merge(tables["seeds"][["cell", "seed", "outcome"]])
    if (curves := curves[curves["epoch"] > 0]).empty:
        return None
    grid = Grid(curves["cell"].nunique(), "epoch", "accuracy")
    for axes, rows in grid.panels(curves):
        seed_lines(axes, rows, "epoch", "train_accuracy", GREY)
        seed_lines(axes, rows[rows["outcome"] == "grokked"], "epoch", "clean_accuracy", BLUE)
        seed_lines(axes, rows[rows["outcome"] != "grokked"], "epoch", "clean_accuracy", ORANGE)
        axes.set(xlim=(min(10, rows["epoch"].min()), 1.2 * rows["epoch"].max()), ylim=(0, 1.03))
        log_ticks(axes, _DECADES)
    return grid.finish([key("training set", GREY), key("clean test set, grokked", BLUE), key("not grokked", ORANGE)])


def _heat_maps(frame: pd.DataFrame, down: str, y_label: str) -> Figure | None:
    if (frame := frame[frame["block"] > 0] if len(frame) else frame).empty:
        return None
    grid = Grid(frame["cell"].nunique(), "block, in order of degree", y_label)
    for axes, rows in grid.panels(frame):
        table = rows.pivot(index=down, columns="block", values="embedding_energy")
        extent = (0.5, table.shape[1] + 0.5, len(table) - 0.5, -0.5)
        image = axes.imshow(table, "Blues", PowerNorm(0.5, 0, 0.5), aspect="auto", interpolation="none", extent=extent)
        places = [int(x) for x in MaxNLocator(4, integer=True).tick_values(0, max(len(table) - 1, 1)) if x < len(table)]
        axes.set_yticks(places, [f"{table.index[place]:g}" for place in places])
    height = grid.figure.get_figheight()
    bar = grid.figure.add_axes((0.6, 1 - 0.13 / height, 0.3, 0.08 / height))
    grid.figure.colorbar(image, bar, orientation="horizontal", ticks=[0, 0.05, 0.2, 0.5])
    grid.figure.text(0.59, 1 - 0.14 / height, "share of the embedding's energy", ha="right")
    return grid.finish()


def spectra_by_seed(tables: Tables) -> Figure | None:
    return _heat_maps(tables["blocks"], "seed", "seed")


def spectra_over_training(tables: Tables) -> Figure | None:
    history = tables["history_blocks"]
    return _heat_maps(history[history["seed"] == history.groupby("cell")["seed"].transform("min")], "epoch", "epoch")


def progress_measures(tables: Tables) -> Figure | None:
    if (history := tables["history"][tables["history"]["epoch"] > 0]).empty:
        return None
    grid = Grid(history["cell"].nunique(), "epoch", "cross-entropy")
    for axes, rows in grid.panels(history):
        seed_lines(axes, rows, "epoch", "excluded_loss", ORANGE)
        seed_lines(axes, rows, "epoch", "restricted_loss", BLUE)
        axes.set(
            xlim=(15, 1.2 * rows["epoch"].max()),
            ylim=(0, 1.05 * rows[["excluded_loss", "restricted_loss"]].max(axis=None)),
        )
        log_ticks(axes, _DECADES)
    return grid.finish(
        [
            key("restricted to the key blocks (clean test set)", BLUE),
            key("key blocks excluded (training set)", ORANGE),
        ]
    )
