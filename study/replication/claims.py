"""The twelve claims of Stefanou (2026), and the figures of ours that bear on each."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from study.analysis.catalogue import MEMORISED, built_in_measure
from study.analysis.records import Row, Tables


class Claim(NamedTuple):
    text: str
    figure: str  # as published
    published: dict[str, str]  # panel measures in the published reading, by label
    calibrated: dict[str, str]
    contrasts: tuple[str, ...] = ()  # questions, asked of the pairs with this verdict:
    verdict: str = "matched"


_P = "published."
CLAIMS = (
    Claim("Some seeds never grok", "a little over a quarter", {}, {}),
    Claim(
        "Energy piles onto a few blocks",
        "TV 0.558 [0.517, 0.609], 44 times the floor",
        {"pooled TV": _P + "pooled_tv", "over the floor": _P + "pooled_tv_over_floor"},
        {"TV per seed": "occupancy_tv", "occupied blocks": "occupied_blocks"},
    ),
    Claim(
        "Recruited dimension is near the minimal faithful one",
        "1.71 [1.39, 1.91] times it; 0.142 of the order; 1,216 of 1,225 seeds nearer the low anchor",
        {
            "over minimal": "effective_dim_over_minimal",
            "over the order": "effective_dim_over_order",
            "nearer the low anchor": "nearer_minimal",
        },
        {"effective dimension": "effective_dim", "real dimension of the occupied set": "occupied_real_dim"},
    ),
    Claim(
        "Blocks do causal work",
        "excess damage 0.185 [0.155, 0.208]",
        {"most damaging block": _P + "largest_mean_excess"},
        {
            "most occupied block": "ablation_excess",
            "its control's λ": "ablation_control_scale",
            "margin lost": "ablation_margin_lost",
        },
    ),
    Claim(
        "The used blocks alone do not rebuild the model",
        "retention 0.097 [0.037, 0.104]; about 9 nats; 0.487 necessary; 5 of 1,082 sufficient and minimal",
        {
            "retention": _P + "retention_average",
            "nats": _P + "kl",
            "necessary": _P + "necessary_fraction",
            "sufficient and minimal": _P + "sufficient_and_minimal",
        },
        {
            "retention": "occupied_retention",
            "random subspace": "occupied_retention_random",
            "nats": "occupied_kl",
            "necessary": "necessary_fraction",
        },
    ),
    Claim(
        "Matched pairs do not differ in occupancy or dimension",
        "every interval spans zero",
        {},
        {},
        ("Occupancy", "Dimension"),
    ),
    Claim(
        "Indicator-flip pairs do differ in dimension",
        "for example -1.53 [-1.95, -1.14]",
        {},
        {},
        ("Dimension",),
        "indicator-flip",
    ),
    Claim(
        "Three matched pairs differ in retention",
        "2 to 3 points, surviving Benjamini-Hochberg",
        {},
        {},
        ("Retention",),
    ),
    Claim(
        "Neurons hold no shared-index matrix product",
        "credited nowhere; ceiling about 0.12, product 0.01, bilinear 0.02",
        {
            "credited": _P + "product_credited",
            "ceiling": _P + "product_r2_ceiling",
            "product": _P + "product_r2",
            "bilinear": _P + "product_r2_bilinear",
        },
        {
            "share before the ReLU": "product_share_pre",
            "after it": "product_share_post",
            "in the logits": "product_share_logits",
            "unstructured, after it": "product_null_post",
            "shared index, after it": "product_shared_index_post",
            "memorised, after it": MEMORISED + "product_share_post",
        },
    ),
    Claim(
        "Higher irreps add to the abelianisation in the readout",
        "gain 0.067 at orders up to 64; 0.066 to 0.177 at 192 and 216",
        {"gain": _P + "readout_gain_over_abelianisation"},
        {
            "gain": "readout_gain_over_abelianisation",
            "character R²": "readout_r2_characters",
            "memorised R²": MEMORISED + "readout_r2_characters",
        },
    ),
    Claim(
        "The readout needs little beyond characters",
        "gain 0.035 to 0.046",
        {"gain": _P + "readout_gain_over_characters"},
        {"gain": "readout_gain_over_characters", "entry R²": "readout_r2_entries"},
    ),
    Claim(
        "A quotient coordinate does causal work",
        "excess 0.36 to 0.79; sufficiency 0.71 to 0.98 at order 32",
        {
            "sufficiency excess": _P + "cell_quotient_sufficiency_excess",
            "necessity excess": _P + "cell_quotient_necessity_excess",
            "coset accuracy": _P + "cell_quotient_accuracy_restricted",
        },
        {
            "sufficiency excess": "quotient_sufficiency_excess",
            "necessity excess": "quotient_necessity_excess",
            "coset accuracy": "quotient_accuracy_restricted",
        },
    ),
)


_COLUMNS = ["arm", "claim", "reading", "label", "measure", "value", "low", "high", "q", "cells", "seeds"]


def claim_table(tables: Tables, panels: dict[str, list[str]]) -> pd.DataFrame:
    """One row for each figure of ours that bears on a claim, by arm and by reading."""
    rows = []
    for arm, names in panels.items():
        cells = tables["cells"][tables["cells"]["cell"].isin(names)]
        panel, contrasts = (tables[name][tables[name]["arm"] == arm] for name in ("panel", "contrasts"))
        for reading in ("calibrated", "published"):
            place = {"arm": arm, "reading": reading}
            rows += [place | {"claim": 1} | row for row in _censoring(cells)]
            for number, claim in enumerate(CLAIMS, start=1):
                evidence = [*_from_panel(getattr(claim, reading), panel), *_from_pairs(claim, reading, contrasts)]
                rows += [place | {"claim": number} | row for row in evidence]
    return pd.DataFrame(rows, columns=_COLUMNS)


def _censoring(cells: pd.DataFrame) -> Iterator[Row]:
    ended = cells["grokked"] + cells["censored"]
    if ended.any():
        counts = {"cells": (ended > 0).sum(), "seeds": ended.sum()}
        yield {"label": "censored", "measure": "censored", "value": cells["censored"].sum() / ended.sum(), **counts}


def _from_panel(measures: dict[str, str], panel: pd.DataFrame) -> Iterator[Row]:
    for label, measure in measures.items():
        built_in_measure(measure)  # a mistyped name is an error, and not a claim without evidence
        for row in panel[panel["measure"] == measure].to_dict("records"):
            yield row | {"label": label}


def _from_pairs(claim: Claim, reading: str, contrasts: pd.DataFrame) -> Iterator[Row]:
    relevant = contrasts[(contrasts["reading"] == reading) & (contrasts["verdict"] == claim.verdict)]
    for question in claim.contrasts:
        for row in relevant[relevant["question"] == question].to_dict("records"):
            label = f"{question.lower()}, {row['first_label']} less {row['second_label']}"
            yield row | {"label": label, "value": row["difference"], "cells": 2}
