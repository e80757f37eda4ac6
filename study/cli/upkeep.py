"""The commands that work on a study which exists: `status`, `measure` and `report`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cli_shared.commands import FILE, FOLDER, echo_json, echo_table, json_option, workers_option

if TYPE_CHECKING:
    from study.api import Result

_folder_argument = click.argument("path", metavar="DIR", type=FOLDER)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Use the workers of this dask scheduler.")
replication_option = click.option(
    "--replication/--no-replication",
    default=None,
    help="Also take the published reading of Stefanou (2026), and test its twelve claims. The folder remembers this.",
)


def finish(result: "Result") -> None:
    click.echo(result)
    if result.problems:
        sys.exit(1)


@click.command()
@_folder_argument
@json_option
def status(path: Path, as_json: bool) -> None:
    """Count each cell's seeds: done, running, censored and failed."""
    from study.api import Study
    from study.store.status import STATES

    found = Study(path).status()
    if as_json:
        echo_json(found)
        return
    counts = ["seeds", *STATES, "measured"]
    rows = [[cell["label"], *(cell[name] for name in counts), cell["cell"]] for cell in found["cells"]]
    echo_table(["cell", *counts, "folder"], rows, wrap=False)
    for failure in found["failures"]:
        click.echo(failure)
    if found["busy"]:
        click.echo("A command is working in this folder.")


@click.command()
@_folder_argument
@click.option("--own", metavar="FILE.py", type=FILE, help="Run this file, and take the measures that it declares.")
@replication_option
@workers_option
@scheduler_option
def measure(path: Path, own: Path | None, replication: bool | None, workers: int | None, scheduler: str | None) -> None:
    """Take the readings that are missing or outdated, from the checkpoints, and write the tables and the report."""
    from study.api import Study
    from study.own_measures import measures_in_file

    measures = measures_in_file(own) if own else []
    finish(Study(path).measure(*measures, replication=replication, workers=workers, scheduler=scheduler))


@click.command()
@_folder_argument
def report(path: Path) -> None:
    """Write report.html, its figures and its tables. It needs no weights."""
    from study.api import Study

    finish(Study(path).report())
