"""Figures with a panel for every cell.

matplotlib takes about 30 ms to make and draw one Axes, which for six figures of 200 cells is most of a minute. So a
panel here is only a box on the figure, and the marks of all panels are drawn together. Lengths are in points.
"""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.image import BboxImage
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D, Bbox, TransformedBbox
from numpy.typing import ArrayLike

from instruments.core.spectra import Floats
from study.figures.style import GREY, SMALL, short_number

WIDTH = 730
LETTER, LINE = 4.5, 10  # the room that small text takes
ROW = 14  # for one cell or pair of cells, where each has a line
LEGEND, FOOT = 22, 18
TICK = 2.5


class Scale(NamedTuple):
    """What runs along one side of a panel."""

    low: float
    high: float
    ticks: Mapping[float, str]
    log: bool = False

    @classmethod
    def linear(cls, low: float, high: float, most: int = 4, whole: bool = False) -> Scale:
        high = high if high > low else low + 1
        ticks = MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high)
        return cls(low, high, {x: short_number(round(x, 10) + 0) for x in ticks if low <= x <= high})

    @classmethod
    def logarithmic(cls, low: float, high: float, base: int = 10) -> Scale:
        return cls(low, high, {base**k: short_number(base**k) for k in range(25) if low <= base**k <= high}, log=True)

    @classmethod
    def rows(cls, labels: Sequence[str], labelled: bool = True) -> Scale:
        """One place for each label, from the top down."""
        return cls(len(labels) - 0.4, -0.6, dict(enumerate(labels)) if labelled else {})

    def share(self, values: ArrayLike) -> Floats:
        """How far along the side each value lies, from 0 to 1."""
        low, high, found = self.low, self.high, np.asarray(values, dtype=float)
        if self.log:
            low, high, found = np.log(low), np.log(high), np.log(found.clip(low))
        return ((found - low) / (high - low)).clip(0, 1)


SHARES = Scale(0, 1.04, {0: "0", 0.5: "0.5", 1: "1"})


def without_flat_runs(points: Floats) -> Floats:
    """The same line [point, 2], without the points that lie level with both their neighbours."""
    level = points[1:, 1] == points[:-1, 1]
    return np.delete(points, 1 + np.flatnonzero(level[1:] & level[:-1]), axis=0)


class Sheet:
    """A figure that panels are placed on. `finish` gives the matplotlib Figure."""

    def __init__(self, width: float, height: float, x_label: str = "", y_label: str = "") -> None:
        self.figure = Figure(figsize=(width / 72, height / 72))
        self.points = Affine2D().scale(1 / 72) + self.figure.dpi_scale_trans
        self.lines: dict[tuple[Any, ...], list[Floats]] = defaultdict(list)  # by their style
        self.dots: dict[tuple[Any, ...], list[Floats]] = defaultdict(list)
        self.text(width / 2, 4, x_label, ha="center", va="bottom", size=8.5)
        self.text(3, height / 2, y_label, ha="left", va="center", rotation=90, size=8.5)

    def text(self, x: float, y: float, text: str, size: float = SMALL, **style: Any) -> None:
        if text:
            self.figure.text(x, y, text, transform=self.points, size=size, **style)

    def finish(self, keys: Iterable[Artist] = ()) -> Figure:
        for style, lines in self.lines.items():
            self.figure.add_artist(LineCollection(lines, transform=self.points, **dict(style)))
        for style, dots in self.dots.items():
            self.figure.add_artist(Line2D(*np.vstack(dots).T, transform=self.points, linestyle="", **dict(style)))
        if handles := list(keys):
            self.figure.legend(handles=handles, loc="upper center", ncols=len(handles), borderaxespad=0.1)
        return self.figure


class Panel:
    """A box on a sheet, with its title and scales."""

    def __init__(self, sheet: Sheet, box: Bbox, title: str, x: Scale, y: Scale) -> None:
        self.sheet, self.box, self.x, self.y = sheet, box, x, y
        sheet.text(box.x0 + box.width / 2, box.y1 + 3, title, ha="center", va="bottom")
        frame = [[(box.x0, box.y1), (box.x0, box.y0), (box.x1, box.y0)]]
        for (across, _), label in zip(self._placed(list(x.ticks), y.low), x.ticks.values(), strict=True):
            frame.append([(across, box.y0), (across, box.y0 - TICK)])
            sheet.text(across, box.y0 - 2 * TICK, label, ha="center", va="top")
        for (_, up), label in zip(self._placed(x.low, list(y.ticks)), y.ticks.values(), strict=True):
            frame.append([(box.x0, up), (box.x0 - TICK, up)])
            sheet.text(box.x0 - 2 * TICK, up, label, ha="right", va="center")
        sheet.lines[("color", GREY), ("linewidth", 0.6)] += [np.round(line, 1) for line in frame]

    def _placed(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """[point, 2] on the sheet. Rounding keeps the file small."""
        shares = np.column_stack(np.broadcast_arrays(self.x.share(x), self.y.share(y)))
        return (self.box.p0 + shares[np.isfinite(shares).all(1)] * self.box.size).round(1)

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, linewidth: float = 0.9, **style: Any) -> None:
        if len(points := without_flat_runs(self._placed(x, y))) > 1:
            self.sheet.lines[("color", colour), ("linewidth", linewidth), *style.items()].append(points)

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, marker: str = ".", **style: Any) -> None:
        self.sheet.dots[("color", colour), ("marker", marker), *style.items()].append(self._placed(x, y))

    def image(self, colours: Floats) -> None:
        """Fill the panel with [row, column, RGBA], the first row at the top."""
        image = BboxImage(TransformedBbox(self.box, self.sheet.points), interpolation="nearest", zorder=0)
        image.set_data(colours)
        self.sheet.figure.add_artist(image)


class Grid(Sheet):
    """A sheet with a panel for each title, in reading order."""

    def __init__(self, titles: Sequence[str], x_label: str, y_label: str) -> None:
        count = len(titles)
        self._columns = count if count <= 4 else 3 if count in (5, 6, 9) else 4 if count <= 16 else 5
        width = min(WIDTH, 200 + 260 * count)
        self._step = (width - 18) / self._columns
        self._titles = [textwrap.fill(title, int((self._step - 10) / LETTER)) for title in titles]
        self._title_height = 6 + LINE * max(title.count("\n") + 1 for title in self._titles)
        self._height = self._title_height + min(150, 0.55 * self._step) + 18
        self._top = FOOT + self._height * -(-count // self._columns)
        super().__init__(width, self._top + LEGEND, x_label, y_label)

    def panel(self, place: int, x: Scale, y: Scale) -> Panel:
        row, column = divmod(place, self._columns)
        left, top = 14 + column * self._step, self._top - row * self._height
        box = Bbox([[left + 28, top - self._height + 18], [left + self._step - 6, top - self._title_height]])
        return Panel(self, box, self._titles[place], x, y)


def label_room(labels: Sequence[str]) -> float:
    """The width that the labels of rows need."""
    return 12 + LETTER * max(map(len, labels))


def strip(labels: Sequence[str], x_label: str, x: Scale) -> Panel:
    """The one panel of a sheet with a row for each label."""
    left, top = label_room(labels), FOOT + 14 + ROW * len(labels)
    width = max(WIDTH, left + 300)
    sheet = Sheet(width, top + LEGEND, x_label)
    return Panel(sheet, Bbox([[left, FOOT + 14], [width - 12, top]]), "", x, Scale.rows(labels))
