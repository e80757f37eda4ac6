"""Where each cell of a study stands."""

from collections import Counter
from typing import Any

from study.plan.cells import cell_labels
from study.store.folder import StudyFolder
from study.store.manifests import Manifest
from study.store.readings import SeedReadings
from study.store.seeds import SeedFolder

STATES = ("done", "censored", "failed", "running", "paused", "waiting")


def seed_state(seed: SeedFolder, manifest: Manifest, busy: bool = False) -> str:
    """`done` is grokked and settled. `paused` has begun, and no command is continuing it."""
    if manifest.error or manifest.progress.status == "diverged":
        return "failed"
    if seed.ended(manifest):
        return "done" if manifest.progress.status == "grokked" else "censored"
    if not manifest.progress.curve:
        return "waiting"
    return "running" if busy else "paused"


def cell_statuses(folder: StudyFolder) -> dict[str, Any]:
    cells, busy = folder.cells(), folder.busy()
    labels = cell_labels(cells)
    rows, failures = [], []
    for cell in cells:
        counts: Counter[str] = Counter()
        for seed, manifest in folder.manifests(cell).items():
            state = seed_state(seed, manifest, busy)
            counts[state] += 1
            counts["measured"] += seed.ended(manifest) and SeedReadings(seed, manifest).measured
            if state == "failed":
                failures.append(f"{seed}: {manifest.error or manifest.progress}")
        counted = {name: counts[name] for name in (*STATES, "measured")}
        rows.append({"cell": cell.name, "seeds": cell.seeds, **counted, "label": labels[cell.name]})
    return {"busy": busy, "cells": rows, "failures": failures}
