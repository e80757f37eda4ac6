"""The small pictures that every seed has, as SVG paths. A thousand seeds leave no time for matplotlib."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from instruments.core.readings import Row, column
from instruments.core.spectra import Floats
from model.training.progress import Scores
from study.report.sheet import Scale, without_flat_runs

CURVE_WIDTH, CURVE_HEIGHT = 300, 80
BAR_HEIGHT = 9  # on either side of zero


class Curves(NamedTuple):
    """Accuracy against the logarithm of the epoch."""

    train: str
    clean: str
    ticks: dict[int, str]  # by place


def curves(curve: list[list[float]]) -> Curves | None:
    if len(rows := [row for row in curve if row[0] > 0]) < 2:
        return None
    epochs, *columns = np.array(rows).T
    scale, scores = Scale.logarithmic(epochs[0], epochs[-1]), dict(zip(Scores._fields, columns, strict=True))

    def path(accuracy: Floats) -> str:
        points = np.column_stack([CURVE_WIDTH * scale.share(epochs), CURVE_HEIGHT * (1 - np.nan_to_num(accuracy))])
        return "M" + " ".join(map(str, without_flat_runs(points.round()).astype(int).ravel().tolist()))

    ticks = {round(CURVE_WIDTH * float(scale.share(x))): label for x, label in scale.ticks.items()}
    return Curves(path(scores["train_accuracy"]), path(scores["clean_accuracy"]), ticks)


def bars(heights: Floats, colours: list[str]) -> dict[str, str]:
    """By colour: the outline of its bars, which are 1 wide and scaled so that the longest is `BAR_HEIGHT`."""
    tops = np.round(-BAR_HEIGHT * heights / (np.abs(heights).max() or 1)).astype(int).tolist()
    paths, start = dict.fromkeys(colours, ""), 0
    for colour, run in groupby(zip(colours, tops, strict=True), key=lambda bar: bar[0]):
        steps = [(top, len(list(same))) for (_, top), same in groupby(run)]
        paths[colour] += f"M{start} 0" + "".join(f"V{top}h{width}" for top, width in steps) + "V0"
        start += sum(width for _, width in steps)
    return paths


def occupied_shares(blocks: list[Row]) -> list[tuple[str, float]]:
    """Each occupied block's name or frequency, and its share of the embedding's energy."""
    if not blocks or "embedding_energy" not in blocks[0]:
        return []
    occupied = sorted((x for x in blocks if x["occupied"]), key=lambda x: int(x.get("frequency", 0)))
    names = [str(x.get("frequency", x["name"])) for x in occupied]
    return list(zip(names, column(occupied, "embedding_energy").tolist(), strict=True))
