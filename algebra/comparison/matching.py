"""Is there a bijection of points that carries one structure onto another?

Points get colours that any such bijection must keep. Giving one point a colour of its own splits the others
further, until each colour names one point. Colours are 64-bit hashes. A collision can only fail to split, and
each match is checked exactly, so neither a yes nor a no depends on luck.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algebra.arrays import Integers

Colours = NDArray[np.uint64]

_ODD, _OTHER_ODD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93), np.uint64(32)


def mix(numbers: ArrayLike) -> Colours:
    """Hash each integer, so that sums of hashes stand for multisets."""
    mixed = (np.asarray(numbers).astype(np.uint64, copy=False) + _OTHER_ODD) * _ODD
    mixed ^= mixed >> _HALF
    mixed *= _OTHER_ODD
    mixed ^= mixed >> _HALF
    return mixed


class Structure(ABC):
    @abstractmethod
    def first_colours(self) -> Colours: ...

    @abstractmethod
    def recolour(self, colours: Colours) -> Colours:
        """Colour each point by its own colour and by how it stands to the others'."""

    @abstractmethod
    def is_carried(self, other: Structure, image: Integers) -> bool:
        """Exactly: does the bijection carry this structure onto the other?"""

    @cached_property
    def colours(self) -> Colours:
        return self.refined(self.first_colours())

    @cached_property
    def automorphisms(self) -> list[Integers]:
        """Those that searches have come upon so far."""
        return []

    def refined(self, colours: Colours) -> Colours:
        count = len(set(colours.tolist()))
        while True:
            colours = self.recolour(colours)
            count, before = len(set(colours.tolist())), count
            if count <= before or count == len(colours):
                return colours

    def singled_out(self, colours: Colours, point: int) -> Colours:
        colours = colours.copy()
        colours[point] = ~colours[point]
        return self.refined(colours)


def find_match(source: Structure, target: Structure) -> Integers | None:
    """[source point]: its image. None is a proof that there is no such bijection."""
    return _extend(source, source.colours, target, target.colours)


def _extend(source: Structure, ours: Colours, target: Structure, theirs: Colours) -> Integers | None:
    if not np.array_equal(np.sort(ours), np.sort(theirs)):
        return None
    shades, counts = np.unique(ours, return_counts=True)
    if len(shades) == len(ours):
        image = np.argsort(theirs)[np.searchsorted(shades, ours)]
        return image if source.is_carried(target, image) else None

    shade = shades[counts.argmax()]
    chosen = source.singled_out(ours, int((ours == shade).argmax()))
    wanted, hopeless = np.sort(chosen), np.zeros(len(ours), dtype=bool)
    failures: list[Colours] = []
    for point in np.flatnonzero(theirs == shade).tolist():
        if hopeless[point]:
            continue
        tried = target.singled_out(theirs, point)
        # A point that a symmetry of the target links to a failure would fail in the same way.
        if np.array_equal(np.sort(tried), wanted) and not any(_linked(target, old, tried) for old in failures):
            if (found := _extend(source, chosen, target, tried)) is not None:
                return found
            failures.append(tried)
        hopeless[point] = True
        _spread(hopeless, [move for move in target.automorphisms if (theirs[move] == theirs).all()])
    return None


def _linked(structure: Structure, first: Colours, second: Colours) -> bool:
    move = _extend(structure, first, structure, second)
    if move is not None:
        structure.automorphisms.append(move)
    return move is not None and bool((second[move] == first).all())


def _spread(marked: NDArray[np.bool_], moves: list[Integers]) -> None:
    """Mark the whole orbit of each marked point."""
    if moves:
        stacked = np.array(moves)
        while (new := marked[stacked].any(0) & ~marked).any():
            marked |= new
