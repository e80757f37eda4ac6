"""All of a study's tables and certificates, derived afresh from its manifests and readings."""

from pathlib import Path

import pandas as pd

from cli_shared.files import write_atomically, write_json
from study.analysis.contrasts import Pair, contrast_table, find_pairs, grok_contrast_table
from study.analysis.records import Tables, read_tables
from study.analysis.summaries import cell_summary, panel_summary
from study.replication.claims import claim_table
from study.store.folder import StudyFolder


def derive_tables(folder: StudyFolder) -> tuple[Tables, list[Pair]]:
    tables, pairs = read_tables(folder), find_pairs(folder)
    tables["cell_summary"] = cell_summary(tables)
    tables["panel"] = panel_summary(tables["cell_summary"], folder.cells())
    tables["contrasts"] = contrast_table(pairs, tables)
    tables["grok_contrasts"] = grok_contrast_table(pairs, tables)
    tables["claims"] = claim_table(tables, folder.cells())
    return tables, pairs


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_atomically(path, table.to_csv(index=False, float_format="%.8g", lineterminator="\n").encode())


def certificate_name(pair: Pair) -> str:
    return f"certificates/{pair.first.name}--{pair.second.name}.json"


def write_tables(folder: StudyFolder) -> tuple[Tables, list[Pair]]:
    tables, pairs = derive_tables(folder)
    for name, table in tables.items():
        write_csv(folder.path / ("" if name == "measurements" else "tables") / f"{name}.csv", table)
    for pair in pairs:
        if pair.certificate:
            write_json(folder.path / certificate_name(pair), pair.certificate)
    return tables, pairs
