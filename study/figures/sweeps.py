"""Pictures of a whole study against its settings."""

from difflib import get_close_matches
from itertools import cycle
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, NullLocator

from algebra.verified import InputError
from model.settings import declared_settings
from model.training.progress import ACCURATE
from study.analysis.records import CENSORED, Tables
from study.analysis.summaries import newest
from study.figures.numbers import number
from study.figures.style import (
    COLOURS,
    GREY,
    INK,
    LETTERS_PER_INCH,
    PALE,
    SMALL,
    TEXT_WIDTH,
    key,
    new_axes,
    new_figure,
    styled,
)

if TYPE_CHECKING:
    from study.api import Study

GROUP = "group"  # may stand wherever a swept setting may
PHASES = {"grokked": "#8ccbf0", "memorised only": "#f5c768", "did not fit": PALE}
_DOT: Any = {"marker": ".", "alpha": 0.4, "markeredgewidth": 0}
_CROSS: Any = {"marker": "x", "markersize": 4}
LOG_RATIO = 20  # a setting whose values span this ratio gets a logarithmic axis


def coordinates(tables: Tables) -> pd.DataFrame:
    """By cell: its value of each setting in which the cells differ, and last its group if those differ too.

    A setting that does not apply to a cell's architecture has its default there.
    """
    cells = tables["cells"].set_index("cell")
    swept = [name for name in declared_settings() if cells[name].nunique() > 1]
    groups = cells["label"].str.replace(r", \w+=[^,]*", "", regex=True)  # what is left of a label without its settings
    frame = cells[swept].assign(**{GROUP: groups})
    return frame if groups.nunique() > 1 or not swept else frame.drop(columns=GROUP)


def _tables_of(study: "Study") -> Tables:
    from study.api import Study

    if not isinstance(study, Study):
        raise InputError("this figure is of a whole study: give a Study, such as Study('runs/sweep')")
    return study._tables()


def _require_swept(name: str, places: pd.DataFrame) -> None:
    if name not in places:
        raise InputError(f"{name!r} does not vary in this study; choose among {', '.join(places)}")


def _described(tables: Tables, measure: str) -> pd.Series:
    measures = tables["measures"].set_index("measure")
    if measure not in measures.index:
        close = get_close_matches(str(measure), measures.index, n=1)
        hint = f"did you mean {close[0]!r}?" if close else "study.table('measures') lists those that it has"
        raise InputError(f"the study has no readings of {measure!r}; {hint}")
    return measures.loc[measure]


def shown_value(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def _lines(places: pd.DataFrame, without: list[str]) -> dict[str, pd.DataFrame]:
    """The cells that agree in all but the given settings, under a label that says in what."""
    if not (others := [name for name in places if name not in without]):
        return {"": places}
    return {
        ", ".join(
            x if name == GROUP else f"{name}={shown_value(x)}" for name, x in zip(others, values, strict=True)
        ): cells
        for values, cells in places.groupby(others, sort=False)
    }


def _values(places: pd.DataFrame, name: str) -> list[Any]:
    """Numbers in ascending order, and words as they came."""
    values = places[name].unique().tolist()
    return values if isinstance(values[0], str) else sorted(values)


def phase_diagram(study: "Study", x: str | None = None, y: str | None = None, *, measure: str | None = None) -> Figure:
    """Where in a sweep the seeds grok, only memorise, or do not even fit their training pairs.

    x, y: swept settings, or "group". By default the first two. Whatever else varies gets a panel for each value.
    measure: colour each cell by this measure's mean over its grokked seeds instead.

    A cell is divided among the phases as its seeds are. It says how many grokked, and their median epoch of grokking.

    >>> phase_diagram(study, "train_fraction", "weight_decay").savefig("phases.pdf")
    """
    return draw_phases(_tables_of(study), x, y, measure)


def phases(tables: Tables) -> pd.DataFrame:
    """[cell, phase]: how many of its finished seeds ended there."""
    seeds = tables["seeds"][tables["seeds"]["outcome"] != "running"]
    fitted = tables["curves"].groupby(["cell", "seed"])["train_accuracy"].last() > ACCURATE
    has_fitted = fitted.reindex(pd.MultiIndex.from_frame(seeds[["cell", "seed"]]), fill_value=False).to_numpy(bool)
    grokked, memorised, neither = PHASES
    phase = np.where(seeds["outcome"] == "grokked", grokked, np.where(has_fitted, memorised, neither))
    return pd.crosstab(seeds["cell"], phase).reindex(tables["cells"]["cell"], columns=list(PHASES), fill_value=0)


@styled
def draw_phases(tables: Tables, x: str | None = None, y: str | None = None, measure: str | None = None) -> Figure:
    places = coordinates(tables)
    x = x or next(name for name in places if name != y or len(places.columns) == 1)
    y = y or next((name for name in places if name != x), None)
    for name in filter(None, (x, y)):
        _require_swept(name, places)
    if x == y:
        raise InputError(f"x and y are both {x!r}")
    across, down = _values(places, x), _values(places, y) if y else [""]
    facets = _lines(places, [x, y or x])
    width, height = 0.9 + 0.62 * len(across), 0.75 + 0.42 * len(down)
    columns = int(np.clip(TEXT_WIDTH // width, 1, len(facets)))
    figure = new_figure(max(4.2, columns * width), 0.4 + height * -(-len(facets) // columns))
    panels = new_axes(figure, len(facets), columns)
    spots = {}
    for axes, (title, cells) in zip(panels, facets.items(), strict=True):
        axes.set(title=title, xlabel=x, ylabel=y or "", xlim=(-0.5, len(across) - 0.5), ylim=(-0.5, len(down) - 0.5))
        axes.set_xticks(range(len(across)), map(shown_value, across))
        axes.set_yticks(range(len(down)), map(shown_value, down))
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        for cell, row in cells.iterrows():
            spots[cell] = axes, across.index(row[x]), down.index(row[y]) if y else 0
    if measure is None:
        _colour_by_phase(tables, spots)
        keys = [Patch(color=colour, label=phase) for phase, colour in PHASES.items()]
        figure.legend(handles=keys, loc="outside upper center", ncols=3, handlelength=1)
    else:
        label = _described(tables, measure)["label"]
        figure.colorbar(_colour_by_measure(tables, spots, measure), ax=panels, label=label, aspect=12)
    return figure


Spots = dict[Any, tuple[Axes, int, int]]  # by cell: its panel, column and row
_TILE = 0.94  # of a cell's width and height


def _tile(axes: Axes, column: int, row: int, colour: Any, start: float = 0, share: float = 1) -> None:
    corner = column + _TILE * (start - 0.5), row - _TILE / 2
    axes.add_artist(matplotlib.patches.Rectangle(corner, _TILE * share, _TILE, color=colour, linewidth=0))


def _tile_text(axes: Axes, column: int, row: int, text: str, colour: str = INK) -> None:
    axes.text(column, row, text, ha="center", va="center", size=SMALL, color=colour, in_layout=False)


def _colour_by_phase(tables: Tables, spots: Spots) -> None:
    counts, epochs = phases(tables), tables["cells"].set_index("cell")["grok_epoch_median"]
    for cell, spot in spots.items():
        own = counts.loc[cell]
        if not own.sum():
            _tile_text(*spot, "unfinished")
            continue
        shares = own / own.sum()
        for colour, start, share in zip(PHASES.values(), shares.cumsum() - shares, shares, strict=True):
            if share:
                _tile(*spot, colour, start, share)
        _tile_text(*spot, f"{own['grokked']} of {own.sum()}" + (f"\n{number(epochs[cell])}" if own["grokked"] else ""))


def _colour_by_measure(tables: Tables, spots: Spots, measure: str) -> matplotlib.cm.ScalarMappable:
    means = _summary(tables, measure)["value"]
    scale = matplotlib.cm.ScalarMappable(Normalize(means.min(), means.max()), "viridis")
    for cell, spot in spots.items():
        colour: Any = scale.to_rgba(means[cell]) if cell in means else PALE
        _tile(*spot, colour)
        _tile_text(*spot, number(means.get(cell)), "white" if to_rgb(colour)[1] < 0.6 else INK)
    return scale


def _summary(tables: Tables, measure: str) -> pd.DataFrame:
    summary = tables["cell_summary"]
    return newest(summary[summary["measure"] == measure], ["measure"]).set_index("cell")


def against(study: "Study", measure: str, setting: str | None = None) -> Figure:
    """Any measure, yours included, against a swept setting: each seed, and each cell's mean with its 95% interval.

    measure: its name, such as "grok_epoch" or "program_terms". `study.table("measures")` lists them.
    setting: a swept setting, or "group". By default the first. Whatever else varies gets a line for each value.

    The measure's null is dashed. Seeds that are not analysed, having never grokked, are crosses, and in no mean.

    >>> against(study, "grok_epoch", "weight_decay").savefig("time-to-grok.pdf")
    """
    return draw_against(_tables_of(study), measure, setting)


@styled
def draw_against(tables: Tables, measure: str, setting: str | None = None) -> Figure:
    places, described = coordinates(tables), _described(tables, measure)
    setting = setting or str(places.columns[0])
    _require_swept(setting, places)
    values, lines = _values(places, setting), _lines(places, [setting])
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
    summary = _summary(tables, measure).reindex(x.index)
    dots, crosses = _readings(tables["measurements"], measure), _set_apart(tables, measure)
    for readings, style in ((dots, _DOT), (crosses, _CROSS)):
        own = readings[readings["cell"].isin(x.index)]
        axes.plot(x[own["cell"]], own["value"], linestyle="", color=colour, **style)
    axes.vlines(x, summary["low"], summary["high"], colour, linewidth=1)
    axes.plot(x, summary["value"], color=colour, marker=marker, markersize=4, linestyle="-" if joined else "", lw=1.2)
    if isinstance(null, str):
        nulls = _summary(tables, null)["value"].reindex(x.index)
        axes.plot(x, nulls, color=colour, marker="_", linestyle="--" if joined else "", linewidth=0.9)
    elif not pd.isna(null):
        axes.axhline(null, color=GREY, linestyle="--", linewidth=0.9)
