"""Full training steps beside plain PyTorch's, in float32 on one core: python -m benchmarks.training [PART...]

The parts are `steps`, `shapes`, `mlp`, `late`, `workers` and `memory`; by default, all.
Both sides evaluate every 20 epochs. They take turns, and each figure is the median of the turns.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import torch
from torch.nn.functional import cross_entropy

from algebra import load_group
from benchmarks.algebra import timed_process
from benchmarks.plain import mlp_logits, transformer_logits
from model.engines.cost import peak_flops, step_flops
from model.settings import Settings
from model.training.loop import advance, one_core
from model.training.run import Run
from model.training.split import seed_split
from model.weights import named, weight_shapes

TURNS, TURN_SECONDS = 3, 1.0

MLP = Settings(architecture="mlp")
CASES = {
    "steps": [
        ("64,74", Settings()),
        ("32,18", Settings()),
        ("216,106", Settings()),
        ("54,10", Settings(width=256)),
        ("27,3", Settings(width=512)),
    ],
    "shapes": [
        ("81,7", Settings()),
        ("113,1", Settings()),
        ("64,74", Settings(heads=1)),
        ("64,74", Settings(heads=8)),
        ("64,74", Settings(neurons=100)),
        ("64,74", Settings(neurons=512)),
    ],
    "mlp": [("64,74", MLP), ("120,34", MLP.replace(embedding="separate", activation="quadratic"))],
}


class Plain:
    """The same seed, trained as one would without this package."""

    def __init__(self, text: str, run: Run) -> None:
        group, settings = load_group(text), run.settings
        shapes, split = weight_shapes(settings, group.order), seed_split(group, settings, run.seed)
        self._weights = {name: torch.tensor(x, requires_grad=True) for name, x in named(run.weights, shapes).items()}
        is_mlp = settings.architecture == "mlp"
        self._logits = partial(mlp_logits, activation=settings.activation) if is_mlp else transformer_logits
        self._train, self._test = (
            [torch.tensor(x) for x in (*divmod(pairs, group.order), group.table.ravel()[pairs])]
            for pairs in (split.train, split.test)
        )
        self._optimiser = torch.optim.AdamW(self._weights.values(), 1e-3, (0.9, 0.98), weight_decay=1.0)

    def _step(self) -> None:
        a, b, labels = self._train
        self._optimiser.zero_grad()
        cross_entropy(self._logits(self._weights, a, b), labels).backward()
        self._optimiser.step()

    @torch.no_grad()
    def _evaluate(self) -> None:
        a, b, labels = self._test
        logits = self._logits(self._weights, a, b)
        cross_entropy(logits, labels), (logits.argmax(-1) == labels).float().mean()

    def seconds_per_step(self) -> float:
        with one_core():
            start, steps = time.perf_counter(), 0
            while (middle := time.perf_counter()) < start + TURN_SECONDS:
                self._step()
                steps += 1
            self._evaluate()
            return (middle - start) / steps + (time.perf_counter() - middle) / 20


def _ours(text: str, run: Run) -> float:
    """Through the function that a campaign's workers call, with the set-up that each of their slices pays."""
    group, epoch, start = load_group(text), run.progress.epoch, time.perf_counter()
    advance(group, [run], seconds=2 * TURN_SECONDS)
    return (time.perf_counter() - start) / (run.progress.epoch - epoch)


def compare(text: str, settings: Settings, peak: float, after: int = 0) -> None:
    group = load_group(text)
    run = Run.start(settings.replace(epochs=10**6, settle=10**6), group, 0)
    while run.progress.epoch <= after:
        advance(group, [run], seconds=0)
    plain = Plain(text, run)
    plain.seconds_per_step()
    turns = [(plain.seconds_per_step(), _ours(text, run)) for _ in range(TURNS)]
    theirs, ours = map(statistics.median, zip(*turns, strict=True))
    changed = [f"{key} {value}" for key, value in settings.changed().items()]
    case = ", ".join([f"({text})", *changed, *[f"after {after:,} epochs"] * bool(after)])
    share = step_flops(settings, group.order) / ours / peak
    print(f"| {case} | {theirs * 1e3:,.1f} ms | {ours * 1e3:.2f} ms | {theirs / ours:.1f}× | {share:.0%} |", flush=True)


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


def main(parts: list[str]) -> None:
    # Memory goes first: on Linux a child's peak starts from its parent's, which the plain networks inflate.
    if "memory" in parts:
        for text in ("216,106", "S6"):
            script = (
                f"import algebra, model.training.loop as t; t.train(algebra.load_group({text!r}), t.Settings(epochs=3))"
            )
            print(f"Training ({text}) peaks at {timed_process([sys.executable, '-c', script])[1]:.0f} MB")
    peak = peak_flops(repeats=300)  # enough to outlast a busy moment on a shared host
    print(f"Matrix-product peak: {peak / 1e9:.0f} GFLOP/s\n")
    print("| Case | Plain | Ours | Ratio | Of the peak |\n|---|---|---|---|---|")
    for text, settings in (case for part in parts for case in CASES.get(part, [])):
        compare(text, settings, peak)
    if "late" in parts:
        compare("64,74", Settings(), peak, after=20_000)
    if "workers" in parts:
        one, two = campaign_rate(1), campaign_rate(2)
        print(f"\nSeed-epochs a second on (64,74): {one:.0f} with one worker, {two:.0f} with two ({two / one:.2f}×)")


if __name__ == "__main__":
    main(sys.argv[1:] or [*CASES, "late", "workers", "memory"])
