"""Listing a group's subgroups again, by another method than the certifier's.

Every solvable subgroup but the trivial one has a normal subgroup H of prime index p, and so is H, Hx, ..., Hx^(p-1)
for an x that normalises H and has x^p in H. Extending one subgroup of each class in every such way therefore finds
all the solvable subgroups. If the whole group is among them, it is solvable, and the list is complete.
"""

from collections.abc import Iterator

import numpy as np

from algebra.arrays import Mask
from algebra.errors import WorkLimit
from algebra.group import Group, transversal
from algebra.subgroups import MAX_CELLS, Subgroups, subgroups_by_joins


def all_subgroups(group: Group) -> Subgroups:
    solvable = _solvable_subgroups(group)
    return solvable if solvable.orders[-1] == group.order else subgroups_by_joins(group, max_work=np.inf)


def _keys(masks: Mask) -> list[bytes]:
    packed = np.packbits(masks, axis=1)
    return packed.view(f"V{packed.shape[1]}").ravel().tolist()


def _solvable_subgroups(group: Group) -> Subgroups:
    n, table = group.order, group.table.astype(np.int16)
    # Elements of one coset of the centre conjugate alike, so one of each is enough.
    inner_of = group.cosets(group.class_sizes[group.class_of] == 1)
    inner = group.conjugation[transversal(inner_of)]
    powers = {prime: group.powers(group.elements, prime + 1) for prime in group.primes}

    def extensions(members: Mask, normaliser: Mask) -> Iterator[Mask]:
        coset_of = table[members].min(0).astype(np.intp)  # [x]: the least element of Hx
        candidates = np.flatnonzero(normaliser & ~members & (coset_of == group.elements))
        for prime, power in powers.items():
            roots = candidates[members[power[prime, candidates]]]
            cosets = coset_of[power[:prime, roots]]  # [exponent, root]
            cosets = cosets[:, cosets[1:].min(0) == roots]  # the other powers of x give the same subgroup
            included = np.zeros((cosets.shape[1], n), dtype=bool)
            included[np.arange(len(included)), cosets] = True
            yield included.take(coset_of, axis=1)

    trivial = group.mask([group.identity])
    found, normalisers, sizes = [trivial], [np.ones(len(inner), dtype=bool)], [1]
    known: set[bytes] = set()
    for members, normaliser in zip(found, normalisers, strict=True):  # both lists grow meanwhile
        for larger in extensions(members, normaliser[inner_of]):
            for row, key in enumerate(_keys(larger)):
                if key not in known:
                    conjugates = _keys(larger[row].take(inner))
                    known.update(conjugates)
                    found.append(larger[row].copy())
                    normalisers.append(np.array([conjugate == key for conjugate in conjugates]))
                    sizes.append(len(set(conjugates)))
        if len(known) * n > MAX_CELLS:
            raise WorkLimit(f"work limit reached: this group of order {n} has too many subgroups to list")
    by_order = np.argsort(np.count_nonzero(found, axis=1), kind="stable")
    return Subgroups(group, np.array(found)[by_order], np.array(sizes)[by_order])
