"""Every pair of catalogue groups that share a character table.

Groups are first put in lots by their class sizes, which equal tables force to agree. Within a lot, each thing that
two groups can share is an equivalence relation. So the lot is split into classes, by comparing each group with one
member of each class, and the pairs are read off at the end: order 256 has far more pairs than groups.

Each job's result is kept in the cache, so an interrupted search continues where it stopped.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from algebra.characters import CharacterTable, character_table
from algebra.comparison.invariants import Demands, Profile
from algebra.comparison.matching import find_match, mix
from algebra.comparison.pairs import verdict_from
from algebra.group import Group
from algebra.laws.axioms import check_axioms
from algebra.laws.characters import check_characters
from algebra.laws.subgroups import check_subgroups
from algebra.smallgroups.catalogue import GroupId, group_count, quick_table
from algebra.store.cache import entry_path, read_entry, write_entry
from algebra.subgroups import Subgroups, find_subgroups
from cli_shared.parallel import run_jobs

_VERSION = 2  # raised whenever lots, jobs or verdicts change
_SORTED_AT_ONCE = 512  # groups in one job that finds class sizes
_COMPARED_AT_ONCE = 24  # small lots are joined until a job has this many groups

Parts = list[list[Profile]]


class FoundPair(NamedTuple):
    """Two groups that share a character table. The other fields are as in a certificate."""

    a: GroupId
    b: GroupId
    verdict: str
    published_screen: bool
    strict: bool
    brauer_pair: bool


class _Labels(NamedTuple):
    """Two groups of one job stand in a relation exactly when their labels for it are equal."""

    number: int  # the group's own, in the catalogue
    table: int
    indicators: int
    screen: int
    strict: int
    brauer: int


def search(orders: Sequence[int], workers: int | None = None) -> list[FoundPair]:
    """All pairs of groups of these orders that share a character table, sorted by their ids.

    >>> search([8])
    [FoundPair(a=(8, 3), b=(8, 4), verdict='indicator-flip', published_screen=False, strict=False, brauer_pair=False)]
    """
    jobs: list[tuple[int, list[int]]] = []
    for order, lot in _lots(orders, workers):
        if not jobs or jobs[-1][0] != order or len(jobs[-1][1]) >= _COMPARED_AT_ONCE:
            jobs.append((order, []))
        jobs[-1][1].extend(lot)
    results = run_jobs(_compared, jobs, workers, "Character tables")
    return sorted(pair for (order, _), rows in zip(jobs, results, strict=True) for pair in _pairs(order, rows))


def _lots(orders: Sequence[int], workers: int | None) -> list[tuple[int, list[int]]]:
    """Each order and list of indices of two or more groups that have the same class sizes."""
    spans = [
        (order, range(1, count + 1)[first : first + _SORTED_AT_ONCE])
        for order in orders
        if (count := group_count(order)) > 1
        for first in range(0, count, _SORTED_AT_ONCE)
    ]
    lots: dict[tuple[int, int], list[int]] = defaultdict(list)
    for (order, indices), hashes in zip(spans, run_jobs(_size_hashes, spans, workers, "Class sizes"), strict=True):
        for index, size_hash in zip(indices, hashes.tolist(), strict=True):
            lots[order, size_hash].append(index)
    return [(order, lot) for (order, _), lot in lots.items() if len(lot) > 1]


def _pairs(order: int, rows: np.ndarray) -> Iterator[FoundPair]:
    for alike in _grouped((_Labels(*row) for row in rows.tolist()), lambda labels: labels.table):
        for (a, first), (b, second) in combinations([((order, labels.number), labels) for labels in alike], 2):
            indicators, screen = first.indicators == second.indicators, first.screen == second.screen
            verdict = verdict_from(isomorphic=False, table=True, indicators=indicators, screen=screen)
            yield FoundPair(a, b, verdict, screen, first.strict == second.strict, first.brauer == second.brauer)


def _remembered(name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
    path, key = entry_path(f"search-{_VERSION}", name), np.frombuffer(name.encode(), dtype=np.uint8)
    if (stored := read_entry(path)) and np.array_equal(stored.get("job", []), key):
        return stored["result"]
    result = compute()
    with suppress(OSError):
        write_entry(path, {"job": key, "result": result})
    return result


def _size_hashes(job: tuple[int, range]) -> np.ndarray:
    order, indices = job
    tables = (quick_table(order, index).astype(np.int16) for index in indices)
    centraliser_orders = (np.count_nonzero(table == table.T, axis=1) for table in tables)
    hashes = (mix(sizes).sum() for sizes in centraliser_orders)
    return _remembered(f"sizes-{order}-{indices[0]}", lambda: np.fromiter(hashes, dtype=np.uint64))


def _compared(job: tuple[int, list[int]]) -> np.ndarray:
    """[group, field of `_Labels`], for the groups that may share a table with another."""
    order, indices = job

    def compute() -> np.ndarray:
        # A lot may hold thousands of groups, so only their characters are kept, and not their Cayley tables.
        by_fingerprint = defaultdict(list)
        for index in indices:
            characters = _proved_characters(order, index)
            fingerprint = _profile(characters).structure(Demands()).fingerprint()
            by_fingerprint[fingerprint].append((index, characters.values, characters.entries))
        rows = []
        for alike in by_fingerprint.values():
            if len(alike) > 1:
                tables = {index: CharacterTable(Group(quick_table(order, index)), *kept) for index, *kept in alike}
                rows += _labelled({_profile(characters): index for index, characters in tables.items()})
        return np.array(rows, dtype=np.int32).reshape(-1, len(_Labels._fields))

    return _remembered(f"labels-{order}-{indices[0]}", compute)


def _proved_characters(order: int, index: int) -> CharacterTable:
    group = Group(quick_table(order, index))
    check_axioms(group)
    characters = character_table(group)
    check_characters(characters)
    return characters


def _checked_subgroups(group: Group) -> Subgroups:
    subgroups = find_subgroups(group)
    check_subgroups(subgroups)
    return subgroups


def _profile(characters: CharacterTable) -> Profile:
    return Profile(characters, partial(_checked_subgroups, characters.group))


def _labelled(index_of: dict[Profile, int]) -> list[_Labels]:
    """Each class is labelled with the index of its first member."""
    primes = next(iter(index_of)).group.primes
    table = _split_by_bijection([list(index_of)], Demands())
    same_types = _split_by_value(table, lambda profile: frozenset(profile.degrees_and_indicators.items()))
    indicators = _split_by_bijection(same_types, Demands(indicators=True))
    # A template fixes its subgroup's index, so the indices need no comparison of their own.
    same_templates = _split_by_value(same_types, lambda profile: frozenset(profile.templates))
    screen = _split_by_value(same_templates, lambda profile: profile.least_degree)
    strict = _split_by_bijection(indicators, Demands(indicators=True, cosets="multiset"))
    brauer = _split_by_bijection(table, Demands(primes=primes))
    labels = [
        {profile: index_of[part[0]] for part in relation for profile in part}
        for relation in (table, indicators, screen, strict, brauer)
    ]
    return [_Labels(index, *(label[profile] for label in labels)) for profile, index in index_of.items()]


def _grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _split_by_value(parts: Parts, value: Callable[[Profile], Hashable]) -> Parts:
    """The value is not computed for a group that is already alone."""
    return [smaller for part in parts for smaller in (_grouped(part, value) if len(part) > 1 else [part])]


def _split_by_bijection(parts: Parts, demands: Demands) -> Parts:
    """Into the classes of groups between which some table bijection meets the demands."""
    found: Parts = []
    for part in _split_by_value(parts, lambda profile: np.sort(profile.structure(demands).colours).tobytes()):
        classes = [part[:1]]
        for profile in part[1:]:
            ours = profile.structure(demands)
            for members in classes:
                if find_match(ours, members[0].structure(demands)) is not None:
                    members.append(profile)
                    break
            else:
                classes.append([profile])
        found += classes
    return found
