"""The reference study's figures, cell by cell."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from study.plan.cells import Cell

# A cell that changes any other setting has another network or optimiser than the study's.
_COMPARABLE = {"width", "protocol", "epochs", "settle", "loss", "snapshots"}


@cache
def _cells() -> list[dict[str, Any]]:
    return json.loads(Path(__file__).with_suffix(".json").read_bytes())["cells"]


def published_figures(cell: Cell) -> dict[str, float]:
    """Those of the same group, network and optimiser, at the nearest epoch ceiling. Empty if there are none."""
    ours = cell.settings
    if ours.changed().keys() - _COMPARABLE:
        return {}
    alike = [x for x in _cells() if (x["group"], x["width"]) == (cell.group, ours.width)]
    return min(alike, key=lambda x: abs(x["epochs"] - ours.epochs))["figures"] if alike else {}
