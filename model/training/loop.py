"""The training loop: full-batch AdamW until each run's protocol stops it, or until time is up."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import torch
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from algebra.verified import InputError, VerifiedGroup
from model.engines.batched import BatchedEngine
from model.engines.cost import step_flops
from model.engines.fused.engine import FusedEngine
from model.engines.interface import Engine
from model.network import Network, build_network
from model.settings import Settings
from model.training.run import Progress, Run, seed_split
from model.training.split import Split
from model.weights import Flat, named, weight_shapes

# Between two looks at the clock, and at which runs have ended, lie at most this many epochs and operations.
STRETCH_EPOCHS, STRETCH_FLOPS = 20, 2e11


@dataclass(frozen=True)
class Outcome:
    network: Network  # the analysed weights, or the last ones if none qualified
    split: Split
    progress: Progress
    snapshots: dict[int, Network]  # by epoch

    @property
    def grok_epoch(self) -> int | None:
        return self.progress.grok_epoch


def train(
    group: VerifiedGroup,
    settings: Settings = Settings(),  # noqa: B008 (frozen)
    seed: int = 0,
    labels: NDArray[np.integer] | None = None,
    device: str = "cpu",
) -> Outcome:
    """Train one seed in this process. `labels`, [n, n], stands in for the group's table in a control."""
    run = Run.start(settings, group.order, seed)
    advance(group, [run], device, labels=labels)
    network = partial(network_from_flat, settings, group.order)
    return Outcome(
        network(run.weights if run.analysed is None else run.analysed),
        seed_split(group, settings, seed),
        run.progress,
        {epoch: network(flat) for epoch, flat in run.snapshots.items()},
    )


def network_from_flat(settings: Settings, order: int, flat: Flat) -> Network:
    return build_network(settings, named(torch.tensor(flat), weight_shapes(settings, order)))


def torch_device(name: str) -> torch.device:
    """`cpu` is the fused path; `cuda` and `cpu-batched` are the batched one."""
    if name in ("cpu", "cpu-batched"):
        return torch.device("cpu")
    if name != "cuda":
        raise InputError(f"the device must be cpu, cuda or cpu-batched, not {name!r}")
    if not torch.cuda.is_available():
        raise InputError(f"the device is cuda, but torch {torch.__version__} finds no CUDA GPU here")
    return torch.device("cuda")


def advance(
    group: VerifiedGroup,
    runs: Sequence[Run],
    device: str = "cpu",
    seconds: float = math.inf,
    labels: NDArray[np.integer] | None = None,
) -> None:
    """Train runs that share their settings, in place, for about `seconds` or to their end."""
    deadline, hardware = time.monotonic() + seconds, torch_device(device)
    labels = group.table if labels is None else _checked(np.asarray(labels), group.order)
    with one_core():
        while active := [run for run in runs if run.running]:
            active = active[:1] if device == "cpu" else active
            splits = [seed_split(group, run.settings, run.seed) for run in active]
            if device == "cpu":
                _drive(FusedEngine(active[0], splits[0], labels), active, group.order, deadline)
            else:
                _drive(BatchedEngine(active, splits, labels, hardware), active, group.order, deadline)
            if time.monotonic() >= deadline:
                return


def _checked(labels: NDArray[np.integer], order: int) -> NDArray[np.integer]:
    if labels.shape != (order, order) or not np.isin(labels, np.arange(order)).all():
        raise InputError(f"labels must be a {order} x {order} array of whole numbers from 0 to {order - 1}")
    return labels


def _drive(engine: Engine, runs: Sequence[Run], order: int, deadline: float) -> None:
    """Go on until one of the runs ends, so that it can leave the batch, or until time is up."""
    settings = runs[0].settings
    longest = max(1, int(STRETCH_FLOPS / step_flops(settings, order)))
    if not all(run.progress.curve for run in runs):
        _observe(engine, runs, [0])
    while all(run.running for run in runs):
        epochs = [run.progress.epoch for run in runs]
        stretch = min(longest, *(min(STRETCH_EPOCHS - e % STRETCH_EPOCHS, settings.epochs - e) for e in epochs))
        _observe(engine, runs, [1] * stretch if settings.evaluation_interval == 1 else [stretch])
        if time.monotonic() >= deadline:
            break
    engine.write_back()


def _observe(engine: Engine, runs: Sequence[Run], strides: list[int]) -> None:
    for stride, (scores, copy_weights) in zip(strides, engine.advance(strides), strict=True):
        for index, run in enumerate(runs):
            if run.running and (stride or not run.progress.curve):  # epoch 0 is seen once
                run.observe(run.progress.epoch + stride, partial(scores, index), partial(copy_weights, index))


_thread_pools = cache(ThreadpoolController)


@contextmanager
def one_core() -> Iterator[None]:
    """One thread, so that sums have one order; and no denormals, which decaying weights would crawl through."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with _thread_pools().limit(limits=1), np.errstate(all="ignore"):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
