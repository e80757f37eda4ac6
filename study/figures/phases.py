"""A sweep's phase diagram."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from algebra.verified import InputError
from model.training.progress import ACCURATE
from study.analysis.records import Tables
from study.figures.numbers import number
from study.figures.style import INK, PALE, SMALL, TEXT_WIDTH, new_axes, new_figure, styled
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

PHASES = {"grokked": "#8ccbf0", "memorised only": "#f5c768", "did not fit": PALE}


def phase_diagram(study: "Study", x: str | None = None, y: str | None = None, *, measure: str | None = None) -> Figure:
    """Where in a sweep the seeds grok, only memorise, or do not even fit their training pairs.

    x, y: swept settings, or "group". By default the first two. Whatever else varies gets a panel for each value.
    measure: colour each cell by this measure's mean over its grokked seeds instead.

    A cell is divided among the phases as its seeds are. It says how many grokked, and their median epoch of grokking.

    >>> phase_diagram(study, "train_fraction", "weight_decay").savefig("phases.pdf")
    """
    return draw_phases(tables_of(study), x, y, measure)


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
        require_swept(name, places)
    if x == y:
        raise InputError(f"x and y are both {x!r}")
    across, down = values_of(places, x), values_of(places, y) if y else [""]
    facets = alike_but_for(places, [x, y or x])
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
        label = declaration(tables, measure)["label"]
        figure.colorbar(_colour_by_measure(tables, spots, measure), ax=panels, label=label, aspect=12)
    return figure


Spots = dict[Any, tuple[Axes, int, int]]  # by cell: its panel, column and row
_TILE = 0.94  # of a cell's width and height


def _tile(axes: Axes, column: int, row: int, colour: Any, start: float = 0, share: float = 1) -> None:
    corner = column + _TILE * (start - 0.5), row - _TILE / 2
    axes.add_artist(Rectangle(corner, _TILE * share, _TILE, color=colour, linewidth=0))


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


def _colour_by_measure(tables: Tables, spots: Spots, measure: str) -> ScalarMappable:
    means = cell_means(tables, measure)["value"]
    scale = ScalarMappable(Normalize(means.min(), means.max()), "viridis")
    for cell, spot in spots.items():
        colour: Any = scale.to_rgba(means[cell]) if cell in means else PALE
        _tile(*spot, colour)
        _tile_text(*spot, number(means.get(cell)), "white" if to_rgb(colour)[1] < 0.6 else INK)
    return scale
