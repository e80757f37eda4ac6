"""A study's manifests and readings, as tables. No weights are read."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from instruments.core.readings import TABLES
from model.settings import declared_settings
from model.training.progress import Scores
from study.analysis.catalogue import MEMORISED, measure_table
from study.plan.cells import Cell, cell_labels
from study.replication.used_sets import UsedSet
from study.store.folder import StudyFolder
from study.store.manifests import Checkpoint, Manifest
from study.store.readings import Part, SeedReadings, joined
from study.store.seeds import SeedFolder
from study.store.status import seed_state

Row = dict[str, Any]
Tables = dict[str, pd.DataFrame]

# Each table of readings has a twin under this prefix, for the seeds that are not analysed. No summary reads those.
CENSORED = "censored_"

_SEED = ["cell", "seed"]
_CHECKPOINT = [*_SEED, "epoch", "checkpoint_sha256"]
_MEASUREMENT = ["cell", "group", "width", "protocol", "seed", "epoch", "measure", "value", "checkpoint_sha256"]
_SEED_TABLES = [name for name in TABLES if name != "neurons"]
# The columns that a table has even when it is empty.
READING_COLUMNS = {
    "measurements": [*_MEASUREMENT, "version"],
    "undefined": [*_CHECKPOINT, "measure", "reason"],
    "history": _CHECKPOINT,
    "history_blocks": [*_SEED, "epoch", "block", "embedding_energy"],
    "history_stages": [*_SEED, "epoch"],
    **dict.fromkeys(_SEED_TABLES, _CHECKPOINT),
}
_COUNTS = ["seeds", "grokked", "censored", "analysed", "failed", "unfinished"]
_TIMES = ["leak_fraction", "grok_epoch_median", "grok_epoch_median_with_censored"]
_COLUMNS = {
    "cells": ["cell", "group", "order", *_COUNTS, *_TIMES, *declared_settings(), "group_hash", "label"],
    "seeds": [*_SEED, "state", "outcome", "epochs", "grok_epoch", "memorised_epoch", "analysed_epoch"],
    "curves": [*_SEED, "epoch", *Scores._fields],
    "cell_readings": ["cell", "measure", "value", "seeds", "used_blocks", "version"],
    **READING_COLUMNS,
    **{CENSORED + name: columns for name, columns in READING_COLUMNS.items()},
}


def read_tables(folder: StudyFolder) -> Tables:
    index, rows = folder.index(), _Rows()
    labels = cell_labels(index.cells)
    for cell in index.cells:
        manifests = folder.manifests(cell)
        readings = {seed: SeedReadings(seed, x) for seed, x in manifests.items() if seed.ended(x)}
        analysed = {seed: found for seed, found in readings.items() if manifests[seed].analysed and found.measured}
        used = UsedSet(folder, cell, analysed) if index.replication else None
        for seed, manifest in manifests.items():
            rows.add_seed(seed, manifest, readings.get(seed), used.audit_part(seed) if used else None)
        rows.tables["cells"].append(_cell_row(cell, manifests, len(analysed)) | {"label": labels[cell.name]})
        rows.tables["cell_readings"] += used.cell_readings() if used else []

    tables = {name: _frame(rows.tables[name], columns) for name, columns in _COLUMNS.items()}
    measured = [tables[name]["measure"] for name in ("measurements", CENSORED + "measurements", "cell_readings")]
    tables["measures"] = measure_table(pd.concat(measured).unique(), rows.own_measures)
    return tables


def _frame(rows: list[Row], first_columns: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(rows)
    return frame.reindex(columns=list(dict.fromkeys([*first_columns, *frame.columns])))


def _outcome(seed: SeedFolder, manifest: Manifest) -> str:
    return manifest.progress.status if seed.ended(manifest) else "running"


def _cell_row(cell: Cell, manifests: dict[SeedFolder, Manifest], analysed: int) -> Row:
    outcomes = {seed: _outcome(seed, manifest) for seed, manifest in manifests.items()}
    ended = [manifests[seed] for seed, outcome in outcomes.items() if outcome in ("grokked", "censored")]
    epochs = np.array([np.inf if x.progress.grok_epoch is None else x.progress.grok_epoch for x in ended])
    grokked = epochs[np.isfinite(epochs)]
    return {
        "cell": cell.name,
        "group": cell.group,
        "order": cell.order,
        "seeds": cell.seeds,
        "grokked": len(grokked),
        "censored": len(ended) - len(grokked),
        "analysed": analysed,
        "failed": sum(seed_state(seed, manifest) == "failed" for seed, manifest in manifests.items()),
        "unfinished": list(outcomes.values()).count("running"),
        "leak_fraction": np.mean([x.leak_fraction or 0 for x in ended]) if ended else np.nan,
        "grok_epoch_median": np.median(grokked) if len(grokked) else np.nan,
        # Censored runs count as the latest. If they are half or more, the median is beyond the ceiling.
        "grok_epoch_median_with_censored": np.median(epochs) if ended else np.nan,
        **{name: getattr(cell.settings, name) for name in declared_settings()},
        "group_hash": cell.group_hash,
    }


def _place(seed: SeedFolder, checkpoint: Checkpoint) -> Row:
    return {
        "cell": seed.cell.name,
        "seed": seed.seed,
        "epoch": checkpoint["epoch"],
        "checkpoint_sha256": checkpoint["sha256"],
    }


def _measurements(seed: SeedFolder, checkpoint: Checkpoint, part: Part, prefix: str = "") -> list[Row]:
    cell = seed.cell
    shared = _place(seed, checkpoint) | {
        "group": cell.group,
        "width": cell.settings.width,
        "protocol": cell.settings.protocol,
        "version": part["version"],
    }
    return [shared | {"measure": prefix + name, "value": value} for name, value in part.get("values", {}).items()]


class _Rows:
    def __init__(self) -> None:
        self.tables: dict[str, list[Row]] = defaultdict(list)
        self.own_measures: list[Part] = []

    def add_seed(self, seed: SeedFolder, manifest: Manifest, readings: SeedReadings | None, audit: Part | None) -> None:
        self._add_training(seed, manifest, readings)
        if readings and manifest.final:
            prefix = "" if manifest.analysed else CENSORED
            self._add_final(seed, manifest.final, [*readings.final.values(), *([audit] if audit else [])], prefix)
            self._add_snapshots(seed, manifest, readings, prefix)

    def _add_training(self, seed: SeedFolder, manifest: Manifest, readings: SeedReadings | None) -> None:
        progress, outcome = manifest.progress, _outcome(seed, manifest)
        place = {"cell": seed.cell.name, "seed": seed.seed}
        measured_by = sorted({part["code"] for part in readings.final.values()}) if readings else []
        self.tables["seeds"].append(
            {
                **place,
                "state": seed_state(seed, manifest),
                "outcome": outcome,
                "epochs": progress.epoch,
                "grok_epoch": progress.grok_epoch,
                "memorised_epoch": progress.memorised_epoch,
                "analysed_epoch": progress.analysed_epoch,
                "split_seed": manifest.split_seed,
                "leak_fraction": manifest.leak_fraction,
                "seconds": manifest.seconds,
                "group_hash": manifest.group_hash,
                "checkpoint_sha256": manifest.final["sha256"] if manifest.final else None,
                "error": manifest.error,
                "trained_by": "; ".join(manifest.trained_by),
                "measured_by": "; ".join(measured_by) or None,
            }
        )
        self.tables["curves"] += [place | dict(zip(("epoch", *Scores._fields), x, strict=True)) for x in progress.curve]
        if manifest.final and outcome in ("grokked", "censored"):
            values = {"censored": int(outcome == "censored"), "leak_fraction": manifest.leak_fraction}
            if outcome == "grokked":
                values["grok_epoch"] = progress.grok_epoch
            self.tables["measurements"] += _measurements(seed, manifest.final, {"values": values, "version": 1})

    def _add_final(self, seed: SeedFolder, checkpoint: Checkpoint, parts: list[Part], prefix: str) -> None:
        place, whole = _place(seed, checkpoint), joined(parts)
        for part in parts:
            self.tables[prefix + "measurements"] += _measurements(seed, checkpoint, part)
        self.own_measures += [part for part in parts if "declaration" in part]
        for name, reason in whole.undefined.items():
            self.tables[prefix + "undefined"].append(place | {"measure": name, "reason": reason})
        for name in _SEED_TABLES:
            self.tables[prefix + name] += [place | row for row in getattr(whole, name)]

    def _add_snapshots(self, seed: SeedFolder, manifest: Manifest, readings: SeedReadings, prefix: str) -> None:
        checkpoints = {epoch: manifest.checkpoints[name] for epoch, name in manifest.snapshots.items()}
        for part in readings.memorised.values():
            memorised = checkpoints[manifest.progress.memorised_epoch or 0]
            self.tables[prefix + "measurements"] += _measurements(seed, memorised, part, MEMORISED)
        for epoch, parts in readings.history.items():
            found, moment = joined(parts.values()), {"cell": seed.cell.name, "seed": seed.seed, "epoch": epoch}
            self.tables[prefix + "history"].append(_place(seed, checkpoints[epoch]) | found.values)
            self.tables[prefix + "history_blocks"] += [moment | row for row in found.blocks]
            self.tables[prefix + "history_stages"] += [moment | row for row in found.stages]
