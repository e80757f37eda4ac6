"""The report on one outside network."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cli_shared.files import write_csv, write_json
from study.inspection.results import Inspection
from study.inspection.summary import energy_column, notable_blocks
from study.report import reading_figures
from study.report.html import write_page
from study.report.layout import BLUE, GREY, ORANGE, Grid, key
from study.store.folder import require_inspection_folder


def _spectrum(blocks: pd.DataFrame, energy: str) -> Figure | None:
    if energy not in blocks:
        return None
    whose = "embedding's" if energy == "embedding_energy" else "logits'"
    grid, shown = Grid(1, "block, in order of degree", f"share of the {whose} energy"), blocks[1:]
    axes = grid.panel("")
    axes.bar(shown["block"], shown[energy], color=[BLUE if x else GREY for x in shown["occupied"]])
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


def write_inspection(inspection: Inspection, folder: Path) -> Path:
    require_inspection_folder(folder)
    found, tables = inspection.to_json(), inspection.tables
    write_json(folder / "inspection.json", found)
    for name, table in tables.items():
        write_csv(folder / "tables" / f"{name}.csv", table)
    # To the figures of a study, one network is a cell of one seed.
    as_cell = {name: table.assign(cell=found["group"], seed=0) for name, table in tables.items()}
    figures: dict[str, Callable[[], Figure | None]] = {
        "spectrum": partial(_spectrum, tables["blocks"], energy_column(found["blocks"])),
        "neurons": partial(_neurons, tables["neurons"]),
        "accounts": partial(reading_figures.accounts, as_cell),
        "retention": partial(reading_figures.retention_curves, as_cell),
        "product-share": partial(reading_figures.product_shares, as_cell),
    }
    blocks = notable_blocks(found["blocks"])
    return write_page(folder, "inspection.html", figures, found=found, inspection=inspection, notable_blocks=blocks)
