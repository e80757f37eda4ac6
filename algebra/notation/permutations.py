"""Generators in cycle notation, or as lists of images. Permutations act left to right."""

import re
from itertools import pairwise
from typing import Any

from lark import Token, Tree

from algebra.constructions.concrete import Concrete
from algebra.constructions.permutations import permutation_group
from algebra.errors import InputError, excerpt, require
from algebra.notation.parsing import parse, place

MAX_POINTS, MAX_GENERATORS = 4096, 64

Cycles = list[list[int]]  # one generator, as a product of cycles

_ADVICE = "Write cycles with commas between the generators, as in (1,2,3)(4,5), (1,2)"


def _numbers(token: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", token)))


def _are_disjoint(cycles: Cycles) -> bool:
    return len({point for cycle in cycles for point in cycle}) == sum(map(len, cycles))


class _Reader:
    def __init__(self, text: str, tree: Tree) -> None:
        self._text = text
        cycles = [_numbers(token) for token in tree.scan_values(bool) if token.type == "CYCLE"]
        spaced_points = [point for cycle in cycles if len(cycle) > 1 for point in cycle]
        # Programs print a fixed point as (12). People write (12) for (1 2), if no point has two digits.
        self._is_program = bool(spaced_points) and text.startswith("Permutation")
        self._has_long_points = max(spaced_points, default=0) > 9

    def generators(self, node: Tree, stands_alone: bool) -> list[Cycles]:
        """Usually one. A product that `stands_alone`, with no comma or bracket beside it, may be one to a line."""
        tokens: list[Any] = node.children
        if node.data == "images":
            return [_cycles_of_images(tokens[0])]
        cycles = [self._cycle(token, may_be_compact=node.data == "product") for token in tokens]
        if node.data == "disjoint":
            is_sound = all(cycles) and _are_disjoint(cycles)
            require(is_sound, f"the list {place(self._text, tokens[0].start_pos)} is not one of disjoint cycles")
        if node.data != "product":
            return [cycles]

        gaps = [self._text[before.end_pos : after.start_pos] for before, after in pairwise(tokens)]
        if stands_alone and any("\n" in gap and "*" not in gap for gap in gaps):
            return self._lines(tokens, cycles, gaps)
        self._require_one(tokens, cycles, gaps)
        return [cycles]

    def _cycle(self, token: Token, may_be_compact: bool) -> list[int]:
        points, digits = _numbers(token), token.strip("() \n")
        if may_be_compact and len(points) == 1 and len(digits) > 1 and not self._is_program:
            require(not self._has_long_points, f"{token} may be one point or several: put commas between the points")
            points = list(map(int, digits))
        if len(set(points)) < len(points):
            repeated = next(point for point, following in pairwise(sorted(points)) if point == following)
            raise InputError(f"point {repeated} repeats within the cycle {excerpt(token)}")
        return points

    def _require_one(self, tokens: list[Token], cycles: Cycles, gaps: list[str]) -> None:
        """Disjoint cycles are one permutation however they are spaced. Others must touch, or have a * between."""
        spaced = [token for token, gap in zip(tokens[1:], gaps, strict=True) if gap.isspace()]
        if spaced and not _are_disjoint(cycles):
            raise self._doubt(spaced[0])

    def _lines(self, tokens: list[Token], cycles: Cycles, gaps: list[str]) -> list[Cycles]:
        """A line that shares a point with the line above cannot be its continuation, so it is a new generator."""
        starts = [0, *(number for number, gap in enumerate(gaps, start=1) if "\n" in gap and "*" not in gap)]
        lines: list[Cycles] = []
        for start, end in pairwise([*starts, len(cycles)]):
            self._require_one(tokens[start:end], cycles[start:end], gaps[start : end - 1])
            points = {point for cycle in cycles[start:end] for point in cycle}
            if lines and all(points.isdisjoint(cycle) for cycle in lines[-1]):
                raise self._doubt(tokens[start])
            lines.append(cycles[start:end])
        return lines

    def _doubt(self, token: Token) -> InputError:
        return InputError(
            f"this may be one permutation or several, {place(self._text, token.start_pos or 0)}: "
            "put commas between generators, and no space within a product"
        )


def _cycles_of_images(token: Token) -> Cycles:
    images = _numbers(token)
    first = min(images)
    is_sound = first in (0, 1) and sorted(images) == list(range(first, first + len(images)))
    require(is_sound, f"{excerpt(token)} is not a permutation: it must list each point once, from 0 or from 1")
    image_of, cycles = dict(enumerate(images, start=first)), []
    while image_of:
        cycle = [next(iter(image_of))]
        while (image := image_of.pop(cycle[-1])) != cycle[0]:
            cycle.append(image)
        cycles.append(cycle)
    return cycles


def read_permutations(text: str) -> Concrete:
    tree = parse("permutations", text, "permutations", _ADVICE)
    nodes, reader = tree.children[-1].children, _Reader(text, tree)
    stands_alone = tree.data == "bare" and len(nodes) == 1
    generators = [cycles for node in nodes for cycles in reader.generators(node, stands_alone)]
    labels = sorted({point for cycles in generators for cycle in cycles for point in cycle})
    if len(labels) > MAX_POINTS or len(generators) > MAX_GENERATORS:
        raise InputError(f"too many permutations or points: the limits are {MAX_GENERATORS} and {MAX_POINTS:,}")
    number = {label: position for position, label in enumerate(labels)}
    return permutation_group([_composed(cycles, number) for cycles in generators], labels)


def _composed(cycles: Cycles, number: dict[int, int]) -> list[int]:
    images = list(range(len(number)))
    for cycle in reversed(cycles):
        later = [images[number[point]] for point in cycle]
        for point, image in zip(cycle, later[1:] + later[:1], strict=True):
            images[number[point]] = image
    return images
