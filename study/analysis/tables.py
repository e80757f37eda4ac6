"""All of a study's tables and certificates, derived afresh from its manifests and readings."""

from typing import NamedTuple

import pandas as pd

from cli_shared.files import write_csv, write_json
from model.settings import declared_settings
from study.analysis.contrasts import contrast_tables
from study.analysis.pairs import Pair, find_pairs, isomorphism_kinds
from study.analysis.records import CENSORED, READING_COLUMNS, Tables, read_tables
from study.analysis.summaries import cell_summary, panel_cells, panel_summary
from study.plan.cells import differing_settings, originals_first
from study.replication.claims import claim_table
from study.store.folder import StudyFolder


class Analysis(NamedTuple):
    tables: Tables
    pairs: list[Pair]
    panels: dict[str, list[str]]  # by arm: the names of the cells that count in its panel


def analyse(folder: StudyFolder) -> Analysis:
    index, tables = folder.index(), read_tables(folder)
    cells = originals_first(index.cells)
    kinds = isomorphism_kinds(folder, cells)
    pairs, panels = find_pairs(folder, cells, kinds), panel_cells(cells, kinds)
    tables["cell_summary"] = cell_summary(tables)
    tables["panel"] = panel_summary(tables, panels)
    tables["contrasts"], tables["grok_contrasts"] = contrast_tables(pairs, tables)
    tables["claims"] = claim_table(tables, panels if index.replication else {})
    return Analysis(tables, pairs, panels)


def with_settings(table: pd.DataFrame, tables: Tables, settings: list[str]) -> pd.DataFrame:
    """A table of cells' rows, with each cell's label, its group and the given settings after its own columns."""
    if "cell" not in table:
        return table
    cells = tables["cells"].set_index("cell")
    return table.join(cells[[name for name in ("label", "group", *settings) if name not in table]], on="cell")


def for_notebook(tables: Tables, name: str) -> pd.DataFrame:
    """A table with a column for each setting. One of readings has all seeds, with the censored ones marked."""
    table = tables[name]
    if name in READING_COLUMNS:
        parts = [part for part in (table, tables[CENSORED + name]) if len(part)]
        table = pd.concat(parts, ignore_index=True) if parts else table
        seeds = tables["seeds"].set_index(["cell", "seed"])["outcome"].eq("censored").rename("censored")
        table = table.join(seeds, on=["cell", "seed"]) if parts else table.assign(censored=False)
    return with_settings(table, tables, list(declared_settings())).copy()


def certificate_name(pair: Pair) -> str:
    return f"certificates/{pair.first.name}--{pair.second.name}.json"


def write_tables(folder: StudyFolder) -> Analysis:
    analysis = analyse(folder)
    swept = differing_settings([cell.settings for cell in folder.cells()])
    for name, table in analysis.tables.items():
        path = folder.path / ("measurements.csv" if name == "measurements" else f"tables/{name}.csv")
        if name.startswith(CENSORED) and table.empty:
            path.unlink(missing_ok=True)
        else:
            write_csv(path, with_settings(table, analysis.tables, swept))
    for pair in analysis.pairs:
        if pair.certificate:
            write_json(folder.path / certificate_name(pair), pair.certificate)
    return analysis
