"""The instruments on networks whose answers are known. `python -m study.calibration` rewrites the stored readings."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from model.planted.controls import Control

STORED = Path(__file__).with_suffix(".json")

# Each row of the calibration table: its label, and its measure.
ROWS = {
    "Accuracy": "accuracy",
    "Occupancy TV": "occupancy_tv",
    "Occupancy TV, published": "published.occupancy_tv",
    "Blocks planted": "planted_blocks",
    "Blocks occupied": "occupied_blocks",
    "Occupied and planted": "recovered_blocks",
    "Effective dimension": "effective_dim",
    "Over minimal, published": "effective_dim_over_minimal",
    "Ablation damage": "ablation_damage",
    "Margin lost with the top block": "ablation_margin_lost",
    "Ablation excess": "ablation_excess",
    "Ablation excess, published": "published.ablation_excess",
    "Retention": "occupied_retention",
    "Retention, random subspace": "occupied_retention_random",
    "Retention, published": "published.retention_average",
    "Product share after the ReLU": "product_share_post",
    "Product share, unstructured": "product_null_post",
    "Product share, shared index": "product_shared_index_post",
    "Product share in the logits": "product_share_logits",
    "Product R², published": "published.product_r2",
    "Product credited, published": "published.product_credited",
    "Character R²": "readout_r2_characters",
    "Character R², published": "published.readout_r2_characters",
    "Gain over characters": "readout_gain_over_characters",
    "Gain over characters, published": "published.readout_gain_over_characters",
    "Quotient sufficiency excess": "quotient_sufficiency_excess",
    "Quotient sufficiency excess, published": "published.quotient_sufficiency_excess",
    "Restricted loss": "restricted_loss",
    "Neuron purity": "neuron_purity",
    "Neuron purity, null": "neuron_purity_null",
    "Rank one": "neuron_rank_one",
    "Rank one, null": "neuron_rank_one_null",
    "Coset concentration": "coset_concentration",
    "Coset concentration, same block": "coset_concentration_same_block",
    "Coset concentration, same rank": "coset_concentration_same_rank",
    "Energy that fits cosets beyond that": "account_cosets",
    "Squaring carried, excess": "power_2_carried_excess",
    "Squaring carried, rank": "power_2_carried_rank",
    "Squaring used, excess": "power_2_used_excess",
    "Squaring used, rank": "power_2_used_rank",
    "Translates of squaring": "power_2_translates",
}


def read_control(control: "Control") -> dict[str, Any]:
    from instruments.battery import measure_alone

    readings = measure_alone(control.network, control.group, control.split)
    occupied = {row["block"] for row in readings.blocks if row["occupied"]}
    counts = {"planted_blocks": len(control.blocks), "recovered_blocks": len(occupied & set(control.blocks))}
    return {"group": control.group.label, "values": readings.values | counts}


def stored_table(show: Callable[[Any], str]) -> tuple[list[str], list[list[str]]]:
    """Headings and rows, with a column for each control."""
    controls = json.loads(STORED.read_bytes())
    headings = [f"{name} {x['group'].removeprefix('SmallGroup')}" for name, x in controls.items()]
    rows = [[label, *(show(x["values"].get(measure)) for x in controls.values())] for label, measure in ROWS.items()]
    return ["", *headings], rows


def markdown_table() -> str:
    headings, rows = stored_table(lambda value: "–" if value is None else f"{round(value, 2) + 0:g}")
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def main() -> None:
    from model.planted.controls import CONTROLS

    controls = {name: read_control(build()) for name, build in CONTROLS.items()}
    for control in controls.values():
        control["values"] = {x: round(control["values"][x], 3) + 0 for x in ROWS.values() if x in control["values"]}
    STORED.write_text(json.dumps(controls, indent=1) + "\n")
    print(markdown_table())


if __name__ == "__main__":
    main()
