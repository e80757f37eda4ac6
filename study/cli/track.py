"""`study track`."""

from pathlib import Path
from typing import Any

import click

from cli_shared.commands import FILE, FOLDER, echo_json, echo_table, json_option
from study.cli.words import multiply_option


@click.command()
@click.argument("predictions", type=FILE)
@click.option("--group", required=True, metavar="GROUP", help="As given to `study words`, or as your own Cayley table.")
@multiply_option
@click.option(
    "--coverage",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="SHARE",
    help="The share of the answers whose errors the subgroup must hold.  [default: 0.95]",
)
@click.option("--out", metavar="DIR", type=FOLDER, help="Write a table and a figure here.")
@json_option
def track(
    predictions: Path, group: str, multiply: Any, coverage: float | None, out: Path | None, as_json: bool
) -> None:
    """Report, by position, a sequence model's accuracy and the least subgroup that holds its errors.

    PREDICTIONS is an .npz file with the arrays inputs and predictions, each [word, position], or a CSV file with
    the columns input and prediction, of numbers parted by spaces.
    """
    from algebra import InputError, load_group
    from instruments import tracking
    from instruments.errors import COVERAGE
    from study.sequences.output import write_tracking
    from study.sequences.predictions import read_predictions

    known = load_group(group)
    try:
        found = tracking.track(known, *read_predictions(predictions), multiply, coverage or COVERAGE)
    except InputError as error:
        raise InputError(f"{predictions}: {error}") from error
    if out:
        write_tracking(found, out)
    if as_json:
        echo_json(found.as_dict())
    else:
        echo_table(["positions", "accuracy", "least subgroup that holds the errors"], found.stretches())
        for note in found.notes:
            click.echo(f"\n{note}")
    if out:
        click.echo(f"Wrote tracking.json, tracking.csv and tracking.svg in {out}", err=as_json)
