"""Elements and subgroups are named in the notation in which their group was given."""

import json
import pickle

import numpy as np
import pytest
from hypothesis import given

from algebra import InputError, group_from_table, load_group
from algebra.notation.permutations import read_permutations
from algebra.notation.words import parse_relations
from algebra.presentations.presentation import evaluate
from tests.helpers import group, groups, invoke, invoke_json


def _multiplies(found, values, product, same=np.array_equal):
    return all(same(product(values[a], values[b]), values[found.table[a, b]]) for a, b in np.ndindex(found.table.shape))


@pytest.mark.parametrize("text", ["S4", "(1,2,3,4), (1,3)"])
def test_permutations_multiply_as_their_elements_do(text):
    found = group(text)
    names = found.element_names
    images = [read_permutations(f"{name}, (1)(2)(3)(4)").points[int(name != "()")] for name in names]
    assert _multiplies(found, images, lambda first, second: second[first])


@pytest.mark.parametrize(
    ("text", "modulus"), [("SL(2,3)", 3), ("Aff(Z/8)", 8), ("[[1,1],[0,1]], [[2,0],[0,1]] mod 5", 5)]
)
def test_matrices_multiply_as_their_elements_do(text, modulus):
    matrices = [np.array(json.loads(name)) for name in group(text).element_names]
    assert _multiplies(group(text), matrices, lambda first, second: first @ second % modulus)


@pytest.mark.parametrize(
    ("text", "product"),
    [("U(21)", lambda x, y: x * y % 21), ("C6", lambda x, y: (x + y) % 6), ("C2 x C6", lambda x, y: (x + y) % [2, 6])],
)
def test_residues_multiply_as_their_elements_do(text, product):
    residues = [np.array(name.strip("()").split(","), dtype=int) for name in group(text).element_names]
    assert _multiplies(group(text), residues, product)


@pytest.mark.parametrize(
    ("text", "generators"), [("<x,y | x^7, y^3, x^y = x^2>", "xy"), ("D10", "rs"), ("M16", "ab"), ("8,4", "abc")]
)
def test_words_name_their_elements(text, generators):
    found = group(text)
    images = [found.element_names.index(name) for name in generators]
    words = parse_relations(",".join(found.element_names), generators)
    assert [evaluate(found, images, word) for word in words] == list(range(found.order))


def test_names_survive_pickling_and_relabelling_and_are_no_part_of_the_hash():
    found = group("S3")
    assert pickle.loads(pickle.dumps(found)).element_names == found.element_names
    new_number = [2, 0, 1, 5, 3, 4]
    assert [found.relabelled(new_number).element_names[new] for new in new_number] == list(found.element_names)
    renamed = group_from_table(found.table, "uvwxyz")
    assert (renamed.hash, renamed.element_names[1]) == (found.hash, "v")
    with pytest.raises(InputError, match="6 different names"):
        group_from_table(found.table, "uvwxyy")


@given(groups(32))
def test_a_subgroups_generators_generate_it_and_none_is_spare(found):
    for members in found.subgroups.members[1:]:
        generators = found.subgroup_generators(members)
        assert np.array_equal(found.generated(generators), members)
        assert not any(found.generated([x for x in generators if x != spare])[spare] for spare in generators)


def test_what_is_no_subgroup_has_no_name():
    with pytest.raises(InputError, match="do not form a subgroup"):
        group("C6").subgroup_name(np.arange(6) < 2)
    with pytest.raises(InputError, match="mask"):
        group("C6").subgroup_name([0, 3])


def test_the_command_lists_subgroups_by_names_that_read_back():
    listed = invoke_json("group", "S4", "--subgroups")["subgroups"]
    assert [load_group(x["name"]).order for x in listed] == [x["order"] for x in listed]
    assert sum(x["conjugates"] for x in listed) == 30
    assert invoke_json("group", "6,1", "--elements")["presentation"] == "<a, b | a^2, b^-1*a^-1*b*a*b^-1, b^3>"
    output = invoke("group", "C12", "--subgroups", "--limit", 3, "--elements").stdout
    assert "<3>" in output and "<4>" not in output and "largest 3 of 6" in output
