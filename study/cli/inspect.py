"""`study inspect`."""

from pathlib import Path
from typing import Any

import click

from cli_shared.commands import FOLDER, echo_json, json_option
from cli_shared.progress import progress_bar
from study.cli.sources import source_options


@click.command()
@source_options
@click.option("--out", metavar="DIR", type=FOLDER, help="Write a report and tables here.")
@json_option
def inspect(path: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Run every instrument on one model.

    SOURCE is a seed's folder, a file of weights, or a .npy file of logits, [a, b, c] or [pair, c].
    Without a split, the model is scored on all pairs.
    """
    with progress_bar("reading the model") as progress:
        from study.inspection import results
        from study.inspection.summary import echo_summary
        from study.store.folder import require_inspection_folder

        if out:
            require_inspection_folder(out)
        inspection = results.inspect(path, progress=progress, **options)
    if as_json:
        echo_json(inspection.to_json())
    else:
        echo_summary(inspection)
    if out:
        click.echo(f"Report: {inspection.write(out)}", err=as_json)
