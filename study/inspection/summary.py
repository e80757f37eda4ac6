"""An inspection, as the command prints it."""

from typing import Any

import click

from cli_shared.commands import echo_table
from instruments.core.measures import PUBLISHED
from instruments.core.readings import Row
from study.inspection.results import Inspection

_MOST_BLOCKS = 40

_BLOCK_COLUMNS = {
    "name": "block",
    "degree": "degree",
    "indicator": "indicator",
    "frequency": "frequency",
    "embedding_energy": "embedding energy",
    "logit_energy": "logit energy",
    "occupied": "occupied",
    "character_cosine": "logit cosine",
    "ablation_margin_lost": "margin lost",
}
_ACCOUNT_COLUMNS = {
    "account": "account",
    "neurons_explained": "neurons explained",
    "null": "null",
    "fitting": "energy in neurons that fit",
    "logits_explained": "logits explained",
}


def energy_column(blocks: list[Row]) -> str:
    """The column that says where a model's energy lies: in its embedding or, if it exposes none, in its logits."""
    return "embedding_energy" if any("embedding_energy" in block for block in blocks) else "logit_energy"


def notable_blocks(blocks: list[Row]) -> list[Row]:
    """Those that are occupied or that leave a trace in the logits, strongest first."""
    energy = energy_column(blocks)
    return sorted((x for x in blocks if x["occupied"] or x.get("key_irrep")), key=lambda x: -x.get(energy, 0))


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)


def _echo_rows(rows: list[Row], columns: dict[str, str], wrap: bool) -> None:
    """Columns that no row has are left out."""
    present = [key for key in columns if any(key in row for row in rows)]
    if present:
        click.echo()
        echo_table([columns[key] for key in present], [[_cell(row.get(key)) for key in present] for row in rows], wrap)


def echo_summary(found: Inspection) -> None:
    measures, blocks = found.readings.values, found.readings.blocks
    click.echo(found.heading)
    click.echo(f"Accuracy on all pairs: {found.accuracy:.2%}. Edits are scored on {found.scored_on}.")
    for note in found.notes:
        click.echo(note)

    if found.explanation:
        click.echo(f"\n{found.explanation}")

    _echo_rows(notable_blocks(blocks)[:_MOST_BLOCKS], _BLOCK_COLUMNS, wrap=False)
    if "occupied_blocks" in measures:
        faithful = "faithful" if measures["occupied_faithful"] else "not faithful"
        occupied = f"{int(measures['occupied_blocks'])} of {len(blocks) - 1} non-trivial blocks"
        click.echo(f"Occupied: {occupied}. Together they are {faithful}.")

    click.echo()
    echo_table(
        ["measure", "value", "null", ""],
        [(x.measure.name, _cell(x.value), _cell(x.null), x.reason or x.measure.label) for x in found.headlines],
    )
    _echo_rows(found.readings.accounts, _ACCOUNT_COLUMNS, wrap=True)
    if measures.get("account_both") or measures.get("account_forced"):
        click.echo(
            f"Irreps and cosets both fit {measures['account_both']:.0%} of the energy. On "
            f"{measures['account_forced']:.0%} more, blocks and ranks alone force the cosets, so the data "
            "cannot choose."
        )
    published = sum(name.startswith(PUBLISHED) for name in measures)
    click.echo(f"\n--json gives all {len(measures)} measures, {published} in the published reading.")
