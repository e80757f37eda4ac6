"""The commands of `python -m study`. Each imports what it needs when it runs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cli_shared.commands import FILE, FOLDER, Refusal, echo_json, json_option, workers_option

if TYPE_CHECKING:
    from study.store.folder import StudyFolder

PRESETS = {path.stem: path for path in sorted((Path(__file__).parents[1] / "presets").glob("*.toml"))}

_folder_argument = click.argument("path", metavar="DIR", type=FOLDER)
_scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Use the workers of this dask scheduler.")


@click.command()
@click.argument("groups", metavar="[GROUP]...", nargs=-1)
@click.option("--out", required=True, metavar="DIR", type=FOLDER, help="The study's folder, new or existing.")
@click.option("--config", metavar="FILE.toml", type=FILE, help="A campaign file of cells and settings.")
@click.option("--preset", type=click.Choice(list(PRESETS), case_sensitive=False), help="A campaign that ships.")
@click.option("--seeds", type=int, metavar="N", help="Train seeds 0 to N-1 of each cell.  [default: 3]")
@click.option("--width", type=int, metavar="D", help="The model's width.  [default: 128]")
@click.option("--epochs", type=int, metavar="CEILING", help="The most epochs for a seed.  [default: 60000]")
@click.option(
    "--protocol",
    type=click.Choice(["default", "published"], case_sensitive=False),
    help="`published` has one split for all seeds, and never stops early.",
)
@click.option(
    "--architecture",
    type=click.Choice(["transformer", "mlp"], case_sensitive=False),
    help="[default: transformer]",
)
@click.option("--activation", type=click.Choice(["relu", "quadratic"], case_sensitive=False), help="[default: relu]")
@click.option(
    "--embedding",
    type=click.Choice(["shared", "separate"], case_sensitive=False),
    help="An MLP may embed its two operands separately.  [default: shared]",
)
@workers_option
@click.option(
    "--device",
    type=click.Choice(["cpu", "cuda", "cpu-batched"], case_sensitive=False),
    default="cpu",
    help="`cuda` trains a cell's seeds as one batch; `cpu-batched` runs that code, slowly.  [default: cpu]",
)
@_scheduler_option
@click.option("--train-only", is_flag=True, help="Leave measuring and reporting for later.")
@click.option("--dry-run", is_flag=True, help="Estimate time and disk, and write nothing.")
def run(
    groups: tuple[str, ...],
    out: Path,
    config: Path | None,
    preset: str | None,
    workers: int | None,
    device: str,
    scheduler: str | None,
    train_only: bool,
    dry_run: bool,
    **options: Any,
) -> None:
    """Train, measure and report. Run again, it does only what is missing.

    A GROUP is an id such as 64,74, a name, a presentation, permutations or a Cayley table. Options override
    the campaign file. With no group and no campaign, every cell already in DIR is continued.
    """
    from study.plan.config import continued_cells, requested_cells
    from study.store.folder import StudyFolder

    if config and preset:
        raise Refusal("give --config or --preset, not both")
    folder, config = StudyFolder(out), PRESETS[preset] if preset else config
    overrides = {name: value for name, value in options.items() if value is not None}
    folder.require_usable()
    requests = requested_cells(groups, config, overrides) if groups or config else continued_cells(folder, overrides)
    for cell, _ in requests:
        click.echo(
            f"{cell.name}: {cell.group}, order {cell.order}, {cell.seeds} seed{'s' * (cell.seeds > 1)}",
            err=True,
        )
    if dry_run:
        from study.plan.estimate import echo_estimate

        echo_estimate(folder, [cell for cell, _ in requests], workers)
        return
    if device == "cuda" and not scheduler:
        from model.training.loop import torch_device

        torch_device(device)
    with folder.locked():
        folder.add(requests)
        failures = _work(folder, [cell for cell, _ in requests], workers, scheduler, device, True, not train_only)
        if not train_only:
            _report(folder)
    _finish(failures)


def _work(
    folder: "StudyFolder",
    cells: list[Any],
    workers: int | None,
    scheduler: str | None,
    device: str,
    train: bool,
    measure: bool,
) -> int:
    from study.running.campaign import Campaign
    from study.running.cluster import worker_pool
    from study.running.display import progress_display

    with worker_pool(workers, scheduler) as pool, progress_display() as display:
        campaign = Campaign(folder, pool, display, device)
        campaign.run(cells, train, measure)
    return campaign.failures


def _report(folder: "StudyFolder") -> None:
    from study.report.page import write_report

    click.echo(f"Report: {write_report(folder)}")


def _finish(failures: int) -> None:
    if failures:
        click.echo(f"{failures} of the jobs failed. The same command tries them again.", err=True)
        sys.exit(1)


@click.command()
@_folder_argument
@json_option
def status(path: Path, as_json: bool) -> None:
    """Count each cell's seeds: done, running, censored and failed."""
    from study.store.folder import StudyFolder
    from study.store.status import cell_statuses, echo_statuses

    (echo_json if as_json else echo_statuses)(cell_statuses(StudyFolder(path)))


@click.command()
@_folder_argument
@workers_option
@_scheduler_option
def measure(path: Path, workers: int | None, scheduler: str | None) -> None:
    """Take the readings that are missing, from the checkpoints, and write the tables."""
    from study.analysis.tables import write_tables
    from study.store.folder import StudyFolder

    folder = StudyFolder(path)
    folder.cells()
    with folder.locked():
        failures = _work(folder, folder.cells(), workers, scheduler, "cpu", False, True)
        write_tables(folder)
    click.echo(f"Measurements: {path / 'measurements.csv'}")
    _finish(failures)


@click.command()
@_folder_argument
def report(path: Path) -> None:
    """Write report.html, its figures and its tables. It needs no weights."""
    from study.store.folder import StudyFolder

    folder = StudyFolder(path)
    folder.cells()
    with folder.locked():
        _report(folder)
