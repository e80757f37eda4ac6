"""The estimates of model/engines/cost.py beside measurements: python -m benchmarks.costs [time] [memory]

Times are CPU time. A short run cannot show a whole run's mean where the gradient becomes sparse, so the cases with a
fold are either small enough to train for long, or of a shape whose time is in the fold.
"""

import multiprocessing
import resource
import sys
import time

from algebra import load_group
from model.engines.cost import peak_flops, step_seconds, training_bytes
from model.settings import Settings
from model.training.loop import advance
from model.training.run import Run

# The group, the settings, and the epoch at which the run ends.
TIMED = [
    ("S4", Settings(width=16, epochs=3000)),
    ("S4", Settings(architecture="mlp", epochs=3000)),
    ("32,18", Settings(epochs=2000)),
    ("32,18", Settings(epochs=1000, protocol="published")),
    ("48,29", Settings(epochs=2000)),
    ("64,74", Settings(architecture="mlp", epochs=2000)),
    ("64,74", Settings(heads=8, epochs=1500)),
    ("27,3", Settings(width=512, epochs=200)),
    ("S4", Settings(width=1024, epochs=60)),
    ("S4", Settings(width=32, layers=2, epochs=100)),
    ("32,18", Settings(norm="layer", epochs=40)),
    ("32,18", Settings(layers=2, norm="layer", activation="gelu", epochs=20)),
    ("64,74", Settings(width=64, layers=3, epochs=8)),
    ("S4", Settings(width=512, layers=2, epochs=4)),
]
WEIGHED = [
    ("64,74", Settings()),
    ("S6", Settings()),
    ("C400", Settings(heads=32)),
    ("C400", Settings(architecture="mlp", neurons=2048)),
    ("S4", Settings(width=2048)),
    ("64,74", Settings(layers=2, norm="layer")),
    ("S4", Settings(width=512, layers=3)),
]


def measured_seconds(text: str, settings: Settings) -> float:
    group = load_group(text)
    advance(group, [Run.start(settings.replace(epochs=1), group, 0)])  # compiles, if need be
    run, start = Run.start(settings, group, 0), time.process_time()
    advance(group, [run])
    return (time.process_time() - start) / run.progress.epoch


def measured_bytes(text: str, settings: Settings) -> int:
    """Of this process, over two slices of a run that has analysed weights."""
    group = load_group(text)
    run = Run.start(settings.replace(epochs=1), group, 0)
    advance(group, [run])
    run = run.with_ceiling(2)
    run.analysed = run.weights.copy()
    advance(group, [run])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main(parts: list[str]) -> None:
    print("| Group | Settings | Measured | Estimated | Ratio |\n|---|---|---|---|---|")
    # Memory goes first: on Linux a child's peak starts from its parent's.
    for text, settings in WEIGHED if "memory" in parts else []:
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            found = fresh.apply(measured_bytes, (text, settings))
        guess = training_bytes(settings, load_group(text).order)
        print(f"| {text} | {settings} | {found / 1e6:,.0f} MB | {guess / 1e6:,.0f} MB | {guess / found:.2f} |")
    peak = peak_flops(repeats=100)
    for text, settings in TIMED if "time" in parts else []:
        taken, guess = measured_seconds(text, settings), step_seconds(settings, load_group(text).order, peak)
        print(f"| {text} | {settings} | {taken * 1e3:.2f} ms | {guess * 1e3:.2f} ms | {guess / taken:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1:] or ["memory", "time"])
