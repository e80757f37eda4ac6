"""How every figure looks. Nothing here touches pyplot, or leaves matplotlib's settings changed."""

import io
import textwrap
from collections.abc import Callable
from functools import wraps
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from algebra.verified import VerifiedGroup

# Okabe and Ito's, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, SKY, PINK, YELLOW = "#0072b2", "#d55e00", "#009e73", "#56b4e9", "#cc79a7", "#e69f00"
GREY, PALE, INK = "#8c949b", "#d9dde1", "#1c2126"
COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, YELLOW)

TEXT_WIDTH = 7.0  # inches: that of a page of a journal
SMALL = 7.5  # points
LETTERS_PER_INCH = 13  # at most, in a title or a label

STYLE: Any = {
    "font.family": "sans-serif",
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.titlesize": 9.5,
    "figure.labelsize": 8.5,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "svg.fonttype": "none",
    "svg.hashsalt": "irrepscope",  # the same figure gives the same file
    "text.parse_math": False,  # a user's label stays text
}


class NotebookFigure(Figure):
    """A notebook shows this as a picture. It shows a plain Figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        data = io.BytesIO()
        self.savefig(data, format="png", dpi=120)
        return data.getvalue()


def styled[**Arguments, Result](draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Run a drawing function under our style."""

    @wraps(draw)
    def in_style(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with matplotlib.rc_context(STYLE):
            return draw(*arguments, **keywords)

    return in_style


def new_figure(width: float, height: float, title: str = "") -> Figure:
    """The height is in inches, and leaves out the title."""
    lines = [part for line in title.splitlines() for part in textwrap.wrap(line, int(LETTERS_PER_INCH * width))]
    figure = NotebookFigure(figsize=(width, height + 0.16 * len(lines)), layout="compressed")
    if lines:
        figure.suptitle("\n".join(lines))
    return figure


def new_axes(figure: Figure, count: int = 1, columns: int = 1, **options: Any) -> list[Axes]:
    """Panels in reading order."""
    grid = figure.add_gridspec(-(-count // columns), columns)
    panels = [figure.add_subplot(grid[divmod(place, columns)], **options) for place in range(count)]
    for axes in panels:
        axes.tick_params(labelsize=8, length=2.5, width=0.6)  # ticks are made late, when our style no longer holds
    return panels


def key(label: str, colour: str, **style: Any) -> Artist:
    """An entry of a legend."""
    return Line2D([], [], color=colour, label=label, **style)


def group_name(group: VerifiedGroup) -> str:
    return group.label if group.frequencies is None else f"C{group.order}"


def short_number(value: float) -> str:
    """For a tick: 20, 0.5, 10k."""
    return f"{value / 1000:g}k" if value >= 1000 else f"{value:g}"
