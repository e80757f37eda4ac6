"""The tables of scores: each cell's mean beside its null, and marked where it shows less than it seems to."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from instruments.battery import find_measure
from instruments.core.spectra import Floats
from study.analysis.catalogue import MEMORISED
from study.analysis.records import Tables
from study.analysis.statistics import mean_interval
from study.analysis.summaries import newest

# The columns of each topic's table. A headline or contrasted measure that is not here is added to "other".
TOPICS = {
    "program": ("program_r2", "program_proved", "program_terms", "program_stages", "program_late_multiplications"),
    "evidence": ("program_survivor_share", "interventions_predicted", "attention_share", "attention_share_late"),
    "blocks": ("occupancy_tv", "occupied_blocks", "effective_dim", "occupied_retention", "ablation_excess"),
    "product": ("product_share_pre", "product_share_post", "product_share_logits", "key_logit_share"),
    "readout": ("readout_r2_characters", "readout_gain_over_abelianisation", "readout_gain_over_characters"),
    "neurons": (
        "neuron_key_share",
        "neuron_purity",
        "neuron_rank_one",
        "coset_concentration",
        "coset_ablation_accuracy",
        "rho_set_share",
    ),
}
MARGIN = 0.01  # a score within this share of its null is level with it
NEGLIGIBLE = 0.0005  # our scores are printed to three decimals, so a smaller lead is none
NEARLY = 0.9  # a memorised snapshot that gets this share of the way from the null to a score reaches it too


class Score(NamedTuple):
    """One measure, in one cell or one network."""

    value: float
    low: float = np.nan
    high: float = np.nan
    null: float | None = None
    memorised: float | None = None
    level_with_null: bool = False
    memoriser_reaches: bool = False
    outdated: int = 0  # seeds that are left out


class ScoreTable(NamedTuple):
    measures: list[Any]  # rows of the table of measures
    rows: list[tuple[str, list[Score | None]]]  # each cell's label, and its scores
    nulls: dict[str, str]  # the label of each measure that serves as a null


def beats_null(values: Floats, nulls: Floats, better: str | None, negligible: float = NEGLIGIBLE) -> bool:
    """Does the 95% interval of the seeds' lead over their nulls lie clear of zero? Without one, does every seed lead?

    Where neither way is better, a lead in either will do.
    """
    margin = max(negligible, MARGIN * max(np.abs(values).mean(), np.abs(nulls).mean()))
    for sign in {"higher": [1], "lower": [-1]}.get(str(better), [1, -1]):
        leads = sign * (values - nulls)
        if leads.mean() > margin:
            low = mean_interval(leads).low
            return bool((leads.min() if np.isnan(low) else low) > 0)
    return False


def reached_by_memoriser(value: float, memorised: float, null: float) -> bool:
    return (memorised - null) / (value - null) >= NEARLY


def topic_columns(measures: pd.DataFrame) -> dict[str, list[str]]:
    """By topic: the measures of this study that its table shows. A mistyped name in `TOPICS` is an error."""
    known = set(measures["measure"])
    topics = {topic: [x for x in names if find_measure(x).name in known] for topic, names in TOPICS.items()}
    ours = measures[~measures["own"].astype(bool) & (measures["reading"] == "calibrated")]
    placed = {name for names in topics.values() for name in names}
    rest = [x for x in ours.loc[ours["headline"].astype(bool) | ours["question"].notna(), "measure"] if x not in placed]
    topics["power"] = [name for name in rest if name.startswith("power_")]
    topics["other"] = [name for name in rest if name not in topics["power"]]
    topics["own"] = list(measures.loc[measures["own"].astype(bool), "measure"])
    return {topic: names for topic, names in topics.items() if names}


def score_tables(tables: Tables) -> dict[str, ScoreTable]:
    """By topic. One with no readings is left out."""
    measures = {x.measure: x for x in tables["measures"].itertuples()}
    topics = topic_columns(tables["measures"][tables["measures"]["measure"].isin(tables["cell_summary"]["measure"])])
    shown = [name for names in topics.values() for name in names]
    needed = [*shown, *(MEMORISED + name for name in shown), *(measures[name].null for name in shown)]
    readings, summary = (x[x["measure"].isin(needed)] for x in (tables["measurements"], tables["cell_summary"]))
    wide = newest(readings, ["cell", "measure"]).pivot(index=["cell", "seed"], columns="measure", values="value")
    by_cell = {cell: dict(zip(wide, rows.to_numpy().T, strict=True)) for cell, rows in wide.groupby("cell")}
    estimates = {(x.cell, x.measure): x for x in summary.itertuples()}

    def scores(cell: str, names: Sequence[str]) -> list[Score | None]:
        found = [(estimates.get((cell, name)), measures[name]) for name in names]
        return [estimate and _score(estimate, measure, by_cell[cell]) for estimate, measure in found]

    nulls = {x.null: measures[x.null].label for x in measures.values() if x.null in measures}
    result = {}
    for topic, names in topics.items():
        rows = [(x.label, scores(x.cell, names)) for x in tables["cells"].itertuples()]
        rows = [(label, own) for label, own in rows if any(own)]
        if rows:
            result[topic] = ScoreTable([measures[name] for name in names], rows, nulls)
    return result


def _score(estimate: Any, measure: Any, by_seed: dict[str, Floats]) -> Score:
    score = Score(estimate.value, estimate.low, estimate.high, outdated=estimate.outdated)
    values = by_seed[measure.measure]
    nothing = np.full_like(values, np.nan)
    nulls = by_seed.get(measure.null, nothing) if isinstance(measure.null, str) else np.full_like(values, measure.null)
    if not (paired := np.isfinite(values - nulls)).any():
        return score
    values, nulls, memorised = values[paired], nulls[paired], by_seed.get(MEMORISED + measure.measure, nothing)[paired]
    beats = beats_null(values, nulls, measure.better, 0 if measure.own else NEGLIGIBLE)
    score = score._replace(null=nulls.mean(), level_with_null=not beats)
    if np.isnan(memorised).all():
        return score
    early = float(np.nanmean(memorised))
    reaches = beats and reached_by_memoriser(values.mean(), early, nulls.mean())
    return score._replace(memorised=early, memoriser_reaches=reaches)
