"""Figures of the analysed networks."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from study.analysis.catalogue import MEMORISED
from study.analysis.records import Tables
from study.report.layout import BLUE, GREEN, GREY, ORANGE, PINK, SKY, WIDTH, Grid, key, log_ticks
from study.report.training_figures import seed_lines

READINGS = ("calibrated", "published")
SITES = {"pre": "before\nReLU", "post": "after", "logits": "logits"}
KINDS = {
    "irreps_only": ("one irrep, rank one", BLUE),
    "cosets_only": ("cosets", ORANGE),
    "both": ("both", GREEN),
    "forced": ("cosets, forced by the blocks", SKY),
    "neither": ("neither", GREY),
}
_VERDICTS = {"matched": BLUE, "indicator-flip": ORANGE, "isomorphic": GREEN, "coset-distinguished": PINK}


def _wide(tables: Tables, needed: str, *others: str) -> pd.DataFrame:
    """One row per seed that has the needed measure, in the cells' order."""
    rows = tables["measurements"][tables["measurements"]["measure"].isin([needed, *others])]
    wide = rows.pivot_table("value", ["cell", "seed"], "measure", sort=False)
    return wide.reindex(columns=[needed, *others]).dropna(subset=needed).reset_index()


def _strip(cells: list[str], x_label: str) -> tuple[Grid, Axes]:
    """One line for each cell."""
    grid = Grid(1, x_label, "", 0.5 + 0.22 * len(cells))
    grid.figure.set_figwidth(WIDTH)
    grid.figure.subplots_adjust(left=0.03 + 0.0072 * max(map(len, cells)), top=1 - 0.35 / grid.figure.get_figheight())
    axes = grid.panel("")
    axes.set_yticks(range(len(cells)), cells)
    axes.set_ylim(len(cells) - 0.4, -0.6)
    return grid, axes


def dimension(tables: Tables) -> Figure | None:
    if (wide := _wide(tables, "effective_dim", "min_faithful_real_dim")).empty:
        return None
    line, cells = pd.factorize(wide["cell"])
    grid, axes = _strip(list(cells), "dimension")
    low = wide.groupby("cell", sort=False)["min_faithful_real_dim"].first()
    high = tables["cells"].set_index("cell")["order"][cells]
    axes.hlines(range(len(cells)), low, high, color="#dddddd", zorder=0)
    axes.plot(
        wide["effective_dim"],
        line + np.random.default_rng(0).uniform(-0.2, 0.2, len(line)),
        ".",
        color=BLUE,
        alpha=0.6,
    )
    for ends, colour in ((low, ORANGE), (high, "black")):
        axes.plot(ends, range(len(cells)), "|", color=colour, markersize=11, markeredgewidth=2)
    log_ticks(axes, [2**power for power in range(12)])
    bar = {"marker": "|", "linestyle": "", "markeredgewidth": 2}
    return grid.finish(
        [
            key("least faithful real dimension", ORANGE, **bar),
            key("effective dimension of one seed", BLUE, marker=".", linestyle=""),
            key("order", "black", **bar),
        ]
    )


def retention_curves(tables: Tables) -> Figure | None:
    if (curves := tables["retention_curve"]).empty:
        return None
    wide = _wide(tables, "occupied_retention", "occupied_blocks", "occupied_retention_random")
    grid = Grid(curves["cell"].nunique(), "blocks kept, the most occupied first", "retention")
    for axes, rows in grid.panels(curves):
        seed_lines(axes, rows, "blocks", "retention", GREY)
        seeds = wide[wide["cell"] == rows["cell"].iloc[0]]
        for measure, colour in (("occupied_retention", BLUE), ("occupied_retention_random", ORANGE)):
            axes.plot(seeds["occupied_blocks"], seeds[measure], ".", color=colour, alpha=0.7)
        axes.set(xlim=(0, min(rows["blocks"].max(), 2 * seeds["occupied_blocks"].max() + 2) + 0.3), ylim=(0, 1.05))
    dot = {"marker": ".", "linestyle": ""}
    return grid.finish(
        [
            key("one seed", GREY),
            key("its occupied set", BLUE, **dot),
            key("a random subspace of that rank", ORANGE, **dot),
        ]
    )


def product_shares(tables: Tables) -> Figure | None:
    series = {
        "product_share_{}": ("trained", BLUE, "-"),
        "product_share_{}_heldout": ("held-out pairs", SKY, "-"),
        MEMORISED + "product_share_{}": ("memorised", ORANGE, "-"),
        "product_shared_index_{}": ("shared index", GREEN, ":"),
        "product_null_{}": ("unstructured", GREY, ":"),
    }
    names = [pattern.format(site) for pattern in series for site in SITES]
    if (wide := _wide(tables, names.pop(1), *names)).empty:
        return None
    grid = Grid(wide["cell"].nunique(), "", "share that is a function of ab")
    for axes, rows in grid.panels(wide):
        for pattern, (_, colour, style) in reversed(series.items()):
            means = rows[[pattern.format(site) for site in SITES]].mean()
            axes.plot(range(3), means, style, color=colour, marker="." if style == "-" else "")
        axes.set_xticks(
            range(3),
            [label.replace("\n", " ") if grid.columns < 5 else label.split()[0] for label in SITES.values()],
        )
        axes.set(xlim=(-0.2, 2.2), ylim=(0, 1.03))
    return grid.finish(key(label, colour, linestyle=style) for label, colour, style in series.values())


def accounts(tables: Tables) -> Figure | None:
    if (wide := _wide(tables, *(f"account_{kind}" for kind in KINDS))).empty:
        return None
    means = wide.drop(columns="seed").groupby("cell", sort=False).mean()
    grid, axes = _strip(list(means.index), "share of the neurons' energy")
    starts = means.cumsum(axis=1) - means
    for kind, (_, colour) in KINDS.items():
        axes.barh(range(len(means)), means[f"account_{kind}"], left=starts[f"account_{kind}"], color=colour)
    axes.set(xlim=(0, 1), xticks=np.linspace(0, 1, 6))
    return grid.finish(Patch(color=colour, label=label) for label, colour in KINDS.values())


def forest(tables: Tables, reading: str = READINGS[0]) -> Figure | None:
    if (rows := tables["contrasts"][tables["contrasts"]["reading"] == reading]).empty:
        return None
    # Of several primes, the plot shows the least that has a reading.
    rows = rows.sort_values("measure", kind="stable").drop_duplicates(["first", "second", "question"]).sort_index()
    line, pairs = pd.factorize(rows["first"] + " − " + rows["second"])
    questions = list(rows["question"].unique())
    across, down = min(4, len(questions)), -(-len(questions) // 4)
    height = down * (0.75 + 0.19 * len(pairs)) + 0.6
    figure = Figure(figsize=(WIDTH, height))
    margin = min(0.45, 0.02 + 0.0062 * max(map(len, pairs)))
    figure.subplots_adjust(margin, 0.55 / height, 0.98, 1 - 0.6 / height, 0.2, 0.7 / (0.05 + 0.19 * len(pairs)))
    figure.supxlabel("first less second", y=0.05 / height)
    for place, question in enumerate(questions):
        axes, mine = figure.add_subplot(down, across, place + 1), (rows["question"] == question).to_numpy()
        shown = rows[mine]
        colours = [_VERDICTS.get(verdict, GREY) for verdict in shown["verdict"]]
        axes.axvline(0, color="#cccccc", zorder=0)
        axes.hlines(
            line[mine],
            shown["low"].fillna(shown["difference"]),
            shown["high"].fillna(shown["difference"]),
            colors=colours,
        )
        axes.scatter(
            shown["difference"],
            line[mine],
            20,
            np.where(shown["survives_05"], colours, "white").tolist(),
            edgecolors=colours,
            zorder=3,
        )
        axes.set_yticks(*((range(len(pairs)), pairs) if place % across == 0 else ([], [])), fontsize=7.5)
        axes.set_ylim(len(pairs) - 0.4, -0.6)
        axes.set_title(question, y=1.0)
        axes.xaxis.set_major_locator(MaxNLocator(3))
    handles = [key(verdict, _VERDICTS.get(verdict, GREY)) for verdict in rows["verdict"].unique()]
    handles.append(key("filled: survives Benjamini-Hochberg at 0.05", "black", marker="o", linestyle=""))
    figure.legend(handles=handles, loc="upper center", ncols=len(handles), borderaxespad=0.1)
    return figure
