import contextlib
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algebra import InputError, load_group
from algebra.comparison.isomorphism import find_isomorphism
from algebra.errors import WorkLimit
from algebra.group import Group
from algebra.notation.names import named_table
from algebra.notation.permutations import parse_permutations
from algebra.notation.presentations import parse_presentation
from algebra.notation.text import plain
from algebra.presentations.enumeration import enumerate_group
from algebra.presentations.presentation import reduced
from algebra.presentations.presenting import find_presentation
from algebra.smallgroups.catalogue import presentation
from tests.helpers import group, groups, ids

SPELLINGS = {
    (8, 3): [
        *("8,3", " smallgroup( 8 , 3 ); ", "[8, 3]", "8_3", "d8", "D_{8}", "D₈", "DihedralGroup(8)"),
        *("<r,s | r^4 = s^2 = e, s r s = r^-1>", "<r, s : r^4, s^2, r^s = r^{-1}>", "r,s | r^4, s^2, (rs)^2"),
        *("<r,s | r^4\ns^2\nrsrs>", r"\langle \rho, \sigma \mid \rho^4, \sigma^2, (\rho\sigma)^2 \rangle"),
        *("<x_1, x_2 | x_1^2, x_2^2, (x_1 x_2)^(2^2)>", "F<a,b> := FreeGroup(2); G := quo<F | a^4, b^2, (a*b)^2>;"),
        "F := FreeGroup(2);; a := F.1;; b := F.2;; rels := [a^2, b^2, Comm(a,b)^2, (a*b)^4];; G := F/rels;",
        *("(1 2 3 4), (1 3)", "(1234), (13)", "<(0,1,2,3), (0,2)>", "(1,2,3,4)\n(1,3)"),
        *("PermutationGroup<4 | (1,2,3,4), (1,3)>", "PermutationGroup([[(1,2),(3,4)], [(1,3)]])"),
    ],
    (8, 2): ["C4 x C2", "Z/4Z × Z/2Z", r"\mathbb{Z}_4 \oplus \mathbb{Z}_2", "AbelianGroup([2,4])", "c4xc2"],
    (12, 1): ["Dic3", "Q12", "DicyclicGroup(12)"],
    (16, 8): ["QD16", "SD16", "semidihedral group of order 16"],
    (16, 11): ["DirectProduct(SmallGroup(8,3), CyclicGroup(2))", "D8 × C2"],
    (36, 10): ["S3^2", "S₃ × S₃", "(Sym(3))²"],
    (60, 5): ["Alt(5)", "PSL(2,5)", "SL(2,4)", "PSL_2(4)", r"\mathrm{SL}_2(\mathbb{F}_4)"],
    (120, 34): ["PGL(2,5)", "symmetric group on 5 letters"],
    (168, 42): ["GL(3,2)", "PSL(2,7)"],
    (180, 19): ["GL(2,4)"],
    (4, 2): ["V4", "Klein four-group", "D4", "0 1 2 3; 1 0 3 2; 2 3 0 1; 3 2 1 0"],
    (1, 1): ["1", "trivial group", "S1", "A2", "C2^0", "< | >", "()", "[[0]]"],
    (256, 1736): ["256,1736"],
}


@pytest.mark.parametrize(("text", "expected"), [(text, key) for key, texts in SPELLINGS.items() for text in texts])
def test_spellings(text, expected):
    assert load_group(text).id == expected


def test_every_sampled_kind(shared):
    for case in json.loads((shared / "notation.json").read_text(encoding="utf-8")):
        if isinstance(case["expect"], str):
            with pytest.raises(InputError):
                load_group(case["input"])
        else:
            found = load_group(case["input"])
            assert case["expect"] in ({"order": found.order}, list(found.id or ())), case


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no group"),
        ("64,268", "only 267 groups"),
        ("512,1", "catalogue ends"),
        ("D7", "D14"),
        ("C7:C3", "does not determine"),
        ("S7", "order 5040"),
        ("S999999999", "too large"),
        ("C2^999999999", "too large"),
        ("GL(2,6)", "no field"),
        ("<a,b | a^2>", "infinite"),
        ("<a | a^4096>", "order 4096"),
        ("<a | ((a^9999)^9999)^9999>", "work limit"),
        ("<a | a^2^3>", "power of a power"),
        ("<a,b | a^2, b3>", "superscript"),
        ("<x1,x2 | x1^2, x11>", "undeclared generator x11"),
        ("<a,a | a>", "twice"),
        ("(1,2,3) (1,2)", "one permutation or several"),
        ("(1,2,3,4,5,6,7), (1,2)", "too large"),
        ("[[0,1],[1]]", "row|square"),
        ("[[0,1,2],[1,2,0],[2,0,7]]", "distinct entries"),
        ("a,e\ne,a,b,b", "row|square"),
        ("table.csv", "no file"),
        ("__import__('os').getcwd()", "cannot read"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        load_group(text)


def test_a_work_limit_is_not_called_infinite():
    with pytest.raises(WorkLimit) as refusal:
        enumerate_group(parse_presentation("<a,b | a^2, b^3, (ab)^7, [a,b]^4>"), max_steps=1000)
    assert "infinite" not in str(refusal.value)


def test_conventions_are_gaps():
    relators = parse_presentation("<a,b | [a,b], a^b, a/b, ab^2>")
    assert list(map(relators.spell, relators.relators)) == ["a^-1*b^-1*a*b", "b^-1*a*b", "a*b^-1", "a*b^2"]
    assert parse_permutations("(1,2)(2,3)") == [[2, 0, 1]]  # 1 goes to 2, and then to 3


def test_a_cyclic_name_numbers_by_residue():
    assert (load_group("C12").table == np.add.outer(range(12), range(12)) % 12).all()


@given(ids(255))
def test_enumerating_cosets_agrees_with_the_catalogues_towers(found):
    table, _ = enumerate_group(parse_presentation(str(presentation(*found))))
    assert find_isomorphism(Group(table), group("{},{}".format(*found))) is not None


@pytest.mark.parametrize("name", ["A6", "D300", "SL(2,3) x C13"])
def test_a_presentation_is_found_for_a_table(name):
    given = Group(named_table(name))
    assert find_isomorphism(Group(enumerate_group(find_presentation(given)[0])[0]), given) is not None


def _lines(rows, separator=","):
    return "\n".join(separator.join(map(str, row)) for row in rows)


def _headed(table, names, corner="*"):
    return [[corner, *names], *([name, *(names[x] for x in row)] for name, row in zip(names, table, strict=True))]


NAMES = ["r", "e", "s", "r²", "(1 2)", "sr"]
FORMS = {
    "from one": lambda t: _lines(t + 1),
    "semicolons, a title and gaps": lambda t: (
        "\ufeffMy group, version 2\r\n\r\n" + _lines(t, ";").replace("\n", ";\r\n;;\r\n")
    ),
    "tabs": lambda t: _lines(t, "\t"),
    "printed by NumPy": str,
    "floats": lambda t: _lines([[f"{x:.18e}" for x in row] for row in t], " "),
    "pandas": lambda t: pd.DataFrame(t).to_csv(),
    "pandas from one": lambda t: pd.DataFrame(t + 1).to_csv(),
    "pandas without an index": lambda t: pd.DataFrame(t).to_csv(index=False),
    "pandas without a header": lambda t: pd.DataFrame(t).to_csv(header=False),
    "labelled": lambda t: _lines(_headed(t, NAMES)),
    "labelled, with an empty corner": lambda t: _lines(_headed(t, NAMES, "")),
    "labelled, with the columns reversed": lambda t: _lines([row[0], *row[:0:-1]] for row in _headed(t, NAMES)),
    "Markdown": lambda t: "|" + _lines(_headed(t, NAMES), " | ").replace("\n", "|\n|---|\n|", 1) + "|",
    "JSON": lambda t: json.dumps(t.tolist(), indent=1),
    "labelled JSON": lambda t: json.dumps({"elements": NAMES, "table": [[NAMES[x] for x in row] for row in t]}),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_keeps_its_numbering_however_it_is_saved(form, tmp_path):
    table = group("S3").relabelled_table(np.array([1, 4, 0, 2, 5, 3]))
    path = tmp_path / "table.txt"
    path.write_bytes(FORMS[form](table).encode())
    assert np.array_equal(load_group(path).table, table)


def test_numpy_files(tmp_path):
    np.save(path := tmp_path / "table.npy", group("Q8").table + 1.0)
    assert load_group(str(path)).hash == group("Q8").hash
    np.save(path, np.array([{}]), allow_pickle=True)
    with pytest.raises(InputError, match="cannot be read"):
        load_group(path)


def test_labels_without_a_heading_need_the_identity_first():
    assert load_group("1 3 5 7\n3 1 7 5\n5 7 1 3\n7 5 3 1").id == (4, 2)
    with pytest.raises(InputError, match="heading"):
        load_group("a b e\ne a b\nb e a")


@given(groups(12, 3), st.data())
def test_one_changed_entry_is_refused(found, data):
    table, place = found.table.copy(), data.draw(st.integers(0, found.order**2 - 1))
    table.flat[place] = (table.flat[place] + data.draw(st.integers(1, found.order - 1))) % found.order
    with pytest.raises(InputError):
        load_group(_lines(table))


def _soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


@settings(max_examples=400)
@given(_soup(*"abAe1230^-()[],=*/ {}_⁻²\n#@;", "Comm", r"\cdot", "Id"))
def test_fuzzed_relations(text):
    with contextlib.suppress(InputError):
        found = parse_presentation(plain(f"<a,b | {text}>"))
        assert parse_presentation(str(found)).relators == tuple(map(reduced, found.relators))


@settings(max_examples=600)
@given(st.text(max_size=12) | _soup(*'CDSQx^0123(),[]{}<>|:;" \n\t\\.', "GL", "Group", "FreeGroup", "F:=", "/", "[["))
def test_fuzzed_text_gives_a_group_or_a_refusal(text):
    with contextlib.suppress(InputError):
        assert load_group(text).order >= 1
