"""Generators in cycle notation. Permutations act left to right."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from algebra.arrays import Integers
from algebra.errors import MAX_ORDER, InputError, excerpt
from algebra.group import regular_table

MAX_POINTS, MAX_GENERATORS = 4096, 64

_WRAPPER = re.compile(r"(?:\w+\s*:?=\s*)?(?:(?:Permutation)?Group|sub)\s*[(<](?:[\w() ]+\|)?(.*)[)>]", re.S | re.I)
_CYCLE = re.compile(r"\(([\d\s,]*)\)")


def parse_permutations(text: str) -> list[list[int]] | None:
    """Each generator's images, on the points renumbered from 0. None if the text is not cycles."""
    if wrapped := _WRAPPER.fullmatch(text):
        text = wrapped[1]
    if not _CYCLE.search(text) or not re.fullmatch(r"""[\s\d,;()\[\]<>*'"]*""", text):
        return None
    if re.search(r"[\d()]", _CYCLE.sub("", text)):
        raise InputError(f"cannot read {excerpt(text)} as cycles: check the brackets, as in (1,2,3)(4,5), (1,2)")
    # Without any separator, (123) is a cycle of three points.
    point = r"\d+" if any(re.search(r"\d[\s,]+\d", cycle) for cycle in _CYCLE.findall(text)) else r"\d"
    # Sage writes one generator as a list of cycles: [[(1,2),(3,4)], [(1,3)]].
    between = r"\]\s*,\s*\[" if re.match(r"\s*\[\s*\[", text) else r"""(?<=\))[ \t'"]*[,;\r\n]"""
    written = [part for part in re.split(between, text) if _CYCLE.search(part)]
    generators = [[_points(cycle, point) for cycle in _CYCLE.findall(part)] for part in written]
    points = {x: None for cycles in generators for cycle in cycles for x in cycle}
    if len(points) > MAX_POINTS or len(generators) > MAX_GENERATORS:
        raise InputError(f"too many permutations or points: the limits are {MAX_GENERATORS} and {MAX_POINTS:,}")
    number = {x: place for place, x in enumerate(points)}
    return [_composed(part, cycles, number) for part, cycles in zip(written, generators, strict=True)]


def _points(cycle: str, pattern: str) -> list[str]:
    points = [point.lstrip("0") or "0" for point in re.findall(pattern, cycle)]
    seen = set()
    for point in points:
        if point in seen:
            raise InputError(f"point {point} repeats within the cycle {excerpt(f'({cycle})')}")
        seen.add(point)
    return points


def _composed(written: str, cycles: list[list[str]], number: dict[str, int]) -> list[int]:
    moved = [point for cycle in cycles for point in cycle]
    if len(set(moved)) < len(moved) and re.search(r"\)\s+\(", written):
        raise InputError(
            f"{excerpt(written.strip())} may be one permutation or several: "
            "put commas between generators, and no space within a product"
        )
    images = list(range(len(number)))
    for cycle in reversed(cycles):
        later = [images[number[point]] for point in cycle]
        for point, image in zip(cycle, later[1:] + later[:1], strict=True):
            images[number[point]] = image
    return images


def permutation_table(generators: Sequence[ArrayLike]) -> Integers:
    moves = [np.array(generator, dtype=np.int16) for generator in generators]
    found = [np.arange(len(moves[0]) if moves else 0, dtype=np.int16)]
    number = {found[0].tobytes(): 0}
    actions: list[list[int]] = [[] for _ in moves]
    for element in found:
        for move, action in zip(moves, actions, strict=True):
            product = move[element]
            action.append(number.setdefault(product.tobytes(), len(found)))
            if action[-1] == len(found):
                found.append(product)
        if len(found) > MAX_ORDER:
            raise InputError(f"the permutations generate a group that is too large: the limit is order {MAX_ORDER}")
    return regular_table(actions, len(found))[0]
