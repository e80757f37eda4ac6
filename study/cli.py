"""The commands of `python -m study`. Each imports what it needs when it runs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from verify.commands import HELP, CleanErrors, Refusal, echo_json, json_option, workers_option

if TYPE_CHECKING:
    from study.folder import StudyFolder

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_folder_argument = click.argument("path", metavar="DIR", type=_FOLDER)
_scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Use the workers of this dask scheduler.")


@click.group(cls=CleanErrors, context_settings=HELP)
def main() -> None:
    """Train networks to multiply in a group, and read what they learnt."""


@main.command()
@click.argument("groups", metavar="[GROUP]...", nargs=-1)
@click.option("--out", required=True, metavar="DIR", type=_FOLDER, help="The study's folder, new or existing.")
@click.option("--config", metavar="FILE.toml", type=_FILE, help="A campaign file of cells and settings.")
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
    from study.config import continued_cells, requested_cells
    from study.folder import StudyFolder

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
        from study.estimate import echo_estimate

        echo_estimate(folder, [cell for cell, _ in requests], workers)
        return
    if device == "cuda" and not scheduler:
        from model.training import torch_device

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
    from study.campaign import Campaign
    from study.cluster import worker_pool
    from study.display import progress_display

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


@main.command()
@_folder_argument
@json_option
def status(path: Path, as_json: bool) -> None:
    """Count each cell's seeds: done, running, censored and failed."""
    from study.folder import StudyFolder
    from study.status import cell_statuses, echo_statuses

    (echo_json if as_json else echo_statuses)(cell_statuses(StudyFolder(path)))


@main.command()
@_folder_argument
@workers_option
@_scheduler_option
def measure(path: Path, workers: int | None, scheduler: str | None) -> None:
    """Take the readings that are missing, from the checkpoints, and write the tables."""
    from study.folder import StudyFolder
    from study.tables import write_tables

    folder = StudyFolder(path)
    folder.cells()
    with folder.locked():
        failures = _work(folder, folder.cells(), workers, scheduler, "cpu", False, True)
        write_tables(folder)
    click.echo(f"Measurements: {path / 'measurements.csv'}")
    _finish(failures)


@main.command()
@_folder_argument
def report(path: Path) -> None:
    """Write report.html, its figures and its tables. It needs no weights."""
    from study.folder import StudyFolder

    folder = StudyFolder(path)
    folder.cells()
    with folder.locked():
        _report(folder)


@main.command()
@click.argument("weights", type=_FILE)
@click.option(
    "--group",
    required=True,
    metavar="GROUP",
    help="Best given as the Cayley table that the model was trained on.",
)
@click.option(
    "--train-pairs",
    type=_FILE,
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
@click.option("--out", metavar="DIR", type=_FOLDER, help="Write a report and tables here.")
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
    from study.folder import require_inspection_folder
    from study.inspection import echo_summary, inspect_file

    if out:
        require_inspection_folder(out)
    inspection = inspect_file(weights, group, train_pairs, split_seed, activation, unfinished)
    (echo_json if as_json else echo_summary)(inspection)
    if out:
        from study.report.inspection import write_inspection

        click.echo(f"Report: {write_inspection(inspection, out)}", err=as_json)
