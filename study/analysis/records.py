"""A study's manifests and readings, as tables. No weights are read."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd

from instruments.published.cell import pooled_occupancy
from model.training.progress import Scores
from study.plan.cells import Cell
from study.replication.used_sets import UsedSet
from study.store.folder import StudyFolder
from study.store.seeds import Manifest, SeedFolder, snapshot_name
from study.store.status import seed_state

Row = dict[str, Any]
Tables = dict[str, pd.DataFrame]

MEMORISED = "memorised."  # the prefix of a reading taken on the seed's first snapshot that fits the training set

_SEED = ["cell", "seed"]
_CHECKPOINT = [*_SEED, "epoch", "checkpoint_sha256"]
# The columns that a table has even when it is empty.
_COLUMNS = {
    "measurements": [
        "cell",
        "group",
        "width",
        "protocol",
        "seed",
        "epoch",
        "measure",
        "value",
        "checkpoint_sha256",
    ],
    "cells": ["cell"],
    "seeds": _SEED,
    "cell_readings": ["cell", "measure", "value", "seeds", "used_blocks"],
    "curves": [*_SEED, "epoch", *Scores._fields],
    "undefined": [*_CHECKPOINT, "measure", "reason"],
    "history_blocks": [*_SEED, "epoch", "block", "embedding_energy"],
    **dict.fromkeys(["history", "blocks", "quotients", "retention_curve", "accounts", "subgroups"], _CHECKPOINT),
}


def _place(seed: SeedFolder, checkpoint: Row) -> Row:
    return {
        "cell": seed.cell.name,
        "seed": seed.seed,
        "epoch": checkpoint["epoch"],
        "checkpoint_sha256": checkpoint["sha256"],
    }


class _Collector:
    def __init__(self) -> None:
        self.rows: dict[str, list[Row]] = defaultdict(list)

    def add_cell(self, folder: StudyFolder, cell: Cell) -> None:
        used, manifests = UsedSet(folder, cell), {seed: seed.manifest() for seed in folder.seeds(cell)}
        for seed, manifest in manifests.items():
            self._add_training(seed, manifest, used.readings.get(seed, {}).get("code"))
        for seed, record in used.readings.items():
            self._add_readings(seed, manifests[seed], record, used.audit(seed))
        if used.readings:
            self._add_pooled(cell, used)

        ended = [x for x in manifests.values() if x.progress.status in ("grokked", "censored")]
        epochs = np.array([np.inf if x.progress.grok_epoch is None else x.progress.grok_epoch for x in ended])
        grokked = epochs[np.isfinite(epochs)]
        self.rows["cells"].append(
            {"cell": cell.name, "group": cell.group, "order": cell.order, "seeds": cell.seeds}
            | {"grokked": len(grokked), "censored": len(ended) - len(grokked), "analysed": len(used.readings)}
            | {"failed": sum(seed_state(x) == "failed" for x in manifests.values())}
            | {"unfinished": sum(not x.finished for x in manifests.values())}
            | {"leak_fraction": np.mean([x.leak_fraction for x in ended]) if ended else np.nan}
            | {"grok_epoch_median": np.median(grokked) if len(grokked) else np.nan}
            # Censored runs count as the latest. If they are half or more, the median is beyond the ceiling.
            | {"grok_epoch_median_with_censored": np.median(epochs) if ended else np.nan}
            | cell.settings.as_dict()
            | {"group_hash": cell.group_hash}
        )

    def _measure(self, seed: SeedFolder, checkpoint: Row, values: Row, prefix: str = "") -> None:
        cell = seed.cell
        place = _place(seed, checkpoint) | {
            "group": cell.group,
            "width": cell.settings.width,
            "protocol": cell.settings.protocol,
        }
        self.rows["measurements"] += [place | {"measure": prefix + name, "value": x} for name, x in values.items()]

    def _add_training(self, seed: SeedFolder, manifest: Manifest, measured_by: str | None) -> None:
        progress, place = manifest.progress, {"cell": seed.cell.name, "seed": seed.seed}
        self.rows["seeds"].append(
            place
            | {"state": seed_state(manifest), "outcome": progress.status, "epochs": progress.epoch}
            | {key: getattr(progress, key) for key in ("grok_epoch", "memorised_epoch", "analysed_epoch")}
            | {key: getattr(manifest, key) for key in ("split_seed", "leak_fraction", "seconds", "group_hash")}
            | {"checkpoint_sha256": (manifest.headline or {}).get("sha256"), "error": manifest.error}
            | {"trained_by": "; ".join(manifest.trained_by), "measured_by": measured_by}
        )
        self.rows["curves"] += [
            place | dict(zip(("epoch", *Scores._fields), row, strict=True)) for row in progress.curve
        ]
        if manifest.headline and progress.status in ("grokked", "censored"):
            values = {"censored": int(progress.grok_epoch is None), "leak_fraction": manifest.leak_fraction}
            self._measure(
                seed,
                manifest.headline,
                values | ({} if values["censored"] else {"grok_epoch": progress.grok_epoch}),
            )

    def _add_readings(self, seed: SeedFolder, manifest: Manifest, record: Row, audit: Row | None) -> None:
        place = _place(seed, record["checkpoint"])
        gone = {
            "values": {},
            "undefined": {"published.retention_delete": "not audited against the cell's present used set"},
        }
        for part in (record, audit or gone):
            self._measure(seed, record["checkpoint"], part["values"])
            self.rows["undefined"] += [place | {"measure": x, "reason": why} for x, why in part["undefined"].items()]
        for name in ("blocks", "quotients", "retention_curve", "accounts", "subgroups"):
            self.rows[name] += [place | row for row in record[name]]
        if record["memorised"] and manifest.progress.memorised_epoch is not None:
            self._measure(
                seed,
                manifest.checkpoints[snapshot_name(manifest.progress.memorised_epoch)],
                record["memorised"],
                MEMORISED,
            )
        for moment in record["history"]:
            snapshot = _place(seed, manifest.checkpoints[snapshot_name(moment["epoch"])])
            self.rows["history"].append(snapshot | moment["values"])
            self.rows["history_blocks"] += [
                {
                    "cell": seed.cell.name,
                    "seed": seed.seed,
                    "epoch": moment["epoch"],
                    "block": block,
                    "embedding_energy": energy,
                }
                for block, energy in enumerate(moment["embedding_energy"])
            ]

    def _add_pooled(self, cell: Cell, used: UsedSet) -> None:
        records = list(used.readings.values())
        excess = np.array([used.excess(seed) for seed in used.readings])
        left, right = (
            np.array([[row.get(key, 0.0) for row in record["blocks"]] for record in records])
            for key in ("left_energy", "right_energy")
        )
        ranks, neurons = (
            [row["rank"] for row in records[0]["blocks"]],
            sum(x["values"]["neurons"] for x in records),
        )
        values = pooled_occupancy(ranks, left.sum(0), right.sum(0), neurons).values
        values["published.largest_mean_excess"] = excess.mean(0)[1:].max()
        if quotients := [row for record in records for row in record["quotients"]]:
            means = pd.DataFrame(quotients).groupby("quotient").mean()
            best = means.loc[means["sufficiency_excess"].idxmax()]
            keys = ("order", "sufficiency_excess", "necessity_excess", "accuracy_restricted")
            values |= {f"published.cell_quotient_{key}": best[key] for key in keys}
        behind = {
            "seeds": " ".join(str(seed.seed) for seed in used.readings),
            "used_blocks": " ".join(map(str, used.blocks)),
        }
        self.rows["cell_readings"] += [
            {"cell": cell.name, "measure": name, "value": x} | behind for name, x in values.items()
        ]


def read_tables(folder: StudyFolder) -> Tables:
    collector = _Collector()
    for cell in folder.cells():
        collector.add_cell(folder, cell)
    frames = {name: pd.DataFrame(collector.rows[name]) for name in _COLUMNS}
    return {name: x.reindex(columns=list(dict.fromkeys([*_COLUMNS[name], *x.columns]))) for name, x in frames.items()}
