"""Each check is shown a broken input."""

from dataclasses import replace

import numpy as np
import pytest

from algebra import group_from_table, load_group
from algebra.errors import BrokenLaw
from algebra.group import Group
from algebra.irreps.monomial import Monomial
from algebra.laws.axioms import check_axioms, check_relators
from algebra.laws.characters import check_characters
from algebra.laws.irreps import check_blocks, check_irreps
from algebra.laws.subgroups import check_subgroups
from algebra.smallgroups.catalogue import presentation
from algebra.store import entries
from tests.helpers import group


@pytest.mark.parametrize(
    ("table", "law"),
    [
        ([[0, 1], [1, 1]], "row of 1 lacks 0"),
        ([[0, 1], [0, 1]], "column of 0 lacks 1"),
        ([[0, 2, 1], [2, 1, 0], [1, 0, 2]], "no element is an identity"),
        ([[0, 1, 2, 3, 4], [1, 0, 4, 2, 3], [2, 3, 0, 4, 1], [3, 4, 1, 0, 2], [4, 2, 3, 1, 0]], "not associative"),
    ],
)
def test_axioms(table, law):
    with pytest.raises(BrokenLaw, match=law):
        check_axioms(Group(table))


def test_relators():
    dihedral = group("8,3")
    with pytest.raises(BrokenLaw, match="relator"):
        check_relators(dihedral, presentation(8, 4), dihedral.catalogued.images)
    with pytest.raises(BrokenLaw, match="do not generate"):
        check_relators(dihedral, presentation(8, 3), np.zeros(3, dtype=int))


def _with_entries(text, change):
    characters = group(text).characters
    changed = characters.entries.copy()
    change(changed)
    return replace(characters, entries=changed)


def _swap_columns(first, second):
    def change(table):
        table[:, [first, second]] = table[:, [second, first]]

    return change


@pytest.mark.parametrize(
    ("text", "change", "law"),
    [
        ("S4", lambda table: table[3].put(1, table[0, 0]) or table[3].put(2, table[0, 0]), "orthogonality"),
        ("S4", lambda table: table[4].put(range(5), table[3]), "orthogonality"),
        ("S4", lambda table: table[1].put(0, table[1].max()), "degree"),
        ("C5", _swap_columns(1, 2), "Galois"),
        # Orthogonality and the Galois action survive this one.
        ("C2^3", _swap_columns(1, 2), "class algebra"),
    ],
)
def test_characters(text, change, law):
    with pytest.raises(BrokenLaw, match=law):
        check_characters(_with_entries(text, change))


def _check_with(found, index, form):
    irreps = list(found.irreps)
    irreps[index] = replace(irreps[index], form=form)
    check_irreps(found.characters, irreps)


@pytest.mark.parametrize(
    ("part", "element", "law"), [(0, 5, "homomorphism"), (1, 5, "homomorphism"), (1, 0, "is not 1")]
)
def test_monomial_irreps(part, element, law):
    found = group("Q16")
    parts = [array.copy() for array in found.irreps[-1].form]
    parts[part][element, 0] ^= 1
    with pytest.raises(BrokenLaw, match=law):
        _check_with(found, -1, Monomial(*parts))


@pytest.mark.parametrize(("text", "index", "law"), [("Q16", 5, "character as trace"), ("A5", 1, "residual")])
def test_the_matrices_of_another_character(text, index, law):
    with pytest.raises(BrokenLaw, match=law):
        _check_with(group(text), index, group(text).irreps[index + 1].form)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda matrices: matrices + 1e-7 * (np.arange(60) == 17)[:, None, None],
        lambda matrices: np.diag([1, 2, 1]) @ matrices @ np.diag([1, 0.5, 1]),  # a homomorphism, but not unitary
        lambda matrices: matrices.mT,  # unitary with the right traces, but it reverses products
        lambda matrices: matrices * np.nan,
    ],
)
def test_numeric_irreps(spoil):
    with pytest.raises(BrokenLaw, match="residual"):
        _check_with(group("A5"), 1, spoil(group("A5").irreps[1].matrices))


def test_blocks():
    found = group("S4")
    with pytest.raises(BrokenLaw, match="complete and orthogonal"):
        check_blocks(found.characters, found.basis[:, [0, *range(23)]])
    with pytest.raises(BrokenLaw, match="projector"):
        check_blocks(found.characters, found.basis[:, ::-1])


def test_subgroups():
    found = group("S4").subgroups
    members = found.members.copy()
    members[4] = np.roll(members[4], 1)
    with pytest.raises(BrokenLaw, match="not a subgroup"):
        check_subgroups(replace(found, members=members))
    with pytest.raises(BrokenLaw, match="normal"):
        check_subgroups(replace(found, sizes=np.ones_like(found.sizes)))
    for rows, law in (([0, *range(11)], "twice"), ([0, *range(2, 11)], "missing"), ([*range(8), 9, 10], "Frobenius")):
        with pytest.raises(BrokenLaw, match=law):
            check_subgroups(replace(found, members=found.members[rows], sizes=found.sizes[rows]))


@pytest.mark.parametrize(
    ("step", "spoil", "law"),
    [
        ("character_table", lambda table: replace(table, entries=table.entries[:, [0, 2, 1, 3, 4]]), "orthogonality"),
        ("find_irreps", lambda irreps: (*irreps, irreps[0]), "one irrep for each character"),
        ("block_bases", lambda basis: basis[::-1], "projector"),
    ],
)
def test_a_group_that_breaks_a_law_is_not_cached(empty_cache, monkeypatch, step, spoil, law):
    sound = getattr(entries, step)
    monkeypatch.setattr(entries, step, lambda given: spoil(sound(given)))
    with pytest.raises(BrokenLaw, match=law):
        load_group("S4")
    assert not empty_cache.exists()


def test_a_table_that_is_no_groups_is_not_accepted(empty_cache):
    with pytest.raises(BrokenLaw, match="not a group"):
        group_from_table([[0, 1], [1, 1]])


def test_subgroups_that_break_a_law_are_not_cached(empty_cache, monkeypatch):
    sound = group("S4").subgroups
    monkeypatch.setattr("algebra.verified.find_subgroups", lambda _: replace(sound, sizes=np.ones_like(sound.sizes)))
    with pytest.raises(BrokenLaw, match="normal"):
        _ = group("S4").relabelled(np.roll(range(24), 1)).subgroups
