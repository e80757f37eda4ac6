"""A study's report."""

import json
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from study.analysis.pairs import Pair
from study.analysis.records import Tables
from study.analysis.tables import certificate_name, write_tables
from study.replication.claims import CLAIMS
from study.replication.figures import published_figures
from study.report import reading_figures, training_figures
from study.report.html import interval, number, write_page
from study.store.folder import StudyFolder
from verify import summary

FIGURES: dict[str, Callable[[Tables], Figure | None]] = {
    "learning-curves": training_figures.learning_curves,
    "spectra-by-seed": training_figures.spectra_by_seed,
    "spectra-over-training": training_figures.spectra_over_training,
    "progress-measures": training_figures.progress_measures,
    "dimension": reading_figures.dimension,
    "retention": reading_figures.retention_curves,
    "product-share": reading_figures.product_shares,
    "accounts": reading_figures.accounts,
    **{
        f"contrasts-{reading}": partial(reading_figures.forest, reading=reading) for reading in reading_figures.READINGS
    },
}
# The columns of the tables of cells, by heading.
_CALIBRATED = {
    "Occupancy TV": "occupancy_tv",
    "Effective dimension": "effective_dim",
    "Occupied blocks": "occupied_blocks",
    "Retention": "occupied_retention",
    "Product share after the ReLU": "product_share_post",
}
_PUBLISHED = {
    "Median grok epoch": "grok_epoch_median",
    "Pooled TV": "published.pooled_tv",
    "Dimension over minimal": "effective_dim_over_minimal",
    "Retention": "published.retention_average",
    "Necessary": "published.necessary_fraction",
    "Gain over abelianisation": "published.readout_gain_over_abelianisation",
}
_ACCOUNTS = {
    "Fourier: key blocks": ("neuron_key_share", "neuron_key_share_null"),
    "Fourier: logits": ("key_logit_share", "key_logit_share_random"),
    "Irreps: purity": ("neuron_purity", "neuron_purity_null"),
    "Irreps: rank one": ("neuron_rank_one", "neuron_rank_one_null"),
    "Irreps: logits": ("readout_r2_characters", "memorised.readout_r2_characters"),
    "Cosets: concentration": ("coset_concentration", "coset_concentration_same_rank"),
    "Cosets: accuracy after ablation": ("coset_ablation_accuracy", "coset_ablation_accuracy_random"),
}


def _cell_tables(folder: StudyFolder, tables: Tables) -> dict[str, Any]:
    found = {(x.cell, x.measure): (x.value, x.low, x.high) for x in tables["cell_summary"].itertuples()}
    found |= {(x.cell, "grok_epoch_median"): (x.grok_epoch_median, None, None) for x in tables["cells"].itertuples()}
    analysed = set(tables["cells"].loc[tables["cells"]["analysed"] > 0, "cell"])
    rows: dict[str, list[list[str]]] = {"calibrated": [], "published": [], "accounts": [], "power": []}
    for cell in (x for x in folder.cells() if x.name in analysed):

        def ours(measure: str, name: str = cell.name) -> tuple[Any, Any, Any]:
            return found.get((name, measure), (None, None, None))

        theirs = published_figures(cell)
        rows["calibrated"].append([cell.name, *(interval(*ours(x)) for x in _CALIBRATED.values())])
        rows["published"].append(
            [cell.name, *(f"{number(ours(x)[0])} ({number(theirs.get(x))})" for x in _PUBLISHED.values())]
        )
        rows["accounts"].append(
            [cell.name, *(f"{number(ours(x)[0])} ({number(ours(y)[0])})" for x, y in _ACCOUNTS.values())]
        )
        rows["power"] += [
            [
                cell.name,
                str(p),
                *(interval(*ours(f"power_{p}_{x}")) for x in ("translates", "carried_excess", "used_excess")),
            ]
            for p in range(2, cell.order + 1)
            if (cell.name, f"power_{p}_translates") in found
        ]
    power = ["p", "Translates", "Carried, beyond the translates", "Used, beyond the translates"]
    headings = zip(rows, ([*_CALIBRATED], [*_PUBLISHED], [*_ACCOUNTS], power), strict=True)
    return {name: (["Cell", *columns], rows[name]) for name, columns in headings}


def _certificate(pair: Pair) -> dict[str, Any]:
    shown = {
        "title": f"{pair.first.name} and {pair.second.name}",
        "verdict": "undecided: a work limit was reached",
    }
    if (found := pair.certificate) is None:
        return shown
    return shown | {
        "verdict": found["verdict"] + ", strict" * (found["strict"] and found["verdict"] == "matched"),
        "sentence": summary.verdict_line(found),
        "invariants": (
            ["", summary.label(found["a"]), summary.label(found["b"]), ""],
            summary.invariant_rows(found),
        ),
        "questions": (["Is it true that", ""], summary.question_rows(found)),
        "bijection": summary.bijection_lines(found),
        "file": certificate_name(pair).rpartition("/")[2],
        "link": "data:application/json;base64," + b64encode(json.dumps(found, separators=(",", ":")).encode()).decode(),
    }


def _records(frame: pd.DataFrame) -> list[Any]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def write_report(folder: StudyFolder) -> str:
    """Write the tables and the report, and give the findings."""
    tables, pairs, _ = write_tables(folder)
    seeds, undefined = tables["seeds"], tables["undefined"]
    waiting = seeds["analysed_epoch"].notna() & (seeds["outcome"] != "running")
    reasons = undefined.groupby("reason")[["cell", "measure"]].agg(lambda names: ", ".join(dict.fromkeys(names)))
    write_page(
        folder.path,
        "study.html",
        {name: partial(draw, tables) for name, draw in FIGURES.items()},
        name=folder.path.resolve().name,
        claims=CLAIMS,
        **{name: _records(tables[name]) for name in ("cells", "contrasts", "grok_contrasts")},
        evidence=_records(tables["claims"]),
        tables=_cell_tables(folder, tables),
        certificates=[_certificate(pair) for pair in pairs if not pair.setting],
        undefined=(["Reason", "Cells", "Measures"], reasons.reset_index().to_numpy().tolist()),
        unmeasured=sum(waiting & seeds["measured_by"].isna()),
        failures=_records(seeds[seeds["state"] == "failed"]),
        trained_by=sorted({x for names in seeds["trained_by"] for x in names.split("; ") if x}),
        measured_by=sorted(seeds["measured_by"].dropna().unique()),
    )
    return f"Of {len(seeds)} seeds, {sum(seeds['outcome'] == 'grokked')} grokked."
