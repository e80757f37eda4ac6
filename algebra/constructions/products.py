"""Products of groups that their parts determine: direct, wreath, and semidirect with a given action."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np

from algebra.arrays import Integers
from algebra.constructions.concrete import Concrete
from algebra.errors import require, require_small
from algebra.group import Group
from algebra.naming import Namer


def tuple_namer(factors: Sequence[Concrete]) -> Namer:
    """Names such as (x, y), with the last factor counting fastest."""
    return lambda: [f"({', '.join(parts)})" for parts in product(*(factor.namer() for factor in factors))]


def direct_product(factors: Sequence[Concrete]) -> Concrete:
    if len(factors) == 1:
        return factors[0]
    require_small(prod(factor.order for factor in factors), "this direct product")
    table = np.zeros((1, 1), dtype=np.intp)
    for factor in factors:
        pairs = table[:, None, :, None] * factor.order + factor.table[:, None]
        table = pairs.reshape(len(table) * factor.order, -1)
    return Concrete(table, tuple_namer(factors))


def semidirect_product(normal: Concrete, top: Concrete, action: Integers) -> Concrete:
    """The products nh, written (n, h), where action[h, n] is h⁻¹ n h."""
    require_small(normal.order * top.order, "this semidirect product")
    moved = action[Group(top.table).inverse]  # [h, m]: h m h⁻¹, since nh·mk = n (h m h⁻¹) · hk
    pairs = normal.table[:, moved][..., None] * top.order + top.table[:, None]
    return Concrete(pairs.reshape(normal.order * top.order, -1), tuple_namer([normal, top]))


def wreath_product(base: Concrete, top: Concrete) -> Concrete:
    """A symmetric or alternating group permutes its own points, and an abelian one permutes its elements."""
    require(
        top.points is not None or Group(top.table).is_abelian,
        "a wreath product depends on how its second group acts, which is clear only for a symmetric, alternating or "
        "abelian group. Give permutations instead",
    )
    points = top.table.T if top.points is None else top.points
    copies = points.shape[1]
    require_small(base.order**copies * top.order, "this wreath product")
    place_values = base.order ** np.arange(copies)[::-1]
    digits = np.arange(base.order**copies)[:, None] // place_values % base.order  # [tuple, point]
    action = place_values[points] @ digits.T  # each digit moves to its point's image
    return semidirect_product(direct_product([base] * copies), top, action)
