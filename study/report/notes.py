"""What the report says of the study itself: what is amiss, and where its numbers came from."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from instruments.explain.words.phrases import count, listed
from model.settings import declared_settings
from study.analysis.records import Tables
from study.figures.numbers import number
from study.report.seeds import SeedView

MOST_FAILURES = 5  # that are listed


def alerts(tables: Tables, views: list[SeedView]) -> Iterator[str]:
    seeds, labels = tables["seeds"], tables["cells"].set_index("cell")["label"]
    if running := (seeds["outcome"] == "running").sum():
        yield f"This study is incomplete. Seeds that have not finished training, and count in no score: {running:,}."
    if apart := sum(seed.outcome == "grokked" and not seed.analysed for seed in views):
        yield (
            f"Seeds that grokked but count in no score: {apart:,}. Either `study measure` has yet to read them, or "
            "none of their saved weights qualified."
        )
    failed = seeds[seeds["state"] == "failed"]
    for x in failed.head(MOST_FAILURES).itertuples():
        yield f"{labels[x.cell]}, seed {x.seed}: {'its loss stopped being finite' if pd.isna(x.error) else x.error}"
    if len(failed) > MOST_FAILURES:
        yield f"{count(len(failed) - MOST_FAILURES, 'more seed')} failed. `study status` lists them."
    summary = tables["cell_summary"].merge(tables["measures"], on="measure")
    if left_out := summary.groupby("cell")["outdated"].max().sum():
        yield (
            f"Seeds left out of some scores, because an older version of the instrument read them: {left_out:,}. "
            "`study measure` reads them again, if their weights are there."
        )
    old = summary[summary["version"] < summary["current_version"]]
    if len(old):
        shown = old.loc[old["headline"].astype(bool), "label"].unique()
        such = f", such as {listed([f'“{x}”' for x in shown])}," if len(shown) else ""
        yield (
            f"The stored readings of {count(old['measure'].nunique(), 'measure')}{such} follow an older definition "
            "than the one that is given here. `study measure` takes them again, if the weights are there."
        )


def provenance(tables: Tables) -> dict[str, Any]:
    seeds, cell_table = tables["seeds"], tables["cells"]
    undefined = tables["undefined"].drop_duplicates(["reason", "cell", "measure"]).groupby("reason")
    labels = cell_table.set_index("cell")["label"]

    def where(names: pd.Series) -> str:
        distinct = names.unique()
        return "; ".join(labels[distinct]) if len(distinct) <= 3 else f"{len(distinct)} cells"

    shared = [name for name in declared_settings() if cell_table[name].nunique() == 1]
    return {
        "undefined": (
            ["Reason", "Cells", "Measures"],
            [[reason, where(rows["cell"]), ", ".join(rows["measure"].unique())] for reason, rows in undefined],
        ),
        "shared_settings": ", ".join(f"{name}={cell_table[name].iloc[0]}" for name in shared),
        "groups": (
            ["Cell", "Group", "Hash of its table", "Leaked share of the test pairs"],
            [[x.label, x.group, x.group_hash[:16], number(x.leak_fraction)] for x in cell_table.itertuples()],
        ),
        "trained_by": sorted({x for names in seeds["trained_by"] for x in names.split("; ") if x}),
        "measured_by": sorted({x for names in seeds["measured_by"].dropna() for x in names.split("; ")}),
    }
