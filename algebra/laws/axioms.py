"""The group axioms, and a presentation's relators."""

from collections.abc import Sequence

import numpy as np

from algebra.arrays import Integers
from algebra.errors import BrokenLaw
from algebra.group import Group
from algebra.presentations.presentation import Presentation, evaluate


def check_axioms(group: Group, labels: Sequence[object] | None = None) -> None:
    """A Latin square is a group when it is associative. `labels` name the elements in messages."""
    table, elements = group.table.astype(np.int16), group.elements.astype(np.int16)  # a quarter of the bytes
    names = labels or range(group.order)
    for line, lines in (("row", table), ("column", table.T.copy())):
        broken = (np.sort(lines, axis=1) != elements).any(1)
        if broken.any():
            missing = np.setdiff1d(elements, lines[broken.argmax()])[0]
            raise BrokenLaw(f"not a group: the {line} of {names[broken.argmax()]} lacks {names[missing]}")
    if (table[group.identity] != elements).any() or (table[:, group.identity] != elements).any():
        raise BrokenLaw("not a group: the table is a Latin square, but no element is an identity")
    # Light's test: the middle elements that pass are closed under products, so generators are enough.
    for middle in group.generators:
        broken = table[group.table[:, middle]] != table.take(group.table[middle], axis=1)
        if broken.any():
            a, c = (names[x] for x in np.argwhere(broken)[0])
            b = names[middle]
            raise BrokenLaw(
                "not a group: the table is a Latin square with an identity, but it is not associative, "
                f"since ({a}*{b})*{c} differs from {a}*({b}*{c})"
            )


def check_relators(group: Group, presentation: Presentation, images: Integers) -> None:
    """The images satisfy every relator and generate the group."""
    for relator in presentation.relators:
        if evaluate(group, images.tolist(), relator) != group.identity:
            raise BrokenLaw(f"the relator {presentation.spell(relator)} does not hold")
    if not group.generated(images).all():
        raise BrokenLaw("the presentation's generators do not generate the group")
