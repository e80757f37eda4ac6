"""`study explain`."""

import shlex
from pathlib import Path
from typing import Any

import click

from cli_shared.commands import FOLDER, echo_json, json_option
from study.cli.sources import source_options


@click.command()
@source_options
@click.option("--out", metavar="DIR", type=FOLDER, help="Write program.json here, and NumPy code that runs it.")
@json_option
def explain(path: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Turn one network into a short program, prove it, and test whether the network runs it.

    SOURCE is a seed's folder, a file of weights, or a .npy file of logits, [a, b, c] or [pair, c].
    """
    from instruments.explain.export import require_free
    from study.inspection import explaining

    if out:
        require_free(out)
    found = explaining.explain(path, **options)
    saved = found.save(out) if out else None
    if as_json:
        echo_json(found.to_json())
    else:
        click.echo(found)
    if saved:
        advice = f"\nCheck it with: python -m verify check {shlex.quote(str(saved))}" if found.proved else ""
        click.echo(f"\nProgram: {saved}{advice}", err=as_json)
