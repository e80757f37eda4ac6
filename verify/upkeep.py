"""Filling, listing and checking the cache."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from algebra import load_group
from algebra.errors import BrokenLaw, InputError
from algebra.group import Group
from algebra.laws.subgroups import check_subgroups
from algebra.store import entries
from algebra.store.cache import cache_folder, entry_path, read_entry
from cli_shared.parallel import run_jobs

_GROUPS_AT_ONCE = 8
_ABANDONED_AFTER = 3600  # seconds, for a temporary file


class Built(NamedTuple):
    label: str
    order: int


def _build(subgroups: bool, texts: Sequence[str]) -> list[Built]:
    built = []
    for text in texts:
        group = load_group(text)
        if subgroups:
            _ = group.subgroups
        if error := group.cache_error:
            raise InputError(f"cannot write to the cache in {cache_folder()}: {error.strerror or error}")
        built.append(Built(group.label, group.order))
    return built


def build(texts: Sequence[str], subgroups: bool, workers: int | None) -> list[Built]:
    import h5py  # noqa: F401 (once, before the workers fork)

    size = _GROUPS_AT_ONCE if len(texts) > 2 * _GROUPS_AT_ONCE else 1
    jobs = [texts[first : first + size] for first in range(0, len(texts), size)]
    return [built for part in run_jobs(partial(_build, subgroups), jobs, workers, "Groups") for built in part]


def _paths(kind: str) -> list[Path]:
    return sorted((cache_folder() / kind).glob("*.h5"))


def listing() -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for path in _paths("groups"):
        stored = read_entry(path) or {}
        rows.append(
            {
                "id": stored["id"][:2].tolist() if "id" in stored else None,
                "order": len(stored["table"]) if "table" in stored else None,
                "hash": path.stem,
                "bytes": path.stat().st_size,
                "subgroups": entry_path("subgroups", path.stem).is_file(),
            }
        )
    return sorted(rows, key=lambda row: (row["order"] or 0, row["id"] or []))


def _fault(path: Path) -> str | None:
    """Why an entry cannot be trusted. Such an entry is removed, to be built again when it is next needed."""
    try:
        if not (stored := read_entry(path)):
            raise BrokenLaw("it is truncated or altered")
        if (group := Group(stored["table"])).hash != path.stem:
            raise BrokenLaw("it holds another group")
        if path.parent.name == "subgroups":
            check_subgroups(entries.subgroups_from_arrays(group, stored))
        elif not np.array_equal(stored["class_of"], group.class_of):
            raise BrokenLaw("its conjugacy classes are wrong")
        else:
            entries.check_theory(entries.theory_from_arrays(group, stored))
    except (BrokenLaw, KeyError, IndexError) as error:
        try:
            path.unlink(missing_ok=True)
        except OSError:
            return f"{path}: {error}; it could not be removed"
        return f"{path}: {error}; removed"
    return None


def check(workers: int | None) -> tuple[int, list[str]]:
    """How many entries were held to every law again, and the faults found."""
    for path in cache_folder().glob("*/.*.partial"):
        if time.time() - path.stat().st_mtime > _ABANDONED_AFTER:
            path.unlink()
    paths = _paths("groups") + _paths("subgroups")
    return len(paths), list(filter(None, run_jobs(_fault, paths, workers, "Entries")))
