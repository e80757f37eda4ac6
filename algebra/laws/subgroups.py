"""Each listed set is a subgroup, and the list passes the counting theorems that a complete one must."""

import numpy as np

from algebra.arrays import row_keys
from algebra.cyclotomic import Cyclotomics
from algebra.errors import BrokenLaw
from algebra.numbers import factorise
from algebra.subgroups import Subgroups

_CHUNK = 2**16  # products looked up at once: few enough to stay in the processor's cache


def check_subgroups(subgroups: Subgroups) -> None:
    group, orders, sizes = subgroups.group, subgroups.orders, subgroups.sizes
    if len(np.unique(row_keys(subgroups.members))) < len(subgroups):
        raise BrokenLaw("a subgroup is listed twice")
    counts, generators = {}, 0
    for order in np.unique(orders).tolist():
        members = subgroups.members[orders == order]
        listed = members.nonzero()[1].reshape(len(members), order)
        step = max(1, _CHUNK // max(order, 1) ** 2)
        for first in range(0, len(members), step):
            part = listed[first : first + step]
            products = group.table.take((part * group.order)[:, :, None] + part[:, None])
            products += group.order * np.arange(first, first + len(part))[:, None, None]
            if not order or not members.take(products).all():
                raise BrokenLaw(f"a listed set of {order} elements is not a subgroup")
        counts[order] = sizes[orders == order].sum()
        cyclic = (group.element_orders[listed] == order).any(1)
        generators += Cyclotomics(order).degree * sizes[orders == order][cyclic].sum()

    if ((sizes == 1) != (subgroups.cores @ group.class_sizes.astype(np.int16) == orders)).any():
        raise BrokenLaw("a subgroup must be alone in its class exactly when it is normal")
    if generators != group.order or counts.get(group.order) != 1:
        raise BrokenLaw("subgroups are missing: the list must hold the group and each cyclic subgroup once")
    for prime, times in factorise(group.order).items():
        for order in (prime**power for power in range(1, times + 1)):
            if counts.get(order, 0) % prime != 1:
                raise BrokenLaw(f"Frobenius's law: the subgroups of order {order} must number 1 mod {prime}")
