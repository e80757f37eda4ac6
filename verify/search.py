"""Every pair of catalogue groups that share a character table.

Groups are first sorted by a fingerprint of the table, and then compared exactly within each lot. Each job's
result is kept in the cache, so an interrupted search continues where it stopped.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from algebra.characters import character_table
from algebra.comparison.invariants import Profile
from algebra.comparison.pairs import VERDICTS, Comparison
from algebra.group import Group
from algebra.laws.axioms import check_axioms
from algebra.laws.characters import check_characters
from algebra.laws.subgroups import check_subgroups
from algebra.smallgroups.catalogue import GroupId, group_count, quick_table
from algebra.store.cache import entry_path, read_entry, write_entry
from algebra.subgroups import Subgroups, find_subgroups
from cli_shared.parallel import run_jobs

_VERSION = 1  # raised whenever fingerprints, jobs or verdicts change
_SORTED_AT_ONCE, _COMPARED_AT_ONCE = 64, 24  # groups in one job


class FoundPair(NamedTuple):
    a: GroupId
    b: GroupId
    verdict: str
    published_screen: bool
    strict: bool
    brauer_pair: bool


def search(orders: Sequence[int], workers: int | None = None) -> list[FoundPair]:
    counts = {order: count for order in orders if (count := group_count(order)) > 1}
    spans = [
        (order, range(first, min(first + _SORTED_AT_ONCE, count + 1)))
        for order, count in counts.items()
        for first in range(1, count + 1, _SORTED_AT_ONCE)
    ]
    lots: dict[tuple[int, int], list[int]] = defaultdict(list)
    for (order, indices), found in zip(spans, run_jobs(_fingerprints, spans, workers, "Character tables"), strict=True):
        for index, fingerprint in zip(indices, found.tolist(), strict=True):
            lots[order, fingerprint].append(index)

    jobs: list[tuple[int, list[list[int]]]] = []
    for (order, _), lot in lots.items():
        if len(lot) > 1:
            if not jobs or jobs[-1][0] != order or sum(map(len, jobs[-1][1])) >= _COMPARED_AT_ONCE:
                jobs.append((order, []))
            jobs[-1][1].append(lot)
    return sorted(
        FoundPair((order, first), (order, second), VERDICTS[verdict], *map(bool, flags))
        for (order, _), rows in zip(jobs, run_jobs(_compared, jobs, workers, "Pairs"), strict=True)
        for first, second, verdict, *flags in rows.tolist()
    )


def _remembered(name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    path, key = entry_path(f"search-{_VERSION}", name), np.frombuffer(name.encode(), dtype=np.uint8)
    if (stored := read_entry(path)) and np.array_equal(stored.get("job", []), key):
        return stored["result"]
    result = compute()
    with suppress(OSError):
        write_entry(path, {"job": key, "result": result})
    return result


def _checked_subgroups(group: Group) -> Subgroups:
    subgroups = find_subgroups(group)
    check_subgroups(subgroups)
    return subgroups


def _profile(order: int, index: int) -> Profile:
    group = Group(quick_table(order, index))
    check_axioms(group)
    characters = character_table(group)
    check_characters(characters)
    return Profile(characters, partial(_checked_subgroups, group))


def _fingerprints(job: tuple[int, range]) -> np.ndarray:
    order, indices = job
    prints = (_profile(order, index).structure(False, None, ()).fingerprint() for index in indices)
    return _remembered(f"tables-{order}-{indices[0]}", lambda: np.fromiter(prints, dtype=np.uint64))


def _compared(job: tuple[int, list[list[int]]]) -> np.ndarray:
    order, lots = job

    def compute() -> np.ndarray:
        rows = []
        for lot in lots:
            profiles = {index: _profile(order, index) for index in lot}
            for first, second in combinations(lot, 2):
                if (found := Comparison(profiles[first], profiles[second])).table:
                    flags = found.published_screen, bool(found.strict), bool(found.brauer)
                    rows.append([first, second, VERDICTS.index(found.verdict), *flags])
        return np.array(rows, dtype=np.int32).reshape(-1, 6)

    return _remembered(f"pairs-{order}-{lots[0][0]}", compute)
