"""What each measure in a study's tables means: the instruments' own, those of training, and the user's."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from algebra.verified import InputError
from instruments.battery import find_measure
from instruments.core.measures import Measure
from study.store.readings import Part

MEMORISED = "memorised."  # the prefix of a reading taken on the seed's first snapshot that fits the training set

TRAINING_MEASURES = {
    measure.name: measure
    for measure in (
        Measure("grok_epoch", "Epoch of grokking", "The epoch from which the seed was accurate on its clean pairs."),
        Measure("censored", "Censored", "1 if the seed reached the ceiling without grokking, and otherwise 0."),
        Measure("leak_fraction", "Leaked pairs", "The share of test pairs that commute and were trained on reversed."),
    )
}
_DECLARED = ["label", "meaning", "null", "better", "reading", "question", "headline"]


def built_in_measure(name: str) -> Measure:
    """Raises InputError, with a suggestion, for a name that is not one of ours."""
    if name in TRAINING_MEASURES:
        return TRAINING_MEASURES[name]
    measure = find_measure(name.removeprefix(MEMORISED))
    if name.startswith(MEMORISED):
        return replace(measure, name=name, label=f"{measure.label}, when memorised", question=None, headline=False)
    return measure


def is_built_in(name: str) -> bool:
    try:
        built_in_measure(name)
    except InputError:
        return False
    return True


def measure_table(names: Iterable[str], own_parts: Iterable[Part]) -> pd.DataFrame:
    """One row for each name. A user's measure is described as its latest version was declared."""
    latest_last = sorted(own_parts, key=lambda part: part["version"])
    own = {part["declaration"]["name"]: Measure(**part["declaration"], version=part["version"]) for part in latest_last}
    rows = []
    for name in names:
        measure = own[name] if name in own else built_in_measure(name)
        declared = {column: getattr(measure, column) for column in _DECLARED}
        rows.append({"measure": name, **declared, "current_version": measure.version, "own": name in own})
    return pd.DataFrame(rows, columns=["measure", *_DECLARED, "current_version", "own"])
