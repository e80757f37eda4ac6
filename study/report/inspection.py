"""The report on one outside network."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cli_shared.files import write_csv, write_json
from study.inspection.summary import HEADLINES
from study.report import reading_figures
from study.report.html import write_page
from study.report.layout import BLUE, GREY, ORANGE, Grid, key

_TABLES = ("blocks", "neurons", "subgroups", "accounts", "quotients", "retention_curve")


def _spectrum(blocks: pd.DataFrame) -> Figure:
    grid, shown = Grid(1, "block, in order of degree", "share of the embedding's energy"), blocks[1:]
    axes = grid.panel("")
    axes.bar(shown["block"], shown["embedding_energy"], color=[BLUE if x else GREY for x in shown["occupied"]])
    axes.step(shown["block"], shown["rank"] / shown["rank"].sum(), ":", where="mid", color=ORANGE)
    if len(shown) <= 16:
        axes.set_xticks(shown["block"], shown["name"])
    return grid.finish(
        [
            Patch(color=BLUE, label="occupied"),
            Patch(color=GREY, label="other"),
            key("noise", ORANGE, linestyle=":"),
        ]
    )


def _neurons(neurons: pd.DataFrame) -> Figure | None:
    views = {
        "Irreps: share in the strongest block": ("purity_null", "purity"),
        "Irreps: nearness to rank one": ("rank_one_null", "rank_one"),
        "Cosets: concentration": ("coset_concentration_same_rank", "coset_concentration"),
    }
    if not (views := {title: names for title, names in views.items() if names[1] in neurons}):
        return None
    grid, live = Grid(len(views), "its null", "one neuron", 3.0), neurons[neurons["energy"] > 0]
    for title, (null, own) in views.items():
        axes = grid.panel(title)
        axes.axline((0, 0), (1, 1), color="#dddddd", zorder=0)
        axes.scatter(
            live[null],
            live[own],
            4 + 40 * live["energy"] / live["energy"].max(),
            BLUE,
            alpha=0.4,
            linewidths=0,
        )
        axes.set(xlim=(0, 1.04), ylim=(0, 1.04), xticks=[0, 0.5, 1])
    return grid.finish()


def write_inspection(found: dict[str, Any], folder: Path) -> Path:
    write_json(folder / "inspection.json", found)
    tables = {name: pd.DataFrame(found[name]) for name in _TABLES}
    tables["measurements"] = pd.DataFrame(found["measures"].items(), columns=["measure", "value"])
    for name, table in tables.items():
        write_csv(folder / "tables" / f"{name}.csv", table)
    # To the figures of a study, one network is a cell of one seed.
    as_cell = {name: table.assign(cell=found["group"], seed=0) for name, table in tables.items()}
    figures: dict[str, Callable[[], Figure | None]] = {
        "spectrum": partial(_spectrum, tables["blocks"]),
        "neurons": partial(_neurons, tables["neurons"]),
        "accounts": partial(reading_figures.accounts, as_cell),
        "retention": partial(reading_figures.retention_curves, as_cell),
        "product-share": partial(reading_figures.product_shares, as_cell),
    }
    return write_page(folder, "inspection.html", figures, found=found, headlines=HEADLINES)
