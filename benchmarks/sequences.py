"""How fast words are drawn, written and tracked, beside a plain Python loop: python -m benchmarks.sequences"""

import random
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np

from algebra import load_group
from cli_shared.commands import echo_table
from instruments.tracking import track
from model.sequences import draw_words
from study.sequences.output import write_words
from study.sequences.predictions import read_predictions

SHAPES = [("S5", 100_000, 64), ("S5", 2_000_000, 3), ("S5", 2, 3_000_000), ("S6", 10_000, 512), ("64,74", 10_000, 512)]
TRACKED = [("S5", 2000, 512), ("S6", 2000, 128), ("256,56092", 2000, 64)]


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def plain_words(table: list[list[int]], count: int, length: int) -> None:
    for _ in range(count):
        list(accumulate(random.choices(range(len(table)), k=length), lambda x, y: table[x][y]))


def main(folder: Path) -> None:
    rows = []
    for name, count, length in SHAPES:
        group = load_group(name)
        works = [
            partial(draw_words, group, count, length),
            partial(write_words, folder / "words.csv", group, count, length),
            partial(plain_words, group.table.tolist(), count, length),
        ]
        rows.append([name, f"{count:,} x {length:,}", *(f"{count * length / seconds(x) / 1e6:.1f}" for x in works)])
    echo_table(["group", "words", "arrays, million tokens/s", "CSV", "plain Python lists"], rows)

    rows, path = [], folder / "predictions.csv"
    for name, count, length in TRACKED:
        group = load_group(name)
        write_words(path, group, count, length)
        path.write_text(path.read_text().replace("target", "prediction"))
        inputs, targets = draw_words(group, count, length)
        guesses = np.random.default_rng(0).integers(group.order, size=inputs.shape)
        fading = np.where(np.random.default_rng(1).random(inputs.shape) < np.linspace(0, 1, length), guesses, targets)
        works = [partial(read_predictions, path), partial(track, group, inputs, fading)]
        rows.append([name, f"{count:,} x {length:,}", *(f"{seconds(x):.2f}" for x in works)])
    echo_table(["group", "words", "reading CSV, s", "track, s"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
