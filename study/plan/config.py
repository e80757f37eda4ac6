"""From a TOML file, a preset and command-line options to the cells that they ask for."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from algebra import load_group
from algebra.verified import InputError, VerifiedGroup
from instruments import MAX_ORDER
from model.settings import Settings, declared_settings, require_known_keys, require_whole_number
from model.training.split import seed_split
from study.plan.cells import Cell
from study.store.folder import StudyFolder

DEFAULT_SEEDS, MOST_SEEDS = 3, 10_000
MOST_CONFIG_BYTES = 2**20

SETTING_NAMES = tuple(declared_settings())
_SHARED_KEYS = (*SETTING_NAMES, "seeds", "relabel")
_GROUP_KEYS = ("group", "groups")

Request = tuple[Cell, VerifiedGroup]


def requested_cells(groups: Sequence[str], config: Path | None, overrides: Mapping[str, Any]) -> list[Request]:
    """The file's cells and then the given groups. An override beats a cell, which beats the file's top."""
    top, entries = ({}, []) if config is None else _read(config)
    if groups:
        entries.append((None, {"groups": list(groups)}))
    if not entries:
        raise InputError(f"{config} names no group: add groups = [...], or a [[cell]] with some")
    requests: dict[str, Request] = {}
    for place, entry in entries:
        try:
            for cell, group in _cells(top | entry | dict(overrides), config.parent if config and place else None):
                if cell.name not in requests or requests[cell.name][0].seeds < cell.seeds:
                    requests[cell.name] = cell, group
        except InputError as error:
            raise InputError(f"{place}: {error}" if place else str(error)) from error
    return list(requests.values())


def continued_cells(folder: StudyFolder, overrides: Mapping[str, Any]) -> list[Request]:
    """The cells that a folder holds, with more seeds if that is asked for."""
    if not folder.exists:
        raise InputError("name some groups, or give --config or --preset")
    if changed := sorted(overrides.keys() - {"seeds"}):
        raise InputError(f"--{changed[0]} makes new cells, so name their groups too")
    requests = [(with_seeds(cell, overrides.get("seeds", cell.seeds)), folder.group(cell)) for cell in folder.cells()]
    for request in requests:
        check_splits(*request)
    return requests


def with_seeds(cell: Cell, seeds: int) -> Cell:
    return replace(cell, seeds=require_whole_number("seeds", seeds, 1, MOST_SEEDS))


def check_splits(cell: Cell, group: VerifiedGroup) -> None:
    """Refuse a cell in which some seed would have nothing to train on or to test on."""
    # With a hundred clean test pairs to be expected, even in an abelian group, luck cannot empty a seed's set.
    few = ((1 - cell.settings.train_fraction) * cell.order) ** 2 < 100
    for seed in range(cell.seeds if few else 1):
        seed_split(group, cell.settings, seed)


def _read(path: Path) -> tuple[dict[str, Any], list[tuple[str | None, dict[str, Any]]]]:
    """The settings at the top of the file, and each cell's own with its place for messages."""
    if path.stat().st_size > MOST_CONFIG_BYTES:
        raise InputError(f"{path} is over {MOST_CONFIG_BYTES:,} bytes, too large for a campaign file")
    try:
        top = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, which TOML must be: save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error
    cells = top.get("cell", [])
    cells = [cells] if isinstance(cells, dict) else cells
    if not isinstance(cells, list) or not all(isinstance(cell, dict) for cell in cells):
        raise InputError(f"{path}: write each cell as a table under its own [[cell]] line")
    entries: list[tuple[str | None, dict[str, Any]]]
    entries = [(f"{path}, cell {number}", cell) for number, cell in enumerate(cells, start=1)]
    for place, table, more in [(str(path), top, ["cell"]), *((*entry, []) for entry in entries)]:
        require_known_keys(table, [*_SHARED_KEYS, *_GROUP_KEYS, *more], str(place))
    if top_groups := {key: top[key] for key in _GROUP_KEYS if key in top}:
        entries.insert(0, (str(path), top_groups))
    return {key: top[key] for key in _SHARED_KEYS if key in top}, entries


def _cells(entry: dict[str, Any], beside: Path | None) -> list[Request]:
    settings = Settings(**{key: entry[key] for key in SETTING_NAMES if key in entry})
    relabel = require_whole_number("relabel", entry.get("relabel", 0), 0, 2**31)
    requests = []
    for text in _group_texts(entry):
        # A table file that a campaign file names is found beside that file, wherever the command is run.
        group = load_group(str(beside / text) if beside and os.path.isfile(beside / text) else text)
        if group.order > MAX_ORDER:
            raise InputError(f"a study takes groups of order up to {MAX_ORDER}, not {group.order}")
        if relabel:
            group = group.relabelled(np.random.default_rng(relabel).permutation(group.order))
        cell = with_seeds(Cell.of(group, settings, 1), entry.get("seeds", DEFAULT_SEEDS))
        check_splits(cell, group)
        requests.append((cell, group))
    return requests


def _group_texts(entry: dict[str, Any]) -> list[str]:
    given = [entry[key] for key in _GROUP_KEYS if key in entry]
    items = [item for x in given for item in (x if isinstance(x, list) and not _is_id(x) else [x])]
    if not items:
        raise InputError('no group is named: add groups = ["64,74", "64,80"], say')
    for item in items:
        if not isinstance(item, str) and not _is_id(item):
            raise InputError(f'a group is text such as "S5", or an id such as [64, 74], not {item!r}')
    return [item if isinstance(item, str) else "{},{}".format(*item) for item in items]


def _is_id(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and all(type(part) is int for part in value)
