"""The readings of the analysed networks, in every cell."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from study.analysis.catalogue import MEMORISED, built_in_measure
from study.analysis.records import Tables
from study.analysis.summaries import newest
from study.figures.style import BLUE, GREEN, GREY, INK, ORANGE, PALE, SKY, key
from study.report.sheet import ROW, SHARES, Scale, strip
from study.report.training_figures import cell_grid, seed_lines

_SITES = {"pre": "before", "post": "after", "logits": "logits"}
_ACCOUNTS = {
    "account_irreps_only": BLUE,
    "account_cosets_only": ORANGE,
    "account_both": GREEN,
    "account_forced": SKY,
    "account_neither": PALE,
}
_DOT = {"marker": ".", "linestyle": ""}


def _by_seed(tables: Tables, needed: str, *others: str) -> pd.DataFrame:
    """One row for each seed that has the needed measure, in the cells' order. A mistyped name is an error."""
    names, readings = [built_in_measure(name).name for name in (needed, *others)], tables["measurements"]
    rows = newest(readings[readings["measure"].isin(names)], ["cell", "measure"])
    wide = rows.pivot(index=["cell", "seed"], columns="measure", values="value").reindex(columns=names)
    return tables["cells"][["cell", "label", "order"]].merge(wide.dropna(subset=needed).reset_index())


def dimension(tables: Tables) -> Figure | None:
    if (seeds := _by_seed(tables, "effective_dim", "min_faithful_real_dim")).empty:
        return None
    line, labels = pd.factorize(seeds["label"])
    panel = strip(list(labels), "dimension", Scale.logarithmic(0.9, 1.1 * seeds["order"].max(), base=2))
    anchors = seeds.groupby(line)[["min_faithful_real_dim", "order"]].first()
    for place, ends in enumerate(anchors.to_numpy()):
        panel.line(ends, place, PALE)
    panel.dots(seeds["effective_dim"], line + np.random.default_rng(0).uniform(-0.2, 0.2, len(line)), BLUE, alpha=0.6)
    bar = {"marker": "|", "markersize": 9, "markeredgewidth": 2}
    for name, colour in zip(anchors, (ORANGE, INK), strict=True):
        panel.dots(anchors[name], anchors.index, colour, **bar)  # type: ignore[arg-type]
    return panel.sheet.finish(
        [
            key("least faithful dimension", ORANGE, linestyle="", **bar),
            key("effective dimension of one seed", BLUE, **_DOT),
            key("order of the group", INK, linestyle="", **bar),
        ]
    )


def retention_curves(tables: Tables) -> Figure | None:
    if (curves := tables["retention_curve"]).empty:
        return None
    by_cell = _by_seed(tables, "occupied_retention", "occupied_blocks", "occupied_retention_random")
    grid, cells = cell_grid(tables, curves, "blocks kept, the most occupied first", "retention")
    for place, rows in cells:
        seeds = by_cell[by_cell["cell"] == rows["cell"].iloc[0]]
        most = min(rows["blocks"].max(), 2 * seeds["occupied_blocks"].max() + 2)
        panel = grid.panel(place, Scale.linear(0, most + 0.3, whole=True), SHARES)
        seed_lines(panel, rows[rows["blocks"] <= most], "blocks", "retention", GREY)
        for measure, colour in (("occupied_retention", BLUE), ("occupied_retention_random", ORANGE)):
            panel.dots(seeds["occupied_blocks"], seeds[measure], colour, alpha=0.7)
    return grid.finish(
        [key("one seed", GREY), key("its occupied blocks", BLUE, **_DOT), key("a random subspace", ORANGE, **_DOT)]
    )


def product_shares(tables: Tables) -> Figure | None:
    series = {
        "product_null_{}": ("unstructured", GREY, ":"),
        "product_shared_index_{}": ("shared index", GREEN, ":"),
        MEMORISED + "product_share_{}": ("memorised", ORANGE, "-"),
        "product_share_{}_heldout": ("held out", SKY, "-"),
        "product_share_{}": ("trained", BLUE, "-"),
    }
    names = [pattern.format(site) for pattern in series for site in _SITES]
    if (seeds := _by_seed(tables, "product_share_post", *(x for x in names if x != "product_share_post"))).empty:
        return None
    x_label = "neurons before and after the activation function, and logits"
    grid, cells = cell_grid(tables, seeds, x_label, "product share")
    sites, drawn = Scale(-0.3, 2.3, dict(enumerate(_SITES.values()))), seeds[names].notna().any()
    for place, rows in cells:
        panel, by_series = grid.panel(place, sites, SHARES), rows[names].mean().to_numpy().reshape(len(series), -1)
        for means, (_, colour, style) in zip(by_series, series.values(), strict=True):
            panel.line(range(len(_SITES)), means, colour, linewidth=1.3, linestyle=style)
            if style == "-":
                panel.dots(range(len(_SITES)), means, colour)
    shown = [look for pattern, look in reversed(series.items()) if drawn[pattern.format("post")]]
    return grid.finish(key(label, colour, linestyle=style) for label, colour, style in shown)


def accounts(tables: Tables) -> Figure | None:
    if (seeds := _by_seed(tables, *_ACCOUNTS)).empty:
        return None
    means = seeds.groupby("label", sort=False)[list(_ACCOUNTS)].mean()
    panel = strip(list(means.index), "share of the neurons' energy", Scale.linear(0, 1, most=5))
    for place, shares in enumerate(means.to_numpy()):
        for end, share, colour in zip(shares.cumsum(), shares, _ACCOUNTS.values(), strict=True):
            panel.line([end - share, end], place, colour, linewidth=0.7 * ROW, capstyle="butt")
    return panel.sheet.finish(Patch(color=x, label=built_in_measure(name).label) for name, x in _ACCOUNTS.items())


def by_cell(tables: Tables, measure: str) -> Figure | None:
    """Any measure: each seed, and each cell's mean with its interval."""
    readings, summary = (x[x["measure"] == measure] for x in (tables["measurements"], tables["cell_summary"]))
    if summary.empty:
        return None
    cells = tables["cells"][["cell", "label"]].merge(summary)
    readings = readings.merge(cells[["cell", "version"]].reset_index(names="line"))
    values = pd.concat([readings["value"], cells["low"], cells["high"]])
    margin = 0.05 * (values.max() - values.min()) or 0.5
    label = tables["measures"].set_index("measure").loc[measure, "label"]
    panel = strip(list(cells["label"]), label, Scale.linear(values.min() - margin, values.max() + margin, most=6))
    panel.dots(readings["value"], readings["line"], GREY, alpha=0.6)
    for line, ends in enumerate(cells[["low", "high"]].to_numpy()):
        panel.line(ends, line, BLUE)
    panel.dots(cells["value"], cells.index, BLUE, "o", markersize=4)
    return panel.sheet.finish([key("one seed", GREY, **_DOT), key("mean and 95% interval", BLUE, marker="o")])
