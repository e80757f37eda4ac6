"""Which cells are compared: two groups under the same settings, or one group at two values of a setting."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise
from typing import Any, NamedTuple

from algebra.comparison.isomorphism import find_isomorphism
from algebra.verified import VerifiedGroup, WorkLimit
from study.plan.cells import Cell, differing_settings
from study.store.folder import StudyFolder
from verify.certificate import certify, compare

# Another ceiling or schedule of snapshots gives the very same seeds again, and another protocol pairs no splits.
_NEVER_COMPARED = ("epochs", "snapshots", "protocol")


class Pair(NamedTuple):
    first: Cell
    second: Cell
    certificate: dict[str, Any] | None = None  # of two groups, unless a work limit left the verdict open
    setting: str = ""  # in which two cells of one group differ

    @property
    def verdict(self) -> str:
        if self.setting:
            return "same group"
        return self.certificate["verdict"] if self.certificate else "undecided"

    @property
    def strict(self) -> bool:
        return bool(self.certificate and self.certificate["strict"])


def isomorphism_kinds(folder: StudyFolder, cells: Sequence[Cell]) -> dict[str, str]:
    """For each group's hash, the hash of the study's first group that is isomorphic to it."""
    firsts: list[VerifiedGroup] = []
    kinds = {}
    for group in {cell.group_hash: folder.group(cell) for cell in cells}.values():
        first = next((other for other in firsts if _isomorphic(group, other)), group)
        if first is group:
            firsts.append(group)
        kinds[group.hash] = first.hash
    return kinds


def _isomorphic(one: VerifiedGroup, other: VerifiedGroup) -> bool:
    if one.order != other.order:
        return False
    if one.id and other.id:
        return one.id == other.id
    try:
        return find_isomorphism(one, other) is not None
    except WorkLimit:
        return False  # their certificate then says that the question is open


def find_pairs(folder: StudyFolder, cells: Sequence[Cell], kinds: dict[str, str]) -> list[Pair]:
    certificates: dict[tuple[str, str], dict[str, Any] | None] = {}  # a sweep meets the same two groups many times
    pairs = []
    for first, second in _pairs_of_groups(folder, cells, kinds):
        key = first.group_hash, second.group_hash
        if key not in certificates:
            try:
                certificates[key] = certify(folder.group(first), folder.group(second))
            except WorkLimit:
                certificates[key] = None
        pairs.append(Pair(first, second, certificates[key]))
    return pairs + list(_pairs_of_settings(cells))


def _pairs_of_groups(folder: StudyFolder, cells: Sequence[Cell], kinds: dict[str, str]) -> list[tuple[Cell, Cell]]:
    """Among cells with equal settings: groups that share a table, the only two of an order, or a group and its copy."""
    originals: dict[object, Cell] = {}
    peers: dict[object, list[Cell]] = defaultdict(list)
    copies = []
    for cell in cells:
        original = originals.setdefault((kinds[cell.group_hash], cell.settings), cell)
        if original is cell:
            peers[cell.order, cell.settings].append(cell)
        else:
            copies.append((original, cell))
    distinct = [
        (first, second)
        for alike in peers.values()
        for first, second in combinations(alike, 2)
        if len(alike) == 2 or compare(folder.group(first), folder.group(second)).table
    ]
    return distinct + copies


def _pairs_of_settings(cells: Sequence[Cell]) -> Iterator[Pair]:
    """Cells of one group that differ in one setting, and are next to each other in its values. The higher is first."""
    for name in differing_settings([cell.settings for cell in cells]):
        if name in _NEVER_COMPARED:
            continue
        lines: dict[object, list[Cell]] = defaultdict(list)
        for cell in cells:
            others = {key: value for key, value in cell.settings.changed().items() if key != name}
            lines[cell.group_hash, *others.items()].append(cell)
        for line in lines.values():
            for lower, higher in pairwise(sorted(line, key=lambda cell: getattr(cell.settings, name))):
                yield Pair(higher, lower, setting=name)
