"""Whole training runs beside the peers of benchmarks/peers.py, in float32 on one core.

Our side is a real run from epoch 0 to its stop, in slices as a study's worker trains it. A peer's step does the same
arithmetic at every stage, so it is not run for as long. After each of our slices it takes our weights, is checked to
give our loss, and is timed for a moment. That time stands for the epochs of the slice. All evaluate every 20 epochs.
"""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click
import numpy as np
import torch

from algebra import load_group
from algebra.verified import VerifiedGroup
from benchmarks.peers import PEERS, Peer
from model.engines.autograd import float32_loss
from model.engines.cost import peak_flops, step_seconds
from model.settings import Settings
from model.training.loop import advance, network_from_flat, one_core
from model.training.run import Run
from model.training.split import Split, seed_split

SLICE_EPOCHS = 3_000  # about
WINDOW_SECONDS = 0.3  # a peer is timed for this long, and for one step at least

# The group, the settings and the seeds.
CASES = {
    "64": ("64,74", Settings(), (0, 1, 2)),
    "216": ("216,106", Settings(), (1,)),
    "cyclic": ("C47", Settings(), (0,)),
    "32": ("32,18", Settings(width=256), (0,)),
    "mlp": ("S4", Settings(architecture="mlp"), (0,)),
    "wide": ("27,3", Settings(width=512), (0,)),
    "228": ("64,228", Settings(), (0,)),
    "104": ("104,4", Settings(), (0,)),
}
Clock = Callable[[], float]


def require_same_loss(name: str, peer: Peer, group: VerifiedGroup, run: Run, split: Split) -> None:
    pairs, network = torch.tensor(split.test), network_from_flat(run.settings, group.order, run.weights)
    ours = float32_loss(network.run(pairs).logits, torch.tensor(group.table.ravel()[pairs]).long()).mean().item()
    theirs, _ = peer.evaluate()
    if not np.isclose(ours, theirs, rtol=1e-3, atol=1e-6):
        raise SystemExit(f"at epoch {run.progress.epoch}, {name} has a test loss of {theirs}, and we have {ours}")


def peer_epoch_seconds(peer: Peer, clock: Clock) -> float:
    peer.step()  # untimed: it makes the optimiser's state, and warms the cache
    start, steps = clock(), 0
    while (middle := clock()) < start + WINDOW_SECONDS:
        peer.step()
        steps += 1
    peer.evaluate()
    return (middle - start) / steps + (clock() - middle) / 20


def race(case: str, names: list[str], clock: Clock) -> tuple[int, dict[str, float]]:
    """The epochs of a case's runs, and the seconds that each side takes for them. Compiling is left out for all."""
    text, settings, seeds = CASES[case]
    group = load_group(text)
    peers = {name: PEERS[name](group, settings) for name in names}
    advance(group, [Run.start(settings.replace(epochs=1), group, 0)])
    slice_seconds = SLICE_EPOCHS * step_seconds(settings, group.order, peak_flops())
    epochs, seconds = 0, dict.fromkeys(["ours", *names], 0.0)
    for seed in seeds:
        run, split = Run.start(settings, group, seed), seed_split(group, settings, seed)
        while run.running:
            before, start = run.progress.epoch, clock()
            advance(group, [run], seconds=slice_seconds)
            seconds["ours"] += clock() - start
            with one_core():
                for name, peer in peers.items():
                    peer.start(run.weights, split)
                    require_same_loss(name, peer, group, run, split)
                    seconds[name] += (run.progress.epoch - before) * peer_epoch_seconds(peer, clock)
        epochs += run.progress.epoch
    return epochs, seconds


def campaign_rate(workers: int, epochs: int = 10_000) -> float:
    """Seed-epochs a second through the whole command, with its start-up and its saving. Each worker has one seed."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "campaign.toml")
        config.write_text(f'group = "64,74"\nseeds = {workers}\nepochs = {epochs}\nsettle = {epochs}')
        options = ["--config", str(config), "--out", folder, "--workers", str(workers), "--train-only"]
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "study", "run", *options], check=True, stderr=subprocess.DEVNULL)
        manifests = Path(folder).glob("cells/*/*/manifest.json")
        done = sum(json.loads(path.read_bytes())["progress"]["epoch"] for path in manifests)
        return done / (time.perf_counter() - start)


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, required=True, type=click.Choice([*CASES, "workers"]))
@click.option(
    "--peer", "names", multiple=True, type=click.Choice(list(PEERS)), help="By default, all that are installed."
)
@click.option("--core", default=0, help="The core to run on. JAX has no other way to be held to one.")
@click.option("--cpu-time", is_flag=True, help="Count CPU time and not the wall clock, as on a busy machine.")
def main(cases: tuple[str, ...], names: tuple[str, ...], core: int, cpu_time: bool) -> None:
    if "workers" in cases:  # before this process is held to one core, which its children would inherit
        one, two = campaign_rate(1), campaign_rate(2)
        print(f"Seed-epochs a second on (64,74): {one:.0f} with one worker, {two:.0f} with two ({two / one:.2f}×)\n")
    os.sched_setaffinity(0, {core})
    chosen = list(names) or [name for name in PEERS if name != "jax" or importlib.util.find_spec("optax")]
    print(f"Matrix-product peak: {peak_flops(100) / 1e9:.0f} GFLOP/s. Milliseconds an epoch, and the ratio to ours:\n")
    print(f"| Case | Epochs | ours | {' | '.join(chosen)} | Ratio to the fastest |\n{'|---' * (len(chosen) + 4)}|")
    for case in (case for case in cases if case in CASES):
        text, settings, seeds = CASES[case]
        epochs, seconds = race(case, chosen, time.process_time if cpu_time else time.perf_counter)
        ours = seconds.pop("ours")
        label = [text, *(f"{key} {value}" for key, value in settings.changed().items()), f"seeds {list(seeds)}"]
        theirs = [f"{1e3 * taken / epochs:,.1f} ({taken / ours:.1f}×)" for taken in seconds.values()]
        row = [", ".join(label), f"{epochs:,}", f"{1e3 * ours / epochs:.2f}", *theirs]
        print(f"| {' | '.join(row)} | {min(seconds.values()) / ours:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
