"""Names for elements and subgroups. They are for people: no table, hash or verdict depends on them."""

from collections.abc import Callable, Sequence

import numpy as np

from algebra.arrays import Integers, Mask
from algebra.errors import InputError
from algebra.group import Group
from algebra.presentations.presentation import Presentation, shortest_words

# Called only when names are wanted. It gives one name for each element, in order.
Namer = Callable[[], Sequence[str]]


def number_names(order: int) -> list[str]:
    return [str(element) for element in range(order)]


def word_names(group: Group, generators: Sequence[str], images: Sequence[int]) -> list[str]:
    """A shortest word for each element, given each generator's name and the element that it stands for."""
    words, alphabet = shortest_words(group, images), Presentation(tuple(generators), ())
    return [alphabet.spell(words[element]) for element in range(group.order)]


def renumbered(namer: Namer, old_numbers: Integers) -> Namer:
    """The same names, for a numbering in which element g is the one that was old_numbers[g]."""

    def names() -> list[str]:
        old_names = namer()
        return [old_names[old] for old in old_numbers.tolist()]

    return names


def is_residue_table(table: Integers) -> bool:
    """Is this group's table that of addition modulo n? One row is enough, since its element generates."""
    return np.array_equal(table[-1], np.roll(np.arange(len(table)), 1))


def subgroup_generators(group: Group, members: Mask, preferred: Integers) -> list[int]:
    """Generators of a subgroup, none of them redundant, taken as early as possible from the list `preferred`."""
    candidates = preferred[members[preferred]]
    generates_alone = group.element_orders[candidates] == len(candidates)
    chosen = candidates[generates_alone][:1].tolist()
    reached = group.generated(chosen)
    while len(missing := candidates[~reached[candidates]]):
        chosen.append(int(missing[0]))
        reached = group.generated([*reached.nonzero()[0], chosen[-1]])
    if not np.array_equal(reached, members):
        raise InputError(f"these {len(candidates)} elements do not form a subgroup")
    for element in reversed(chosen[:-1]):
        others = [other for other in chosen if other != element]
        if group.generated(others)[element]:
            chosen = others
    return chosen


def few_generators(group: Group) -> list[int]:
    """Generators of the whole group. Elements of high order come first, since fewer of those are needed."""
    everything = np.ones(group.order, dtype=bool)
    return subgroup_generators(group, everything, np.argsort(-group.element_orders, kind="stable"))
