"""Where requests go in a study that may already hold some of their work."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count

from study.plan.cells import Cell
from study.plan.requests import Request
from study.store.folder import StudyFolder


def place(folder: StudyFolder, requests: Sequence[Request]) -> tuple[list[Request], list[Cell]]:
    """The requests under the names that their cells have in this folder, and all the cells that it will then hold.

    Nothing is written. A request that differs from a stored cell in its ceiling alone moves that cell's ceiling,
    unless that would cut off work that is done, or the same call asks for both ceilings.
    """
    stored = folder.cells() if folder.exists else []
    cells = {cell.name: cell for cell in stored}
    asked = {(request.cell.group_hash, request.cell.settings) for request in requests}
    unclaimed = {name for name, cell in cells.items() if (cell.group_hash, cell.settings) not in asked}
    by_experiment: dict[object, list[Cell]] = {}
    for cell in cells.values():
        by_experiment.setdefault(cell.experiment, []).append(cell)

    placed = {}
    # The highest ceiling chooses first, so that it is the one that continues the stored seeds.
    for request in sorted(requests, key=lambda request: -request.cell.settings.epochs):
        wanted = request.cell
        alike = by_experiment.get(wanted.experiment, [])
        same = next((x for x in alike if x.settings == wanted.settings), None)
        home = same or _with_ceiling(folder, [x for x in alike if x.name in unclaimed], wanted.settings.epochs)
        if home is None:
            cell = replace(wanted, name=_free_name(wanted, cells, folder))
        else:
            cell = replace(home, seeds=_seed_count(folder, home, request), title=home.title or wanted.title)
        unclaimed.discard(cell.name)
        cells[cell.name] = cell
        placed[wanted] = request._replace(cell=replace(cell, seeds=wanted.seeds))

    in_order = [placed[request.cell] for request in requests]
    names = dict.fromkeys([cell.name for cell in stored] + [request.cell.name for request in in_order])
    return in_order, [cells[name] for name in names]


def _with_ceiling(folder: StudyFolder, cells: list[Cell], ceiling: int) -> Cell | None:
    """One of the cells, with its ceiling moved, if one can serve."""
    for cell in sorted(cells, key=lambda cell: -cell.settings.epochs):
        if ceiling in cell.earlier_ceilings:
            return cell  # an earlier command, run again: its work was done on the way
        if ceiling > cell.settings.epochs:
            earlier = (*cell.earlier_ceilings, cell.settings.epochs)
            return replace(cell, settings=cell.settings.replace(epochs=ceiling), earlier_ceilings=earlier)
        furthest = max(manifest.progress.epoch for manifest in folder.manifests(cell).values())
        if furthest + cell.settings.rule.closing_epochs < ceiling:
            return replace(cell, settings=cell.settings.replace(epochs=ceiling))
    return None


def _seed_count(folder: StudyFolder, stored: Cell, request: Request) -> int:
    """A smaller number takes back the seeds that have not finished. It never hides one that has."""
    if request.cell.seeds >= stored.seeds or not request.seeds_given:
        return max(stored.seeds, request.cell.seeds)
    finished = [seed.seed + 1 for seed, manifest in folder.manifests(stored).items() if manifest.finished]
    return max([request.cell.seeds, *finished])


def _free_name(cell: Cell, taken: dict[str, Cell], folder: StudyFolder) -> str:
    names = chain([cell.name], (f"{cell.name}_{number}" for number in count(2)))
    if any(cell.experiment == other.experiment for other in taken.values()):
        names = chain([f"{cell.name}_e{cell.settings.epochs}"], names)
    return next(name for name in names if name not in taken and not (folder.path / "cells" / name).exists())
