"""What all figures share: colours, and a grid with one panel per cell."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, SKY, PINK, GREY = "#0072b2", "#d55e00", "#009e73", "#56b4e9", "#cc79a7", "#999999"

WIDTH = 10.5  # inches


class Grid:
    """Margins are set by hand: a layout engine would take most of the time for thirty panels."""

    def __init__(self, count: int, x_label: str, y_label: str, height: float = 0.0) -> None:
        self.columns = count if count <= 3 else 2 if count == 4 else 3 if count <= 9 else 5
        self._rows = -(-count // self.columns)
        height = self._rows * (height or {1: 3.0, 2: 2.7, 3: 2.2, 5: 1.6}[self.columns]) + 0.6
        width = WIDTH if count > 1 else 0.62 * WIDTH
        self.figure = Figure(figsize=(width, height))
        self.figure.subplots_adjust(
            0.75 / width,
            0.55 / height,
            1 - 0.15 / width,
            1 - 0.6 / height,
            0.24,
            0.5 if self.columns == 5 else 0.35,
        )
        self.figure.supxlabel(x_label, y=0.05 / height)
        self.figure.supylabel(y_label, x=0.05 / width)

    def panel(self, title: str) -> Axes:
        axes = self.figure.add_subplot(self._rows, self.columns, len(self.figure.axes) + 1)
        axes.set_title(title, y=1.0)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
        return axes

    def panels(self, frame: pd.DataFrame) -> Iterator[tuple[Axes, pd.DataFrame]]:
        for cell, rows in frame.groupby("cell", sort=False):
            yield self.panel(str(cell)), rows

    def finish(self, keys: Iterable[Artist] = ()) -> Figure:
        if handles := list(keys):
            self.figure.legend(handles=handles, loc="upper center", ncols=len(handles), borderaxespad=0.1)
        return self.figure


def key(label: str, colour: str, **style: Any) -> Artist:
    return Line2D([], [], color=colour, label=label, **style)


def log_ticks(axes: Axes, ticks: Iterable[float]) -> None:
    """A logarithmic x axis with a few plain labels."""
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    shown = [tick for tick in ticks if low <= tick <= high]
    axes.set_xticks(shown, [f"{tick / 1000:g}k" if tick >= 1000 else f"{tick:g}" for tick in shown])
    axes.minorticks_off()
