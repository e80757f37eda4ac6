"""`study inspect`."""

from pathlib import Path
from typing import Any

import click

from cli_shared.commands import FILE, FOLDER, echo_json, json_option


@click.command()
@click.argument("weights", type=FILE)
@click.option(
    "--group",
    required=True,
    metavar="GROUP",
    help="Best given as the Cayley table that the model was trained on.",
)
@click.option(
    "--train-pairs",
    type=FILE,
    metavar="FILE",
    help="The training pairs, one `a,b` per line, counted from 0.",
)
@click.option("--split-seed", type=click.IntRange(0), metavar="N", help="Or: our own 80% split, drawn from this seed.")
@click.option(
    "--activation",
    type=click.Choice(["relu", "quadratic"], case_sensitive=False),
    help="[default: as the file records, or else relu]",
)
@click.option("--unfinished", is_flag=True, help="Measure the network even if it has not learnt the task.")
@click.option("--out", metavar="DIR", type=FOLDER, help="Write a report and tables here.")
@json_option
def inspect(
    weights: Path,
    group: str,
    train_pairs: Path | None,
    split_seed: int | None,
    activation: Any,
    unfinished: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Run every instrument on one network, from a safetensors file or a PyTorch state dict.

    Without a split, the network is scored on all pairs.
    """
    from study.inspection.summary import echo_summary, inspect_file
    from study.store.folder import require_inspection_folder

    if out:
        require_inspection_folder(out)
    inspection = inspect_file(weights, group, train_pairs, split_seed, activation, unfinished)
    (echo_json if as_json else echo_summary)(inspection)
    if out:
        from study.report.inspection import write_inspection

        click.echo(f"Report: {write_inspection(inspection, out)}", err=as_json)
