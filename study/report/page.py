"""A study's report."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from instruments.explain.phrases import count, listed
from model.settings import declared_settings
from study.analysis.records import Tables
from study.analysis.tables import write_tables
from study.figures import program, sweeps, training
from study.figures.numbers import number
from study.replication.report import replication_section
from study.report import cells, comparisons, reading_figures, training_figures
from study.report.findings import all_tests, difference_in_words, findings, typical
from study.report.html import Drawing, write_page
from study.report.scores import score_tables
from study.report.seeds import SeedView, seed_views
from study.store.folder import StudyFolder

_OVERVIEWS: dict[str, Callable[[Tables], Figure | None]] = {
    "learning-curves": training_figures.learning_curves,
    "spectra-by-seed": training_figures.spectra_by_seed,
    "spectra-over-training": training_figures.spectra_over_training,
    "progress-measures": training_figures.progress_measures,
    "dimension": reading_figures.dimension,
    "retention": reading_figures.retention_curves,
    "product-share": reading_figures.product_shares,
    "accounts": reading_figures.accounts,
    "contrasts-calibrated": partial(comparisons.forest, reading="calibrated"),
    "contrasts-published": partial(comparisons.forest, reading="published"),
}
MOST_RESOLVED, MOST_CONTRASTS, MOST_FAILURES = 12, 500, 5  # that the page lists
MOST_TRENDS = 4  # of our own measures, against a setting
MOST_LINES = 8  # in a figure against a setting; a larger sweep has its phase diagram
FULL_GRID = 0.5  # the share of a sweep's combinations that must be cells, for it to be drawn as a grid


def write_report(folder: StudyFolder) -> str:
    """Write the tables and the report, and give the findings."""
    tables, pairs, _ = write_tables(folder)
    views = seed_views(folder, tables)
    seeds = [seed for own in views.values() for seed in own]
    said, tests = findings(tables, seeds), comparisons.named(all_tests(tables))
    example = typical([seed for seed in seeds if seed.analysed])
    resolved = tests[tests["survives_05"].astype(bool)]
    trends = _trends(tables, resolved)
    for stale in folder.path.glob("figures/against-*.svg"):
        stale.unlink()
    figures: dict[str, Drawing] = {
        "sieve": lambda: program.sieve(example.seed) if example else None,
        "progress": lambda: training.progress(example.seed) if example else None,
        "phases": partial(_phases, tables),
        **trends,
        **{name: partial(draw, tables) for name, draw in _OVERVIEWS.items()},
    }
    replication = folder.index().replication
    if not replication:
        figures["contrasts-published"] = lambda: None
    measures = tables["measures"].set_index("measure")
    write_page(
        folder.path,
        "study.html",
        figures,
        published=replication,
        name=folder.path.resolve().name,
        findings=said,
        alerts=list(_alerts(tables, seeds)),
        example=example,
        cells=list(cells.cell_rows(tables, views)),
        seeds=seeds,
        censored=cells.censored_table(views),
        censored_readings=cells.censored_readings(tables),
        scores=score_tables(tables),
        measures={x.Index: x for x in measures.itertuples()},
        headlines=list(measures.index[(measures["headline"] | measures["own"]).astype(bool)]),
        trends=list(trends),
        resolved=[(difference_in_words(row, tables), row) for row in resolved.head(MOST_RESOLVED).itertuples()],
        resolved_count=len(resolved),
        tested=tests["p"].notna().sum(),
        contrasts=list(tests[tests["measure"] != "grok_epoch"].head(MOST_CONTRASTS).itertuples()),
        contrast_count=len(tables["contrasts"]),
        grok_contrasts=list(
            comparisons.named(tables["grok_contrasts"]).query("both_grokked > 0 or sign_p > 0").itertuples()
        ),
        certificates=comparisons.certificates(pairs, tables),
        replication=replication_section(folder, tables) if replication else None,
        **_provenance(tables),
    )
    return "\n".join(said)


def _swept(tables: Tables) -> pd.DataFrame | None:
    """The cells' coordinates, if they form a sweep: most of a grid, with a setting along one side."""
    places = sweeps.coordinates(tables)
    has_setting = len(places.columns.drop(sweeps.GROUP, errors="ignore")) > 0
    return places if has_setting and len(places) > FULL_GRID * places.nunique().astype(float).prod() else None


def _phases(tables: Tables) -> Figure | None:
    return None if _swept(tables) is None else sweeps.draw_phases(tables)


def _trends(tables: Tables, resolved: pd.DataFrame) -> dict[str, Drawing]:
    """The time to grok, what a setting is shown to change, and the user's own measures, each against a setting."""
    places, measures = _swept(tables), tables["measures"]
    own = list(measures.loc[measures["own"].astype(bool), "measure"])
    if places is None:
        return {f"against-{name}": partial(reading_figures.by_cell, tables, name) for name in own}
    widest = str(places.drop(columns=sweeps.GROUP, errors="ignore").nunique().idxmax())
    changed = resolved[resolved["setting"] != ""].drop_duplicates("measure").head(MOST_TRENDS)
    settings = dict.fromkeys(["grok_epoch", *own], widest) | dict(
        zip(changed["measure"], changed["setting"], strict=True)
    )
    return {
        f"against-{name}": partial(sweeps.draw_against, tables, name, setting)
        if len(places) <= MOST_LINES * places[setting].nunique()
        else partial(sweeps.draw_phases, tables, measure=name)
        for name, setting in settings.items()
        if name in set(measures["measure"])
    }


def _alerts(tables: Tables, views: list[SeedView]) -> Iterator[str]:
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


def _provenance(tables: Tables) -> dict[str, Any]:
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
