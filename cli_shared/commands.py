"""What all our commands share: how they fail, how they print, and the options that they have in common."""

import io
import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from algebra.errors import InputError

HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 110}

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
workers_option = click.option(
    "--workers", type=click.IntRange(1, 1024), metavar="N", help="Processes to use.  [default: one per core]"
)


class Refusal(click.ClickException):
    exit_code = 2


class CleanErrors(click.Group):
    """Bad input gets one line and status 2. An interruption gets status 130."""

    def invoke(self, ctx: click.Context) -> Any:
        # Our products are small, and we use the cores through processes: BLAS threads would only spin.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # a narrow encoding may lack our signs
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except InputError as error:
            raise Refusal(str(error)) from error
        except OSError as error:
            raise Refusal(f"{error.filename}: {error.strerror}" if error.filename else str(error)) from error
        except KeyboardInterrupt:
            click.echo("Interrupted. The same command continues from what was saved.", err=True)
            ctx.exit(130)


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, allow_nan=False))


def plain_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [list(map(str, row)) for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)


def echo_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], wrap: bool = True) -> None:
    """Cells are shown as they are, never as markup. Without `wrap`, a row stays on one line."""
    if not wrap:
        click.echo(plain_table(headings, rows))
        return
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(
        *(Column(heading, overflow="fold") for heading in headings),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 110
    console.print(table)
