"""What the missing part of a campaign will cost, in time, memory and disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import psutil

from cli_shared.commands import plain_table
from cli_shared.parallel import core_count
from instruments.costs import measuring_bytes, measuring_seconds
from model.engines.cost import peak_flops, step_seconds, training_bytes
from model.training.run import stop_epoch
from study.plan.cells import Cell, cell_labels
from study.plan.requests import Request
from study.replication.figures import published_figures
from study.running.measuring import checkpoints_at_once
from study.running.needs import need_of
from study.store.folder import StudyFolder
from study.store.index import Index

USUAL_GROK_EPOCH = 6_000  # where nothing is published
LIBRARY_BYTES = 7e8  # of a process that has loaded torch, numba and dask
USABLE_MEMORY = 0.9  # of what is free
STATE_COPIES = 4  # a saved state holds the weights, their two moments and the analysed weights


def worker_bytes(cell: Cell) -> float:
    """The memory that one more worker takes, with the copies of its seed's state that the command holds."""
    snapshots = min(len(cell.settings.schedule.epochs(cell.settings.epochs)), checkpoints_at_once(cell))
    measuring = LIBRARY_BYTES + (1 + snapshots) * cell.weight_bytes + measuring_bytes(cell.settings, cell.order)
    own = max(training_bytes(cell.settings, cell.order), measuring)
    return own + 2 * STATE_COPIES * cell.weight_bytes


def free_bytes() -> float:
    """What the machine has free, within any limit on this process's container."""
    from distributed.system import memory_limit

    return min(psutil.virtual_memory().available, memory_limit())


def default_workers(cells: Sequence[Cell]) -> int:
    """One for each core, or as many as the free memory holds."""
    fitting = int(USABLE_MEMORY * free_bytes() / max(map(worker_bytes, cells)))
    return max(1, min(core_count(), fitting))


class CellEstimate(NamedTuple):
    """Times are in seconds on one core."""

    label: str
    seeds_to_train: int
    likely_training: float
    longest_training: float  # if no seed groks
    measuring: float
    worker_bytes: float
    disk_bytes: float


def estimate_cell(folder: StudyFolder, request: Request, label: str, published: bool, peak: float) -> CellEstimate:
    cell = request.cell
    settings, figures = cell.settings, published_figures(cell)
    needs = {seed: need_of(seed, published).work for seed in folder.seeds(cell)}
    begun = [seed.manifest().progress.epoch for seed, work in needs.items() if work == "training"]
    to_measure = len(begun) + list(needs.values()).count("measuring")

    grokking = figures.get("grokked_fraction", 1)
    usual_stop = stop_epoch(settings, int(figures.get("grok_epoch_median", USUAL_GROK_EPOCH)))
    likely_stop = grokking * usual_stop + (1 - grokking) * settings.epochs
    step = step_seconds(settings, cell.order, peak)
    likely, longest = (step * sum(max(stop - epoch, 0) for epoch in begun) for stop in (likely_stop, settings.epochs))

    snapshots = len(settings.schedule.epochs(int(likely_stop)))
    files = snapshots + 2  # with the memorised and the final weights
    files += STATE_COPIES if usual_stop == settings.epochs else 0
    measuring = to_measure * measuring_seconds(settings, cell.order, published, request.group, snapshots)
    disk = len(begun) * files * cell.weight_bytes
    return CellEstimate(label, len(begun), likely, longest, measuring, worker_bytes(cell), disk)


@dataclass(frozen=True, repr=False)
class Estimate:
    """What a run would cost on this machine's CPU. It prints as a table, with a line for each of its `cells`."""

    cells: list[CellEstimate]
    workers: int
    free_bytes: float

    def __repr__(self) -> str:
        headings = ["cell", "seeds to train", "likely training", "if none groks", "measuring", "memory", "disk"]
        rows = [(x.label, x.seeds_to_train, *map(_duration, x[2:5]), *map(_size, x[5:])) for x in self.cells]
        measuring = sum(x.measuring for x in self.cells)
        likely = (sum(x.likely_training for x in self.cells) + measuring) / self.workers
        longest = (sum(x.longest_training for x in self.cells) + measuring) / self.workers
        memory = self.workers * max(x.worker_bytes for x in self.cells)
        return (
            f"{plain_table(headings, rows)}\n\nTimes above are for one core, and memory is for one worker.\n"
            f"Estimated time on {self.workers} of this machine's cores: {_duration(likely)}, and {_duration(longest)} "
            f"if no seed groks.\nMemory: {_size(memory)}, of {_size(self.free_bytes)} free. "
            f"Disk: {_size(sum(x.disk_bytes for x in self.cells))}. Nothing was written."
        )


def estimate(folder: StudyFolder, requests: Sequence[Request], index: Index, workers: int | None) -> Estimate:
    peak, labels, cells = peak_flops(), cell_labels(index.cells), [request.cell for request in requests]
    found = [estimate_cell(folder, x, labels[x.cell.name], index.replication, peak) for x in requests]
    seeds = sum(cell.seeds for cell in cells)
    return Estimate(found, min(workers or default_workers(cells), seeds), free_bytes())


def _duration(seconds: float) -> str:
    if seconds >= 2 * 3600:
        return f"{seconds / 3600:,.1f} h"
    return f"{seconds / 60:.0f} min" if seconds >= 2 * 60 else f"{seconds:.0f} s"


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
