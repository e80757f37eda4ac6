"""A study's report."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from study.analysis.records import Tables
from study.analysis.tables import write_tables
from study.figures import phases, program, sweeps, training, trends
from study.replication.report import replication_section
from study.report import cells, comparisons, notes, reading_figures, training_figures
from study.report.findings import all_tests, difference_in_words, findings, typical
from study.report.html import Drawing, write_page
from study.report.scores import score_tables
from study.report.seeds import seed_views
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
MOST_RESOLVED, MOST_CONTRASTS = 12, 500  # that the page lists
MOST_TRENDS = 4  # of our own measures, against a setting
MOST_LINES = 8  # in a figure against a setting; a larger sweep has its phase diagram
FULL_GRID = 0.5  # the share of a sweep's combinations that must be cells, for it to be drawn as a grid


def write_report(folder: StudyFolder) -> str:
    """Write the tables and the report, and give the findings."""
    tables, pairs, _ = write_tables(folder)
    if not (replication := folder.index().replication):
        tables["contrasts"] = tables["contrasts"].query("reading == 'calibrated'")
    views = seed_views(folder, tables)
    seeds = [seed for own in views.values() for seed in own]
    said, tests = findings(tables, seeds), comparisons.named(all_tests(tables))
    example = typical([seed for seed in seeds if seed.analysed])
    resolved = tests[tests["survives_05"].astype(bool)]
    against = _trends(tables, resolved)
    for stale in folder.path.glob("figures/against-*.svg"):
        stale.unlink()
    figures: dict[str, Drawing] = {
        "sieve": lambda: program.sieve(example.seed) if example else None,
        "progress": lambda: training.progress(example.seed) if example else None,
        "phases": partial(_phases, tables),
        **against,
        **{name: partial(draw, tables) for name, draw in _OVERVIEWS.items()},
    }
    measures = tables["measures"].set_index("measure")
    write_page(
        folder.path,
        "study.html",
        figures,
        published=replication,
        name=folder.path.resolve().name,
        findings=said,
        alerts=list(notes.alerts(tables, seeds)),
        example=example,
        cells=list(cells.cell_rows(tables, views)),
        seeds=seeds,
        censored=cells.censored_table(views),
        censored_readings=cells.censored_readings(tables),
        scores=score_tables(tables),
        measures={x.Index: x for x in measures.itertuples()},
        headlines=list(measures.index[(measures["headline"] | measures["own"]).astype(bool)]),
        trends=list(against),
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
        **notes.provenance(tables),
    )
    return "\n".join(said)


def _swept(tables: Tables) -> pd.DataFrame | None:
    """The cells' coordinates, if they form a sweep: most of a grid, with a setting along one side."""
    places = sweeps.coordinates(tables)
    has_setting = len(places.columns.drop(sweeps.GROUP, errors="ignore")) > 0
    return places if has_setting and len(places) > FULL_GRID * places.nunique().astype(float).prod() else None


def _phases(tables: Tables) -> Figure | None:
    return None if _swept(tables) is None else phases.draw_phases(tables)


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
        f"against-{name}": partial(trends.draw_against, tables, name, setting)
        if len(places) <= MOST_LINES * places[setting].nunique()
        else partial(phases.draw_phases, tables, measure=name)
        for name, setting in settings.items()
        if name in set(measures["measure"])
    }
