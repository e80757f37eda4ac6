"""Where each cell of a study stands."""

from collections import Counter
from typing import Any

import click

from cli_shared.commands import echo_table
from study.store.folder import StudyFolder
from study.store.seeds import Manifest

STATES = ("done", "censored", "failed", "running", "paused", "waiting")


def seed_state(manifest: Manifest, busy: bool = False) -> str:
    """`done` is grokked and settled. `paused` has a saved state, and no command is continuing it."""
    if manifest.error or manifest.progress.status == "diverged":
        return "failed"
    if manifest.finished:
        return "done" if manifest.progress.status == "grokked" else "censored"
    if not manifest.checkpoints:
        return "waiting"
    return "running" if busy else "paused"


def cell_statuses(folder: StudyFolder) -> dict[str, Any]:
    cells, busy = folder.cells(), folder.busy()
    rows, failures = [], []
    for cell in cells:
        manifests = {seed: seed.manifest() for seed in folder.seeds(cell)}
        counts = Counter(seed_state(manifest, busy) for manifest in manifests.values())
        measured = sum(seed.readings(manifest) is not None for seed, manifest in manifests.items())
        rows.append({"cell": cell.name, "seeds": cell.seeds, **{x: counts[x] for x in STATES}, "measured": measured})
        failures += [
            f"{seed}: {manifest.error or f'diverged by epoch {manifest.progress.epoch}'}"
            for seed, manifest in manifests.items()
            if seed_state(manifest) == "failed"
        ]
    return {"busy": busy, "cells": rows, "failures": failures}


def echo_statuses(status: dict[str, Any]) -> None:
    echo_table(["cell", "seeds", *STATES, "measured"], [list(row.values()) for row in status["cells"]], wrap=False)
    for line in status["failures"] + ["A command is working in this folder."] * status["busy"]:
        click.echo(line)
