"""What the missing part of a campaign will cost."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import click

from cli_shared.commands import echo_table
from cli_shared.parallel import core_count
from model.engines.cost import peak_flops, step_flops
from model.training.run import stop_epoch
from model.training.schedule import FIRST_SNAPSHOT
from model.weights import parameter_count, weight_shapes
from study.plan.cells import Cell
from study.replication.published import published_figures
from study.running.campaign import needs_training
from study.store.folder import StudyFolder

SHARE_OF_PEAK = 0.75  # that a step's products reach; see docs/benchmarks.md
STEP_OVERHEAD, PARAMETER_OVERHEAD = 1e-4, 1e-9  # seconds
USUAL_GROK_EPOCH = 6_000  # where nothing is published


class Estimate(NamedTuple):
    seeds: int
    likely_seconds: float  # on one core
    longest_seconds: float
    disk_bytes: float


def estimate(folder: StudyFolder, cell: Cell, peak: float) -> Estimate:
    settings, figures = cell.settings, published_figures(cell)
    parameters = parameter_count(weight_shapes(settings, cell.order))
    step = step_flops(settings, cell.order) / (SHARE_OF_PEAK * peak) + STEP_OVERHEAD + PARAMETER_OVERHEAD * parameters
    grokking = figures.get("grokked_fraction", 1)
    usual = stop_epoch(settings, int(figures.get("grok_epoch_median", USUAL_GROK_EPOCH)))
    likely = grokking * usual + (1 - grokking) * settings.epochs
    done = [seed.manifest().progress.epoch for seed in folder.seeds(cell) if needs_training(seed)]
    checkpoints = 4 + math.log2(max(likely / FIRST_SNAPSHOT, 1))
    seconds = (step * sum(max(epochs - epoch, 0) for epoch in done) for epochs in (likely, settings.epochs))
    return Estimate(len(done), next(seconds), next(seconds), len(done) * checkpoints * 4 * parameters)


def _duration(seconds: float) -> str:
    size, unit = next(
        (size, unit) for size, unit in ((3600, "h"), (60, "min"), (1, "s")) if seconds >= 2 * size or size == 1
    )
    return f"{seconds / size:,.{int(unit == 'h')}f} {unit}"


def echo_estimate(folder: StudyFolder, cells: Sequence[Cell], workers: int | None) -> None:
    peak = peak_flops()
    found = [estimate(folder, cell, peak) for cell in cells]
    echo_table(
        ["cell", "seeds to train", "likely core time", "if none groks", "disk"],
        [
            (
                cell.name,
                x.seeds,
                _duration(x.likely_seconds),
                _duration(x.longest_seconds),
                f"{x.disk_bytes / 1e6:,.0f} MB",
            )
            for cell, x in zip(cells, found, strict=True)
        ],
        wrap=False,
    )
    seeds, likely, longest, disk = map(sum, zip(*found, strict=True))
    workers = max(1, min(workers or core_count(), seeds))
    click.echo(
        f"\nEstimated time on {workers} of this machine's cores: {_duration(likely / workers)}, and "
        f"{_duration(longest / workers)} if no seed groks. Disk: {disk / 1e6:,.0f} MB. Nothing was written."
    )
