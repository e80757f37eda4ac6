"""A measure against a swept setting."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from study.analysis.records import CENSORED, Tables
from study.analysis.summaries import newest
from study.figures.style import COLOURS, GREY, LETTERS_PER_INCH, key, new_axes, new_figure, styled
from study.figures.sweeps import (
    alike_but_for,
    cell_means,
    coordinates,
    declaration,
    require_swept,
    shown_value,
    tables_of,
    values_of,
)

if TYPE_CHECKING:
    from study.api import Study

_DOT: Any = {"marker": ".", "alpha": 0.4, "markeredgewidth": 0}
_CROSS: Any = {"marker": "x", "markersize": 4}
LOG_RATIO = 20  # a setting whose values span this ratio gets a logarithmic axis


def against(study: "Study", measure: str, setting: str | None = None) -> Figure:
    """Any measure, yours included, against a swept setting: each seed, and each cell's mean with its 95% interval.

    measure: its name, such as "grok_epoch" or "program_terms". `study.table("measures")` lists them.
    setting: a swept setting, or "group". By default the first. Whatever else varies gets a line for each value.

    The measure's null is dashed. Seeds that are not analysed, having never grokked, are crosses, and in no mean.

    >>> against(study, "grok_epoch", "weight_decay").savefig("time-to-grok.pdf")
    """
    return draw_against(tables_of(study), measure, setting)


@styled
def draw_against(tables: Tables, measure: str, setting: str | None = None) -> Figure:
    places, described = coordinates(tables), declaration(tables, measure)
    setting = setting or str(places.columns[0])
    require_swept(setting, places)
    values, lines = values_of(places, setting), alike_but_for(places, [setting])
    is_numeric = not isinstance(values[0], str)
    is_log = is_numeric and values[0] > 0 and values[-1] >= LOG_RATIO * values[0]
    ticks = np.log10(values) if is_log else np.array(values if is_numeric else range(len(values)), dtype=float)
    gap = np.diff(ticks).min() if len(ticks) > 1 else 1.0

    figure = new_figure(max(4.6, 1 + 0.2 * len(values)), 2.7 + 0.08 * len(lines))
    (axes,) = new_axes(figure)
    keys = []
    shifts = (np.arange(len(lines)) - (len(lines) - 1) / 2) * gap * min(0.08, 0.5 / len(lines))
    for (label, cells), shift, colour, marker in zip(lines.items(), shifts, cycle(COLOURS), cycle("osD^v")):
        x = cells[setting].map(dict(zip(values, ticks + shift, strict=True))).sort_values()
        _draw_line(axes, tables, measure, x, described["null"], colour, marker, is_numeric)
        keys += [key(label, colour, marker=marker, markersize=4)] if label else []
    if not pd.isna(described["null"]):
        keys.append(key("null", GREY, linestyle="--", marker="_" * (not is_numeric)))
    if len(_set_apart(tables, measure)):
        keys.append(key("did not grok", GREY, linestyle="", **_CROSS))
    if keys:
        fitting = LETTERS_PER_INCH * figure.get_figwidth() // (6 + max(len(str(x.get_label())) for x in keys))
        figure.legend(handles=keys, loc="outside upper center", ncols=int(np.clip(fitting, 1, 3)), handlelength=1.6)
    axes.set_xticks(ticks, map(shown_value, values), rotation=90 if len(values) > (12 if is_numeric else 5) else 0)
    axes.set(xlabel=setting, ylabel=described["label"], xlim=(ticks[0] - 0.4 * gap, ticks[-1] + 0.4 * gap))
    axes.yaxis.set(major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]), minor_locator=NullLocator())
    return figure


def _readings(measurements: pd.DataFrame, measure: str) -> pd.DataFrame:
    return newest(measurements[measurements["measure"] == measure], ["measure"])


def _set_apart(tables: Tables, measure: str) -> pd.DataFrame:
    """The values of the seeds that are in no mean. One that never grokked would have done so after its last epoch."""
    if measure == "grok_epoch":
        return tables["seeds"].query("outcome == 'censored'").rename(columns={"epochs": "value"})
    return _readings(tables[CENSORED + "measurements"], measure)


def _draw_line(
    axes: Axes, tables: Tables, measure: str, x: pd.Series, null: Any, colour: str, marker: str, joined: bool
) -> None:
    """The cells whose places along the axis are in `x`."""
    summary = cell_means(tables, measure).reindex(x.index)
    dots, crosses = _readings(tables["measurements"], measure), _set_apart(tables, measure)
    for readings, style in ((dots, _DOT), (crosses, _CROSS)):
        own = readings[readings["cell"].isin(x.index)]
        axes.plot(x[own["cell"]], own["value"], linestyle="", color=colour, **style)
    axes.vlines(x, summary["low"], summary["high"], colour, linewidth=1)
    axes.plot(x, summary["value"], color=colour, marker=marker, markersize=4, linestyle="-" if joined else "", lw=1.2)
    if isinstance(null, str):
        nulls = cell_means(tables, null)["value"].reindex(x.index)
        axes.plot(x, nulls, color=colour, marker="_", linestyle="--" if joined else "", linewidth=0.9)
    elif not pd.isna(null):
        axes.axhline(null, color=GREY, linestyle="--", linewidth=0.9)
