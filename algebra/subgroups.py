"""Conjugacy classes of subgroups, by climbing a polycyclic tower, or by joins if the group has none."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from algebra.arrays import Integers, Mask, positions, row_keys
from algebra.errors import WorkLimit
from algebra.group import Group
from algebra.presentations.polycyclic import Series, digits, find_series, generator_places

# Every group of order up to 256 is within both limits. The widest, C2^8, has 417,199 subgroups.
MAX_CELLS = 2**27  # subgroups × order
MAX_JOIN_WORK = 2**30  # products looked up, above order 256
_CHUNK = 2**20  # entries of masks that are moved at once


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups:
    """One subgroup from each conjugacy class, sorted by order, as `group.subgroups` gives them.

    Each is a row of `members`. `group.conjugates(row)` lists the rest of its class.

    >>> subgroups = load_group("S3").subgroups
    >>> subgroups
    <Subgroups: 6 in 4 classes, of which 3 are normal>
    >>> subgroups.orders.tolist(), subgroups.sizes.tolist()
    ([1, 2, 3, 6], [1, 3, 1, 1])
    """

    group: Group
    members: Mask  # [subgroup, element]
    sizes: Integers  # [subgroup]: how many conjugates it has

    def __len__(self) -> int:
        return len(self.members)

    def __repr__(self) -> str:
        return f"<Subgroups: {self.sizes.sum()} in {len(self)} classes, of which {(self.sizes == 1).sum()} are normal>"

    @cached_property
    def orders(self) -> Integers:
        """[subgroup]: how many elements it has."""
        return np.count_nonzero(self.members, axis=1)

    @cached_property
    def class_counts(self) -> Integers:
        """[subgroup, class]: how many of the class's elements it holds."""
        return self.group.sum_by_class(self.members, np.int16)

    @cached_property
    def cores(self) -> Mask:
        """[subgroup, class]: the largest normal subgroup inside it."""
        return self.class_counts == self.group.class_sizes

    @cached_property
    def core_free(self) -> Mask:
        """[subgroup]: is its core trivial, so that the group acts faithfully on its cosets?"""
        return np.count_nonzero(self.cores, axis=1) == 1


def find_subgroups(group: Group) -> Subgroups:
    series = find_series(group)
    return subgroups_by_joins(group) if series is None else _classes(group, _all_subgroups(group, series))


def _too_many(group: Group) -> WorkLimit:
    return WorkLimit(f"work limit reached: this group of order {group.order} has too many subgroups to list")


def _sorted(group: Group, members: Mask, sizes: Integers) -> Subgroups:
    order = np.lexsort((row_keys(members), np.count_nonzero(members, axis=1)))
    return Subgroups(group, members[order], sizes[order])


def _all_subgroups(group: Group, series: Series) -> Mask:
    """Climb the tower, making each subgroup exactly once.

    A subgroup that is new at the level of g is <K, x>, where K is its part below that level. The element x
    lies in g's coset, normalises K and has its p-th power in K. It is unique once its digits are required
    to be zero at the levels where K has a generator.
    """
    n, tower = group.order, series.tower
    support = (digits(tower) > 0).T @ (1 << np.arange(len(tower)))  # [place]: its non-zero digits, as bits
    members = group.mask([group.identity])[None]
    generators = np.full((1, len(tower)), group.identity, dtype=np.int16)
    levels = np.zeros(1, dtype=np.int64)  # where each subgroup has generators, as bits
    for level, start in reversed(list(enumerate(generator_places(tower)))):
        prime, coset = tower[level][0], series.elements[start : 2 * start]
        fits = ((levels[:, None] & support[start : 2 * start]) == 0) & members[:, group.power(prime)[coset]]
        below, new = fits.nonzero()
        new = coset[new]
        for old in range(len(tower) - 1, level, -1):
            normalised = members[below, group.conjugation[new, generators[below, old]]]
            below, new = below[normalised], new[normalised]
        if (len(members) + len(new)) * n > MAX_CELLS:
            raise _too_many(group)
        grown = members[below]
        for first in range(0, len(new), _CHUNK // n):
            span = slice(first, first + _CHUNK // n)
            shift = group.table[new[span]] + n * np.arange(len(grown[span]))[:, None]
            layer = grown[span]
            for _ in range(prime - 1):
                layer = layer.take(shift)
                grown[span] |= layer
        more = generators[below]
        more[:, level] = new
        members, generators = np.vstack([members, grown]), np.vstack([generators, more])
        levels = np.concatenate([levels, levels[below] | 1 << level])
    return members


def _classes(group: Group, members: Mask) -> Subgroups:
    """Sort a complete list of subgroups into classes. The one with the first key stands for its class."""
    keys = row_keys(members)
    moves = [group.conjugation[s] for s in group.generators if (group.conjugation[s] != group.elements).any()]
    images = [positions(keys, row_keys(members.take(move, axis=1))) for move in moves]
    by_key = np.argsort(keys)
    labels = np.argsort(by_key)
    while (labels != (lower := np.min([labels, *(labels[image] for image in images)], axis=0))).any():
        labels = lower[by_key[lower]]
    first, sizes = np.unique(labels, return_counts=True)
    return _sorted(group, members[by_key[first]], sizes)


def subgroups_by_joins(group: Group, max_work: float = MAX_JOIN_WORK) -> Subgroups:
    """For any group, but slower: join each class's subgroup H with one more element, until nothing is new.

    It is enough to try elements of prime-power order whose p-th power is in H, one from each orbit of H's
    normaliser on the cosets of H.
    """
    n, orders = group.order, group.element_orders
    root_of = np.full(n, group.identity)
    has_prime_power_order = np.zeros(n, dtype=bool)
    for prime in group.primes:
        of_prime = np.gcd(orders, prime ** n.bit_length() if prime < 32 else prime**2) == orders
        root_of[of_prime], has_prime_power_order[of_prime] = group.power(prime)[of_prime], True

    found, sizes, work = [group.mask([group.identity])], [1], 0
    known = {found[0].tobytes()}
    for members in found:
        (listed,) = members.nonzero()
        normaliser = members[group.conjugation[:, listed]].all(1)
        orbit = group.table[listed].min(0)[group.conjugation[normaliser]].min(0)
        (tried,) = np.nonzero(has_prime_power_order & members[root_of] & ~members)
        for element in tried[np.unique(orbit[tried], return_index=True)[1]]:
            joined = group.generated(np.append(listed, element))
            work += min(int(joined.sum()), n // 2) ** 2 + 2**14
            if joined.tobytes() not in known:
                conjugates = group.conjugates(joined)
                known.update(row.tobytes() for row in conjugates)
                found.append(conjugates[row_keys(conjugates).argmin()])
                sizes.append(len(conjugates))
                work += n * n
            if len(known) * n > MAX_CELLS or (n > 256 and work > max_work):
                raise _too_many(group)
    return _sorted(group, np.array(found), np.array(sizes))
