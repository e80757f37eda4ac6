"""Products that their two factors may not determine. Each function yields every group that fits, some repeatedly."""

from collections.abc import Iterator

import numpy as np

from algebra.arrays import Integers, Mask
from algebra.comparison.isomorphism import find_isomorphism
from algebra.constructions.automorphisms import Automorphisms
from algebra.constructions.concrete import Concrete
from algebra.constructions.families import catalogued
from algebra.constructions.products import direct_product, semidirect_product
from algebra.errors import WorkLimit, require_small
from algebra.group import Group
from algebra.smallgroups import LARGEST_ORDER
from algebra.smallgroups.catalogue import FINGERPRINTED_ORDERS, group_count, quick_table
from algebra.subgroups import find_subgroups

_LARGEST_CENTRES = 256  # the product of the two centres' orders; all subgroups of that product are listed


def semidirect_products(normal: Concrete, top: Concrete) -> Iterator[Concrete]:
    """One for each action, but for those that give the direct product."""
    require_small(normal.order * top.order, "this semidirect product")
    automorphisms, direct = Automorphisms(Group(normal.table)), Group(direct_product([normal, top]).table)
    for action in automorphisms.actions(Group(top.table)):
        if (action != automorphisms.identity).any():
            product = semidirect_product(normal, top, automorphisms.maps[action])
            if find_isomorphism(Group(product.table), direct) is None:
                yield product


def central_products(left: Concrete, right: Concrete) -> Iterator[Concrete]:
    """One for each way to identify a non-trivial central subgroup of one factor with one of the other.

    A subgroup that is the whole of its factor does not count, since the product would be the other factor.
    """
    left_centre, right_centre = (np.flatnonzero((x.table == x.table.T).all(1)) for x in (left, right))
    if len(left_centre) * len(right_centre) > _LARGEST_CENTRES:
        raise WorkLimit("work limit reached: the two centres are too large to try every way of joining them")
    centres = [x._replace(table=_part(x.table, centre)) for x, centre in ((left, left_centre), (right, right_centre))]
    for members in find_subgroups(Group(direct_product(centres).table)).members:
        ours, theirs = np.divmod(np.flatnonzero(members), len(right_centre))
        is_identification = len(set(ours)) == len(set(theirs)) == len(ours)
        if is_identification and 1 < len(ours) < min(left.order, right.order):
            yield _glued(left, right, left_centre[ours], right_centre[theirs])


def _glued(left: Concrete, right: Concrete, ours: Integers, theirs: Integers) -> Concrete:
    """The direct product, modulo the central subgroup of the pairs (ours[i], theirs[i])."""
    require_small(left.order * right.order // len(ours), "this central product")
    least = (left.table[:, None, ours] * right.order + right.table[:, theirs]).min(2)  # [a, b]: in the pair's coset
    chosen, coset_of = np.unique(least, return_inverse=True)
    a, b = np.divmod(chosen, right.order)
    table = coset_of.reshape(least.shape)[left.table[a[:, None], a], right.table[b[:, None], b]]

    def names() -> list[str]:
        left_names, right_names = left.namer(), right.namer()
        return [f"({left_names[x]}, {right_names[y]})" for x, y in zip(a, b, strict=True)]

    return Concrete(table, names)


def nonsplit_extensions(normal: Concrete, quotient: Concrete) -> Iterator[Concrete]:
    """The catalogue's groups that have this normal subgroup and quotient, with no complement."""
    order = normal.order * quotient.order
    if order > LARGEST_ORDER or order in FINGERPRINTED_ORDERS:
        raise WorkLimit(f"work limit reached: the groups of order {order} cannot all be tried as extensions")
    wanted_normal, wanted_quotient = Group(normal.table), Group(quotient.table)

    def fits(group: Group, members: Mask) -> bool:
        return (
            np.array_equal(np.sort(group.element_orders[members]), np.sort(wanted_normal.element_orders))
            and find_isomorphism(group.quotient(members)[0], wanted_quotient) is not None
            and find_isomorphism(Group(_part(group.table, np.flatnonzero(members))), wanted_normal) is not None
        )

    for index in range(1, group_count(order) + 1):
        group = Group(quick_table(order, index))
        subgroups = find_subgroups(group)
        rivals = subgroups.members[subgroups.orders == quotient.order]
        normals = subgroups.members[(subgroups.orders == normal.order) & (subgroups.sizes == 1)]
        if any(((rivals & members).sum(1) > 1).all() and fits(group, members) for members in normals):
            yield catalogued(order, index)


def _part(table: Integers, elements: Integers) -> Integers:
    """The table of a subgroup, whose elements are listed in increasing order."""
    return np.searchsorted(elements, table[elements[:, None], elements])
