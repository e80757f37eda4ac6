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

from algebra.verified import GroupLike, InputError, VerifiedGroup, as_group
from model.architectures import Network, build_network
from model.engines.autograd import AutogradEngine
from model.engines.batched.engine import BatchedEngine
from model.engines.cost import step_flops
from model.engines.fused.engine import FusedEngine
from model.engines.fused.pair_stage.activations import ACTIVATIONS as FUSED_ACTIVATIONS
from model.engines.interface import Engine
from model.settings import Settings
from model.training.progress import Progress
from model.training.run import Run
from model.training.split import Split, seed_split, split_from_training_pairs
from model.weights import Flat, has_fold, named, weight_shapes

# Between two looks at the clock, and at which runs have ended, lie at most this many epochs and operations.
STRETCH_EPOCHS, STRETCH_FLOPS = 20, 2e11
FULL_ENOUGH = 0.85  # a batch carries its ended runs along while more than this share of it is still running


@dataclass(frozen=True, repr=False)
class Outcome:
    """What `train` gives back."""

    network: Network  # the analysed weights, or the last ones if none qualified
    split: Split
    progress: Progress
    snapshots: dict[int, Network]  # by epoch

    @property
    def grok_epoch(self) -> int | None:
        return self.progress.grok_epoch

    def __repr__(self) -> str:
        return f"<Outcome: {self.progress}, {len(self.snapshots)} snapshots\n  {self.network}\n  {self.split}>"


def train(
    group: GroupLike,
    settings: Settings = Settings(),  # noqa: B008 (frozen)
    seed: int = 0,
    labels: NDArray[np.integer] | None = None,
    device: str = "cpu",
    split: Split | None = None,
) -> Outcome:
    """Train one seed in this process, on its own split unless one is given.

    `labels`, [n, n], stands in for the group's table in a control.

    >>> train("S4", Settings(width=32, epochs=200)).progress
    <Progress: censored at epoch 200>
    """
    group = as_group(group)
    split = seed_split(group, settings, seed) if split is None else split
    run = Run.start(settings, group, seed, split)
    advance(group, [run], device, labels=labels)
    network = partial(network_from_flat, settings, group.order)
    return Outcome(
        network(run.weights if run.analysed is None else run.analysed),
        split,
        run.progress,
        {epoch: network(flat) for epoch, flat in run.snapshots.items()},
    )


def network_from_flat(settings: Settings, order: int, flat: Flat) -> Network:
    return build_network(settings, named(torch.tensor(flat), weight_shapes(settings, order)))


def torch_device(name: str) -> torch.device:
    """`cpu-batched` runs the GPU's code on the processor, and `cpu-autograd` the general engine on any network."""
    if name in ("cpu", "cpu-batched", "cpu-autograd"):
        return torch.device("cpu")
    if name != "cuda":
        raise InputError(f"the device must be cpu, cuda, cpu-batched or cpu-autograd, not {name!r}")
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
    deadline = time.monotonic() + seconds
    labels = group.table if labels is None else _checked(np.asarray(labels), group.order)
    with one_core():
        while active := [run for run in runs if run.running]:
            _drive(*_engine(group, active, device, labels), group.order, deadline)
            if time.monotonic() >= deadline:
                return


def engine_name(settings: Settings, order: int, device: str) -> str:
    """Which engine trains these settings on this device: "fused", "batched" or "autograd"."""
    if device == "cpu-autograd" or not has_fold(settings, order):
        return "autograd"
    if device != "cpu":
        return "batched"
    return "fused" if settings.activation in FUSED_ACTIVATIONS else "autograd"


def _engine(
    group: VerifiedGroup, runs: Sequence[Run], device: str, labels: NDArray[np.integer]
) -> tuple[Engine, Sequence[Run]]:
    """An engine, and those of the runs that it trains: all of them in a batch, and otherwise the first."""
    hardware, name = torch_device(device), engine_name(runs[0].settings, group.order, device)
    runs = runs if name == "batched" else runs[:1]
    splits = [split_from_training_pairs(group, run.train_pairs) for run in runs]
    for split in splits:
        if not len(split.train) or not len(split.clean):
            raise InputError(f"training needs a training pair and a clean test pair, and was given {split}")
    if name == "batched":
        return BatchedEngine(runs, splits, labels, hardware), runs
    if name == "fused":
        return FusedEngine(runs[0], splits[0], labels), runs
    return AutogradEngine(runs[0], splits[0], labels, hardware), runs


def _checked(labels: NDArray[np.integer], order: int) -> NDArray[np.integer]:
    if labels.shape != (order, order) or not np.isin(labels, np.arange(order)).all():
        raise InputError(f"labels must be a {order} x {order} array of whole numbers from 0 to {order - 1}")
    return labels


def _drive(engine: Engine, runs: Sequence[Run], order: int, deadline: float) -> None:
    """Go on until time is up, or until so many of the runs have ended that a smaller batch is worth building."""
    longest = max(1, int(STRETCH_FLOPS / step_flops(runs[0].settings, order)))
    if not all(run.progress.curve for run in runs):
        _observe(engine, runs, [0])
    staying = _release_ended(engine, dict(enumerate(runs)))
    while len(staying) > FULL_ENOUGH * len(runs):
        _observe(engine, runs, _strides(list(staying.values()), longest))
        staying = _release_ended(engine, staying)
        if time.monotonic() >= deadline:
            break
    for position in staying:
        engine.write_back(position)


def _release_ended(engine: Engine, runs: dict[int, Run]) -> dict[int, Run]:
    """Write back the runs that have ended, and give the others. Both go by their positions in the engine."""
    for position, run in runs.items():
        if not run.running:
            engine.write_back(position)
    return {position: run for position, run in runs.items() if run.running}


def _strides(runs: Sequence[Run], longest: int) -> list[int]:
    """The next stretch of epochs, cut wherever a run must be seen. A run can end only where the stretch does."""
    stretch = min(longest, *(_epochs_to_a_pause(run) for run in runs))
    strides: list[int] = []
    while (done := sum(strides)) < stretch:
        look = min(run.next_look(run.progress.epoch + done) - run.progress.epoch for run in runs)
        strides.append(min(look, stretch) - done)
    return strides


def _epochs_to_a_pause(run: Run) -> int:
    settings, epoch = run.settings, run.progress.epoch
    may_stop_early = math.isfinite(settings.rule.stop_epoch(settings, grok_epoch=epoch))
    period = settings.rule.interval if may_stop_early else STRETCH_EPOCHS
    return min(period - epoch % period, STRETCH_EPOCHS, settings.epochs - epoch)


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
