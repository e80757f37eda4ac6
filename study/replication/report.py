"""The part of a report that sets a study beside the reference study. It appears only when it was asked for."""

from typing import Any

from study.analysis.catalogue import built_in_measure
from study.analysis.records import Tables
from study.figures.numbers import number
from study.replication.claims import CLAIMS
from study.replication.figures import published_figures
from study.store.folder import StudyFolder

# The measures that the reference study gives cell by cell.
_BY_CELL = (
    "published.pooled_tv",
    "effective_dim_over_minimal",
    "published.retention_average",
    "published.necessary_fraction",
    "published.readout_gain_over_abelianisation",
)


def replication_section(folder: StudyFolder, tables: Tables) -> dict[str, Any]:
    """What templates/replication.html shows."""
    measures = [built_in_measure(name) for name in _BY_CELL]
    ours = {(x.cell, x.measure): x.value for x in tables["cell_summary"].itertuples()}
    rows = []
    for cell, row in zip(folder.cells(), tables["cells"].itertuples(), strict=True):
        if row.analysed:
            theirs = published_figures(cell)
            values = {"grok_epoch_median": row.grok_epoch_median} | {x: ours.get((cell.name, x)) for x in _BY_CELL}
            rows.append([row.label, *(_beside(value, theirs.get(name)) for name, value in values.items())])
    headings = ["Cell", "Median epoch of grokking", *(measure.label for measure in measures)]
    return {"measures": measures, "cells": (headings, rows), "arms": _claims_by_arm(tables)}


def _beside(ours: Any, theirs: float | None) -> str:
    return number(ours) + ("" if theirs is None else f" ({number(theirs)})")


def _claims_by_arm(tables: Tables) -> dict[str, dict[str, Any]]:
    """For each arm: the claims that it has evidence on, with that evidence by reading, and the others' numbers."""
    arms: dict[str, dict[str, Any]] = {}
    for arm, evidence in tables["claims"].groupby("arm", sort=False):
        found: dict[int, dict[str, list[Any]]] = {}
        for row in evidence.itertuples():
            found.setdefault(row.claim, {"published": [], "calibrated": []})[row.reading].append(row)
        numbered = list(enumerate(CLAIMS, start=1))
        arms[arm] = {
            "tested": [(place, claim, found[place]) for place, claim in numbered if place in found],
            "untested": [f"{place}, “{claim.text}”" for place, claim in numbered if place not in found],
        }
    return arms
