"""What the cache holds for a group: how it is built, laid out as arrays, and checked."""

from typing import NamedTuple

import numpy as np

from algebra.arrays import Floats, Integers, read_only
from algebra.characters import CharacterTable, character_table
from algebra.errors import BrokenLaw
from algebra.group import Group
from algebra.irreps.blocks import block_bases
from algebra.irreps.monomial import Monomial
from algebra.irreps.representation import Irrep, find_irreps
from algebra.laws.axioms import check_axioms, check_relators
from algebra.laws.characters import check_characters
from algebra.laws.irreps import check_blocks, check_irreps
from algebra.smallgroups.catalogue import GroupId, presentation
from algebra.store.cache import Arrays
from algebra.subgroups import Subgroups


class Identity(NamedTuple):
    """A place in the catalogue, and its proof."""

    id: GroupId
    images: Integers  # the elements that satisfy the catalogue's presentation


class Theory(NamedTuple):
    characters: CharacterTable
    irreps: tuple[Irrep, ...]
    basis: Floats
    identity: Identity | None


def build_theory(group: Group, identity: Identity | None) -> Theory:
    characters = character_table(group)
    check_characters(characters)
    irreps = find_irreps(characters)
    theory = Theory(characters, irreps, read_only(block_bases(irreps)), identity)
    _check_beyond_characters(theory)
    return theory


def check_theory(theory: Theory) -> None:
    check_axioms(theory.characters.group)
    check_characters(theory.characters)
    _check_beyond_characters(theory)


def _check_beyond_characters(theory: Theory) -> None:
    if theory.identity:
        if theory.identity.id[0] != theory.characters.group.order:
            raise BrokenLaw("the id has another order than the group")
        check_relators(theory.characters.group, presentation(*theory.identity.id), theory.identity.images)
    check_irreps(theory.characters, theory.irreps)
    check_blocks(theory.characters, theory.basis)


def theory_arrays(theory: Theory) -> Arrays:
    group, forms = theory.characters.group, [irrep.form for irrep in theory.irreps]
    arrays = {
        "table": group.table.astype(np.int16),
        "class_of": group.class_of.astype(np.int16),
        "values": theory.characters.values,
        "characters": theory.characters.entries,
        "exact": np.array([isinstance(form, Monomial) for form in forms], dtype=np.int8),
        "monomials": np.concatenate([form for form in forms if isinstance(form, Monomial)], axis=-1),
        "basis": theory.basis.T,
    }
    if numeric := [form.reshape(group.order, -1) for form in forms if not isinstance(form, Monomial)]:
        arrays["matrices"] = np.hstack(numeric, dtype=complex)
    if theory.identity:
        arrays["id"] = np.array([*theory.identity.id, *theory.identity.images], dtype=np.int32)
    return arrays


def theory_from_arrays(group: Group, arrays: Arrays) -> Theory:
    for array in arrays.values():
        read_only(array)
    characters = CharacterTable(group, arrays["values"], arrays["characters"])
    irreps, columns, entries = [], 0, 0
    for index, (degree, exact) in enumerate(zip(characters.degrees.tolist(), arrays["exact"], strict=True)):
        if exact:
            irreps.append(Irrep(characters, index, Monomial(*arrays["monomials"][..., columns : columns + degree])))
            columns += degree
        else:
            flat = arrays["matrices"][:, entries : entries + degree**2]
            irreps.append(Irrep(characters, index, flat.reshape(-1, degree, degree)))
            entries += degree**2
    identity = Identity(tuple(arrays["id"][:2].tolist()), arrays["id"][2:]) if "id" in arrays else None
    return Theory(characters, tuple(irreps), arrays["basis"].T, identity)


def subgroup_arrays(subgroups: Subgroups) -> Arrays:
    return {
        "table": subgroups.group.table.astype(np.int16),
        "members": np.packbits(subgroups.members, axis=1),
        "sizes": subgroups.sizes.astype(np.int16),
    }


def subgroups_from_arrays(group: Group, arrays: Arrays) -> Subgroups:
    members = np.unpackbits(arrays["members"], axis=1, count=group.order).view(bool)
    return Subgroups(group, read_only(members), read_only(arrays["sizes"].astype(np.intp)))
