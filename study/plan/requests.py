"""From groups and values, any of which may be a list to sweep, to the cells that they ask for."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from algebra import load_group
from algebra.notation import is_id
from algebra.verified import InputError, VerifiedGroup
from instruments import MAX_ORDER
from model.settings import Settings, applies, declared_settings, require_whole_number
from study.plan.campaign_file import GROUP_KEYS, CampaignFile, Entry, read_campaign_file
from study.plan.cells import Cell

DEFAULT_SEEDS, MOST_SEEDS, MOST_CELLS = 3, 10_000, 2_000


class Request(NamedTuple):
    cell: Cell
    group: VerifiedGroup
    seeds_given: bool  # the user named the number of seeds, so it replaces any that was asked for before


class Plan(NamedTuple):
    requests: list[Request]
    replication: bool | None = None  # None leaves it as the folder has it
    left_out: Sequence[str] = ()  # for each cell that was asked for and cannot be trained, the reason


def make_plan(groups: Any, config: Path | None, values: Mapping[str, Any]) -> Plan:
    """The file's cells and then the given groups. `values` beat a cell's own, which beat the file's top."""
    file = read_campaign_file(config) if config else CampaignFile({}, [], None)
    entries = [*file.entries, Entry({"groups": groups})] if groups else file.entries
    if not entries:
        raise InputError(f"{config} names no group: add groups = [...], or a [[cell]] with some")

    entries = [entry._replace(values=file.shared | entry.values | dict(values)) for entry in entries]
    default = declared_settings()["architecture"].default
    architectures = [x for entry in entries for x in _sweep("architecture", entry.values.get("architecture", default))]
    requests: dict[tuple[str, Settings], Request] = {}
    for entry in entries:
        try:
            found = list(_requests(entry.values, entry.beside, architectures))
        except InputError as error:
            raise InputError(f"{entry.place}: {error}" if entry.place else str(error)) from error
        for request in found:
            key = request.cell.group_hash, request.cell.settings
            if key not in requests or requests[key].cell.seeds < request.cell.seeds:
                requests[key] = request
    if file.replication is None and any(settings.protocol == "published" for _, settings in requests):
        return Plan(list(requests.values()), replication=True)
    return Plan(list(requests.values()), file.replication)


def continued_requests(stored: dict[Cell, VerifiedGroup], values: Mapping[str, Any]) -> list[Request]:
    """The cells that a folder holds, with another number of seeds or another ceiling if that is asked for."""
    if changed := sorted(values.keys() - {"seeds", "epochs"}):
        raise InputError(f"another {changed[0]} makes new cells, so name their groups too")
    requests = {}
    for cell, group in stored.items():
        seeds = _seed_count(values.get("seeds", cell.seeds))
        for ceiling in _sweep("epochs", values.get("epochs", cell.settings.epochs)):
            settings = cell.settings.replace(epochs=ceiling)
            wanted = replace(cell, seeds=seeds, settings=settings, earlier_ceilings=())
            requests[cell.group_hash, settings] = Request(wanted, group, "seeds" in values)
    return list(requests.values())


def _seed_count(seeds: Any) -> int:
    return require_whole_number("seeds", seeds, 1, MOST_SEEDS)


def _requests(values: dict[str, Any], beside: Path | None, architectures: list[Any]) -> Iterator[Request]:
    seeds = _seed_count(values.get("seeds", DEFAULT_SEEDS))
    named = _named_groups(values)
    relabellings = _sweep("relabel", values.get("relabel", 0))
    sweeps = {name: _sweep(name, values[name]) for name in declared_settings() if name in values}
    count = len(named) * len(relabellings) * math.prod(map(len, sweeps.values()))
    if count > MOST_CELLS:
        raise InputError(f"this sweep has {count:,} cells, and the limit is {MOST_CELLS:,}")

    all_settings = _swept_settings(sweeps, architectures)
    for given, relabelling in product(named, relabellings):
        group = _relabelled(_load(given, beside), relabelling)
        typed = given if isinstance(given, str) and not os.path.isfile(Path(beside or "") / given) else ""
        for settings in all_settings:
            cell = Cell.of(group, settings, seeds, typed, int(relabelling))
            yield Request(cell, group, "seeds" in values)


def _sweep(name: str, value: Any) -> list[Any]:
    if not isinstance(value, list | tuple | range | np.ndarray):
        return [value]
    if not 1 <= len(value) <= MOST_CELLS:
        raise InputError(f"a sweep of {name} needs from 1 to {MOST_CELLS:,} values, not {len(value):,}")
    return list(value)


def _swept_settings(sweeps: dict[str, list[Any]], architectures: list[Any]) -> list[Settings]:
    """Every combination. Where a campaign has several architectures, each takes those of the settings that it has."""
    # A setting that none of them has is kept, so that it is refused.
    unused = {name for name in sweeps if not any(applies(name, architecture) for architecture in architectures)}
    found = []
    for combination in product(*sweeps.values()):
        values = dict(zip(sweeps, combination, strict=True))
        own = values.get("architecture", declared_settings()["architecture"].default)
        found.append(Settings(**{name: x for name, x in values.items() if applies(name, own) or name in unused}))
    return list(dict.fromkeys(found))


def _named_groups(values: dict[str, Any]) -> list[str | VerifiedGroup]:
    items: list[Any] = []
    for given in (values[key] for key in GROUP_KEYS if key in values):
        items += given if isinstance(given, list | tuple) and not is_id(given) else [given]
    if not items:
        raise InputError('no group is named: add groups = ["64,74", "64,80"], say')
    return [_group_text(item) for item in items]


def _group_text(item: Any) -> str | VerifiedGroup:
    if isinstance(item, str | VerifiedGroup):
        return item
    if isinstance(item, os.PathLike):
        return os.fspath(item)
    if is_id(item):
        return "{},{}".format(*item)
    raise InputError(f'a group is text such as "S5", or an id such as [64, 74], not {item!r}')


def _load(given: str | VerifiedGroup, beside: Path | None) -> VerifiedGroup:
    if beside and isinstance(given, str) and os.path.isfile(beside / given):
        given = str(beside / given)
    group = load_group(given)
    if group.order > MAX_ORDER:
        raise InputError(f"a study takes groups of order up to {MAX_ORDER}, not {group.order}")
    return group


def _relabelled(group: VerifiedGroup, seed: Any) -> VerifiedGroup:
    if require_whole_number("relabel", seed, 0, 2**31) == 0:
        return group
    return group.relabelled(np.random.default_rng(seed).permutation(group.order))
