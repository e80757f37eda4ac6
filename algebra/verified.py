"""The cache's reader: a read-only group whose laws have been checked. Networks and instruments see only this."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from algebra.arrays import Integers, Mask, masks_of, read_only
from algebra.comparison.isomorphism import find_isomorphism
from algebra.errors import InputError, WorkLimit, require_small
from algebra.faithful import cheapest_faithful, normal_subgroups
from algebra.group import Group
from algebra.irreps.blocks import Block, block_layout, make_blocks
from algebra.irreps.representation import INDICATOR_NAMES, Irrep
from algebra.laws.axioms import check_axioms
from algebra.laws.subgroups import check_subgroups
from algebra.naming import Namer, is_residue_table, number_names, renumbered, subgroup_generators, word_names
from algebra.smallgroups.catalogue import GroupId, presentation, small_group
from algebra.smallgroups.identify import identify
from algebra.store import entries
from algebra.store.cache import Arrays, entry_path, read_entry, write_entry
from algebra.store.entries import Identity
from algebra.subgroups import Subgroups, find_subgroups

if TYPE_CHECKING:
    import networkx
    import sympy

__all__ = [
    "INDICATOR_NAMES",
    "Block",
    "GroupLike",
    "InputError",
    "Irrep",
    "Subgroups",
    "VerifiedGroup",
    "WorkLimit",
    "as_group",
    "catalogue_group",
    "group_from_table",
]

_MOST_NORMAL_SUBGROUPS = 2**15  # all of them, in any group of order below 256


class VerifiedGroup(Group):
    """A finite group whose axioms, characters and irreps have been checked. It is read-only.

    Get one from `load_group` or `group_from_table`. Elements are the numbers 0..n-1, and a subgroup is a mask over
    them. Besides the members below, it has those of `Group`, such as `inverse`, `element_orders` and `class_of`.

    Attributes:
        order: The number of elements, n.
        table: [a, b]: the product ab.
        identity: The identity's number, which need not be 0.
        characters: The exact character table.
        irreps: One `Irrep` for each of its rows.
        basis: [element, column]: an orthonormal basis of the real functions on the group, block after block.

    >>> group = load_group("S3")
    >>> group, [irrep.degree for irrep in group.irreps]
    (<VerifiedGroup SmallGroup(6,1)>, [1, 1, 2])
    """

    def __init__(self, table: ArrayLike, identity: Identity | None = None, namer: Namer | None = None) -> None:
        super().__init__(table)
        self._namer = namer
        self.cache_error: OSError | None = None  # why an entry could not be stored; the group works anyway
        if stored := self._read("groups"):
            theory = entries.theory_from_arrays(self, stored)
        else:
            check_axioms(self)
            theory = entries.build_theory(self, identity or self._identified())
            self._write("groups", entries.theory_arrays(theory))
        self.characters, self.irreps, self.basis = theory.characters, theory.irreps, theory.basis
        # An entry of order 256 may have been stored without its id.
        self.catalogued = identity or theory.identity or self._identified()

    def _identified(self) -> Identity | None:
        found = identify(self)
        return None if found is None else Identity(found[0], found[1][small_group(*found[0]).images])

    def _read(self, kind: str) -> Arrays | None:
        stored = read_entry(entry_path(kind, self.hash))
        return stored if stored and np.array_equal(stored["table"], self.table) else None

    def _write(self, kind: str, arrays: Arrays) -> None:
        try:
            write_entry(entry_path(kind, self.hash), arrays)
        except OSError as error:
            self.cache_error = error

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the table and the names, and reads the rest from its own cache."""
        namer = self._namer and partial(tuple, self.element_names)
        return VerifiedGroup, (self.table.astype(np.int16), self.catalogued, namer)

    def __repr__(self) -> str:
        return f"<VerifiedGroup {self.label}>"

    @property
    def id(self) -> GroupId | None:
        """The order and index in GAP's SmallGroups library, or None above order 256."""
        return self.catalogued.id if self.catalogued else None

    @property
    def label(self) -> str:
        """The id as text, or else the order and the start of the hash."""
        return "SmallGroup({},{})".format(*self.id) if self.id else f"Group({self.order},#{self.hash[:8]})"

    @cached_property
    def element_names(self) -> tuple[str, ...]:
        """[element]: its name, in the notation in which the group was given.

        That is a word in the generators of a presentation, a permutation, a residue, a matrix, or a table's own
        label. A group that was given by its id has words in the generators of the catalogue's presentation.

        >>> load_group("<r,s | r^3, s^2, (rs)^2>").element_names
        ('1', 's', 'r^-1', 'r*s', 'r', 'r^-1*s')
        """
        if self._namer:
            return tuple(self._namer())
        known = self.catalogued
        if known and not is_residue_table(self.table) and small_group(*known.id).group.hash == self.hash:
            return tuple(word_names(self, presentation(*known.id).generators, small_group(*known.id).images.tolist()))
        return tuple(number_names(self.order))

    @cached_property
    def _by_name_length(self) -> Integers:
        return np.argsort([len(name) for name in self.element_names], kind="stable")

    def subgroup_generators(self, members: ArrayLike) -> list[int]:
        """Elements with short names that generate a subgroup, which is given as a mask over the elements.

        None of them can be left out, and a cyclic subgroup gets only one. Raises `InputError` if the mask is not
        a subgroup's.

        >>> load_group("C12").subgroup_generators([g % 3 == 0 for g in range(12)])
        [3]
        """
        mask = np.asarray(members)
        if mask.shape != (self.order,) or mask.dtype != bool:
            raise InputError(f"a subgroup is given as a mask: True or False for each of the {self.order} elements")
        return subgroup_generators(self, mask, self._by_name_length)

    def subgroup_name(self, members: ArrayLike) -> str:
        """A subgroup's generators in angle brackets, or the identity in braces for the trivial subgroup.

        >>> load_group("C12").subgroup_name([g % 3 == 0 for g in range(12)])
        '<3>'
        """
        generators = self.subgroup_generators(members)
        listed = ", ".join(self.element_names[element] for element in generators)
        return f"{{{listed}}}" if generators == [self.identity] else f"<{listed}>"

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        """The real isotypic blocks. Their bases are the columns of `basis`, in order."""
        return make_blocks(self.irreps, self.basis)

    @cached_property
    def block_of_column(self) -> Integers:
        """[column of `basis`]: the block that it belongs to."""
        _, ranks = block_layout(self.characters)
        return read_only(np.arange(len(ranks)).repeat(ranks))

    @cached_property
    def frequencies(self) -> tuple[int, ...] | None:
        """[block]: k for cos(2πkx/n), where x counts powers of the least generator. None unless G is cyclic."""
        if self.element_orders.max() < self.order:
            return None
        values = self.characters.numbers[block_layout(self.characters)[0], self.class_of[self.element_orders.argmax()]]
        return tuple(np.rint(np.abs(np.angle(values)) * self.order / (2 * np.pi)).astype(int).tolist())

    @cached_property
    def _block_kernels(self) -> Mask:
        return self.characters.kernels[block_layout(self.characters)[0]]

    def is_faithful(self, blocks: Iterable[int]) -> bool:
        """Do the blocks with these numbers together tell every element from the identity?"""
        return not self._block_kernels[list(blocks), 1:].all(0).any()

    @cached_property
    def min_faithful_blocks(self) -> tuple[int, ...]:
        """A faithful set of blocks with the least total real dimension."""
        costs = np.array([block.real_dim for block in self.blocks])
        return cheapest_faithful(self.characters, self._block_kernels, costs)

    @property
    def min_faithful_real_dim(self) -> int:
        """The least size of real matrices by which the group can be represented faithfully."""
        return sum(self.blocks[j].real_dim for j in self.min_faithful_blocks)

    def normal_subgroups(self, limit: int, seed: int = 0) -> tuple[Mask, bool]:
        """[subgroup, element]: the proper non-trivial ones or a seeded sample of them, and whether it is all."""
        rng, classes = np.random.default_rng(seed), len(self.class_sizes)
        every = normal_subgroups(self.characters, max(limit + 2, _MOST_NORMAL_SUBGROUPS), rng)
        proper = sorted(every - {1, 2**classes - 1})
        chosen = [proper[place] for place in np.sort(rng.permutation(len(proper))[:limit])]
        return masks_of(chosen, classes)[:, self.class_of], len(proper) <= limit

    @cached_property
    def subgroups(self) -> Subgroups:
        """One from each conjugacy class, built on first use. Above order 256 this may raise `WorkLimit`."""
        if stored := self._read("subgroups"):
            return entries.subgroups_from_arrays(self, stored)
        found = find_subgroups(self)
        check_subgroups(found)
        self._write("subgroups", arrays := entries.subgroup_arrays(found))
        return entries.subgroups_from_arrays(self, arrays)

    def relabelled(self, new_number: ArrayLike) -> "VerifiedGroup":
        """The same group, with element g renumbered as new_number[g]. Each element keeps its name.

        >>> load_group("C3").relabelled([2, 0, 1]).element_names
        ('1', '2', '0')
        """
        numbers = np.asarray(new_number)
        if not np.array_equal(np.sort(numbers), self.elements):
            raise InputError(f"a relabelling must list each number from 0 to {self.order - 1} once")
        namer = renumbered(lambda: self.element_names, np.argsort(numbers))
        # It is identified afresh: what the cache keeps for a table must depend on that table alone.
        return VerifiedGroup(self.relabelled_table(numbers), namer=namer)

    def isomorphism_to(self, other: Group) -> Integers | None:
        """[element]: its image in the other group, under some isomorphism. None is a proof that there is none.

        >>> load_group("C2").isomorphism_to(group_from_table([[1, 0], [0, 1]])).tolist()
        [1, 0]
        """
        return find_isomorphism(self, other)

    def sympy_character_table(self) -> "sympy.Matrix":
        """[irrep, class], exactly."""
        from algebra.symbolic import character_matrix

        return character_matrix(self.characters)

    def cayley_graph(self, generators: Iterable[int] | None = None) -> "networkx.MultiDiGraph":
        """An edge from g to gs, with the key s, for each generator s."""
        from algebra.graphs import cayley_graph

        return cayley_graph(self, self.generators.tolist() if generators is None else list(generators))

    def subgroup_lattice(self) -> "networkx.DiGraph":
        """The classes in `subgroups`, with an edge to each class in which one is a maximal subgroup."""
        from algebra.graphs import subgroup_lattice

        return subgroup_lattice(self.subgroups)


GroupLike = VerifiedGroup | str | os.PathLike[str] | GroupId


def as_group(given: GroupLike) -> VerifiedGroup:
    """`load_group`, for the layers that see only this module."""
    from algebra.notation import load_group

    return load_group(given)


def catalogue_group(order: int, index: int, namer: Namer | None = None) -> VerifiedGroup:
    """SmallGroup(order, index), in the catalogue's numbering."""
    group, images = small_group(order, index)
    return VerifiedGroup(group.table, Identity((order, index), images), namer)


def group_from_table(table: ArrayLike, element_names: Sequence[object] | None = None) -> VerifiedGroup:
    """The group with a given Cayley table. Its elements keep their numbers.

    Args:
        table: A square array or list of lists of the numbers 0..n-1, in which table[a][b] is ab.
        element_names: A different name for each element. Without them, the elements are named by their numbers, or
            by words if this is the catalogue's own table.

    Raises:
        InputError: If the table is not a group's. The message names the axiom that fails, and where.

    >>> group_from_table([[0, 1], [1, 0]], ["even", "odd"]).id
    (2, 1)
    """
    try:
        array = np.asarray(table)
    except ValueError as error:
        raise InputError("a Cayley table's rows must all have one length") from error
    if array.ndim != 2 or array.shape[0] != array.shape[1] or not array.size:
        raise InputError(f"a Cayley table must be square, and this has shape {array.shape}")
    require_small(len(array), "the table")
    if array.dtype.kind not in "iuf" or not ((array >= 0) & (array < len(array)) & (array % 1 == 0)).all():
        raise InputError(f"the table's entries must be whole numbers from 0 to {len(array) - 1}")
    if element_names is None:
        return VerifiedGroup(array)
    names = tuple(map(str, element_names))
    if not len(names) == len(set(names)) == len(array):
        raise InputError(f"element_names must hold {len(array)} different names, one for each row of the table")
    return VerifiedGroup(array, namer=lambda: names)
