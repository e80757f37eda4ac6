"""A group as a construction gives it: a table, and a name for each element."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from algebra.arrays import Integers
from algebra.errors import MAX_ORDER, InputError
from algebra.group import Group, regular_table
from algebra.naming import Namer, word_names


class Concrete(NamedTuple):
    table: Integers
    namer: Namer
    points: Integers | None = None  # [element, point]: its image, if the group comes with an action on points

    @property
    def order(self) -> int:
        return len(self.table)


def with_words(table: Integers, generators: Sequence[str], images: Integers) -> Concrete:
    """Elements are named by words in some generators, which stand for the elements `images`."""
    return Concrete(table, lambda: word_names(Group(table), generators, images.tolist()))


def closure(
    identity: Integers, generators: Sequence[Integers], multiply: Callable[[Integers, Integers], Integers], what: str
) -> tuple[Integers, Integers]:
    """The Cayley table of the group that some arrays generate, and [element, ...]: the arrays themselves."""
    found, number = [identity], {identity.tobytes(): 0}
    actions: list[list[int]] = [[] for _ in generators]
    for element in found:
        for generator, action in zip(generators, actions, strict=True):
            product = multiply(element, generator)
            action.append(number.setdefault(product.tobytes(), len(found)))
            if action[-1] == len(found):
                found.append(product)
        if len(found) > MAX_ORDER:
            raise InputError(f"the {what} generate a group that is too large: the limit is order {MAX_ORDER}")
    for place, action in enumerate(actions, start=1):
        if 0 not in action:
            raise InputError(f"the {what} generate no group: number {place} has no inverse")
    # `regular_table` reaches the elements in the same order as the loop above.
    return regular_table(actions, len(found))[0], np.array(found)
