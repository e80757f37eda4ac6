"""The contrasts between cells as the report shows them: named, in a forest plot, and with their certificates."""

import json
import re
import textwrap
from base64 import b64encode
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from model.settings import declared_settings
from study.analysis.pairs import Pair
from study.analysis.records import Tables
from study.analysis.tables import certificate_name
from study.figures.style import BLUE, GREY, PALE, key
from study.figures.sweeps import shown_value
from study.report.sheet import FOOT, LEGEND, LETTER, ROW, WIDTH, Panel, Scale, Sheet, label_room
from verify import summary

MOST_PAIRS = 30  # in the forest plot
FOREST_WIDTH = 105  # of one question's panel, at least, in points


def sides(first_label: str, second_label: str) -> tuple[str, str, str]:
    """What only the first cell's label says, what only the second's does, and what they share."""
    first, second = (re.split(r", (?=\w+=|relabelled)", label) for label in (first_label, second_label))
    only_first, only_second = ([x for x in one if x not in other] for one, other in ((first, second), (second, first)))
    if not (only_first and only_second):  # a label may leave a default unsaid
        name, declared = (only_first + only_second)[0].partition("=")[0], declared_settings()
        if name not in declared:  # a group and its relabelled copy
            return first_label, second_label, ""
        default = [f"{name}={shown_value(declared[name].default)}"]
        only_first, only_second = only_first or default, only_second or default
    return ", ".join(only_first), ", ".join(only_second), ", ".join(x for x in first if x in second)


def pair_name(first_label: str, second_label: str) -> str:
    """Such as `S4: width=64 less width=32`."""
    first, second, shared = sides(first_label, second_label)
    return (f"{shared}: " if shared else "") + f"{first} less {second}"


def named(contrasts: pd.DataFrame) -> pd.DataFrame:
    """With each row's `pair` in words."""
    labels = list(zip(contrasts["first_label"], contrasts["second_label"], strict=True))
    names = {pair: pair_name(*pair) for pair in set(labels)}
    return contrasts.assign(pair=[names[pair] for pair in labels])


def forest(tables: Tables, reading: str) -> Figure | None:
    """The contrasts that were tested. Of many pairs, those with the lowest q."""
    rows = named(tables["contrasts"].query("reading == @reading").dropna(subset="p"))
    if rows.empty:
        return None
    rows = rows[rows["pair"].isin(rows.groupby("pair")["q"].min().nsmallest(MOST_PAIRS).index)]
    line, pairs = pd.factorize(rows["pair"])
    rows = rows.assign(line=line, low=rows["low"].fillna(rows["difference"]))
    by_measure = rows.assign(high=rows["high"].fillna(rows["difference"])).groupby("measure", sort=False)
    labels = tables["measures"].set_index("measure")["label"]

    left = label_room(pairs)
    across = min(len(by_measure), max(3, int((WIDTH - left) // FOREST_WIDTH)))
    step, height = max(FOREST_WIDTH, (WIDTH - left) / across), ROW * len(pairs) + 52
    top = FOOT + height * -(-len(by_measure) // across)
    sheet = Sheet(left + across * step, top + LEGEND, "difference, with its 95% interval")
    for place, (measure, own) in enumerate(by_measure):
        down, column = divmod(place, across)
        x, y = left + column * step, top - (down + 1) * height + 18
        reach = 1.1 * own[["low", "high"]].abs().max(axis=None) or 1
        box, title = Bbox.from_bounds(x, y, step - 16, ROW * len(pairs)), labels[measure]
        scales = Scale.linear(-reach, reach, most=3), Scale.rows(list(pairs), labelled=column == 0)
        _draw_differences(Panel(sheet, box, textwrap.fill(title, int(step / LETTER) - 1), *scales), own)
    dot = {"marker": "o", "markersize": 4}
    return sheet.finish([key("resolved: q of 0.05 or less", BLUE, **dot), key("not resolved", GREY, **dot)])


def _draw_differences(panel: Panel, rows: pd.DataFrame) -> None:
    panel.line(0, [panel.y.low, panel.y.high], PALE)
    columns = (rows[name].to_numpy() for name in ("line", "difference", "low", "high", "survives_05"))
    for line, difference, low, high, resolved in zip(*columns, strict=True):
        panel.line(np.array([low, high]), line, BLUE if resolved else GREY, linewidth=1.2)
        panel.dots(difference, line, BLUE if resolved else GREY, "o", markersize=3.5)


def certificates(pairs: list[Pair], tables: Tables) -> list[dict[str, Any]]:
    """One for each two groups, however many settings they were compared under."""
    labels = tables["cells"].set_index("cell")["label"]
    firsts: dict[tuple[str, str], Pair] = {}
    for pair in pairs:
        if not pair.setting:
            firsts.setdefault((pair.first.group_hash, pair.second.group_hash), pair)
    return [
        {"title": "{} and {}".format(*sides(labels[x.first.name], labels[x.second.name]))} | _certificate(x)
        for x in firsts.values()
    ]


def _certificate(pair: Pair) -> dict[str, Any]:
    if (found := pair.certificate) is None:
        return {"verdict": "undecided: a work limit was reached"}
    return {
        "verdict": found["verdict"] + ", strict" * (found["strict"] and found["verdict"] == "matched"),
        "sentence": summary.verdict_line(found),
        "invariants": (["", summary.label(found["a"]), summary.label(found["b"]), ""], summary.invariant_rows(found)),
        "questions": (["Is it true that", ""], summary.question_rows(found)),
        "bijection": summary.bijection_lines(found),
        "file": certificate_name(pair).rpartition("/")[2],
        "link": "data:application/json;base64," + b64encode(json.dumps(found, separators=(",", ":")).encode()).decode(),
    }
