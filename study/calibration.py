"""The instruments on networks whose answers are known. `python -m study.calibration` rewrites the stored readings."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from instruments import battery, explain
from instruments.core.subject import Subject

if TYPE_CHECKING:
    from model.planted.controls import Control

STORED = Path(__file__).with_suffix(".json")

# The rows of the calibration table. All are measures, but for the two counts in `COUNTS`.
ROWS = (
    "accuracy",
    "occupancy_tv",
    "published.occupancy_tv",
    "planted_blocks",
    "occupied_blocks",
    "recovered_blocks",
    "effective_dim",
    "effective_dim_over_minimal",
    "ablation_damage",
    "ablation_control_damage",
    "ablation_margin_lost",
    "ablation_excess",
    "published.ablation_excess",
    "occupied_retention",
    "occupied_retention_random",
    "published.retention_average",
    "product_share_post",
    "product_null_post",
    "product_shared_index_post",
    "product_share_logits",
    "published.product_r2",
    "published.product_credited",
    "readout_r2_characters",
    "published.readout_r2_characters",
    "readout_gain_over_characters",
    "published.readout_gain_over_characters",
    "quotient_sufficiency_excess",
    "published.quotient_sufficiency_excess",
    "restricted_loss",
    "neuron_purity",
    "neuron_purity_null",
    "neuron_rank_one",
    "neuron_rank_one_null",
    "coset_concentration",
    "coset_concentration_same_block",
    "coset_concentration_same_rank",
    "account_cosets",
    "power_2_carried_excess",
    "power_2_carried_rank",
    "power_2_used_excess",
    "power_2_used_rank",
    "power_2_translates",
)
COUNTS = {"planted_blocks": "Planted blocks", "recovered_blocks": "Blocks both planted and occupied"}


def read_control(control: "Control") -> dict[str, Any]:
    """Both readings of one control. The program's instruments have controls of their own, and are left out."""
    names = [name for name, tool in battery.INSTRUMENTS.items() if tool not in explain.INSTRUMENTS]
    readings = battery.read_alone(Subject(control.network, control.group, control.split), names)
    occupied = {row["block"] for row in readings.blocks if row["occupied"]}
    counts = {"planted_blocks": len(control.blocks), "recovered_blocks": len(occupied & set(control.blocks))}
    return {"group": control.group.label, "values": readings.values | counts}


def stored_table(show: Callable[[Any], str]) -> tuple[list[str], list[list[str]]]:
    """Headings and rows, with a column for each control."""
    controls = json.loads(STORED.read_bytes())
    headings = [f"{name} {control['group'].removeprefix('SmallGroup')}" for name, control in controls.items()]
    rows = []
    for name in ROWS:
        label = COUNTS.get(name) or battery.find_measure(name).label
        rows.append([label, *(show(control["values"].get(name)) for control in controls.values())])
    return ["", *headings], rows


def _rounded(value: float, digits: int) -> float:
    return round(value, digits) + 0  # the sum turns -0.0 into 0.0


def markdown_table() -> str:
    headings, rows = stored_table(lambda value: "–" if value is None else f"{_rounded(value, 2):g}")
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def main() -> None:
    from model.planted.controls import CONTROLS

    controls = {name: read_control(build()) for name, build in CONTROLS.items()}
    for control in controls.values():
        values = control["values"]
        control["values"] = {name: _rounded(values[name], 3) for name in ROWS if name in values}
    STORED.write_text(json.dumps(controls, indent=1) + "\n")
    print(markdown_table())


if __name__ == "__main__":
    main()
