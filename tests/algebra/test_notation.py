import contextlib
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algebra import InputError, load_group
from algebra.comparison.isomorphism import find_isomorphism
from algebra.errors import WorkLimit
from algebra.group import Group
from algebra.notation.names import read_name
from algebra.notation.permutations import read_permutations
from algebra.notation.presentations import parse_presentation
from algebra.notation.text import plain
from algebra.presentations.enumeration import enumerate_group
from algebra.presentations.presentation import reduced
from algebra.presentations.presenting import find_presentation
from algebra.smallgroups.catalogue import presentation, quick_table
from algebra.smallgroups.identify import identify
from tests.helpers import DATA, group, ids

SPELLINGS = {
    (8, 3): [
        *(
            "8,3",
            " smallgroup( 8 , 3 ); ",
            "[8, 3]",
            "8_3",
            "d8",
            "D_{8}",
            "D₈",
            "> D8",
            "sage: gap.DihedralGroup(8)",
            "DihedralGroup(8)",
        ),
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
    (4, 2): ["V4", "Klein four-group", "dihedral group of order 4", "0 1 2 3; 1 0 3 2; 2 3 0 1; 3 2 1 0"],
    (1, 1): ["1", "trivial group", "S1", "A2", "C2^0", "< | >", "()", "[[0]]"],
    (256, 1736): ["256,1736", "256.1736"],
    (256, 56092): ["C2^8"],
    (256, 539): ["D256", "<r,s | r^128, s^2, (rs)^2>"],
    (14, 1): ["D7", "Dih7", "C7:C2", "sage: DihedralGroup(7)"],
    (8, 1): ["Z/2^3", r"\mathbb{Z}_{2^3}", "GF(9)^*"],
    (16, 13): ["C4∘D8", "Q8 o C4"],
    (60, 9): ["A4_x_Z5"],
    (20, 3): [
        "F20",
        "Hol(C5)",
        "Aff(5)",
        r"\langle a,b \mid a^5=1 \quad b^4=1 \\ ba=a^2b \rangle",
        "<a,b | a^5=1  b^4=1  a^b=a^2>",
    ],
    (12, 3): ["(123), (1 2)(3 4)", "(1,2,3), (1,2)\n  (3,4)", "PermutationGroup([(1,2,3), [(1,2),(3,4)]])"],
    (84, 1): ["<a,b,c | a^3, abcac'bc^2, ac = b>"],
    (36, 1): ["<x,y | y^-2 x^-4 y^-2 x^4, y^4 x^-1 y x^5 y^-5 x^-4 y^4 x>"],
}


@pytest.mark.parametrize(("text", "expected"), [(text, key) for key, texts in SPELLINGS.items() for text in texts])
def test_spellings(text, expected):
    assert load_group(text).id == expected


def test_every_sampled_kind(shared, monkeypatch):
    monkeypatch.setattr(enumerate_group, "__defaults__", (4_000_000,))  # give up on the infinite groups sooner
    for case in json.loads((shared / "notation.json").read_text(encoding="utf-8")):
        if isinstance(case["expect"], str):
            with pytest.raises(InputError):
                load_group(case["input"])
        else:
            found = load_group(case["input"])
            assert case["expect"] in ({"order": found.order}, list(found.id or ())), case


def test_every_pasted_kind(shared):
    for case in json.loads((shared / "pasted/groups.json").read_text(encoding="utf-8")):
        if case["kind"] == "hard-enumeration":  # both are among the spellings above, and take seconds
            continue
        try:
            found = load_group(case["input"])
        except InputError:
            assert case["must"] != "read", case
        else:
            assert case["expect"] == {"order": found.order, "id": found.id and list(found.id)}, case


def _stored(name):
    return json.loads((DATA / name).read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", _stored("descriptions.json"), ids=lambda case: case["text"][:30])
def test_descriptions_in_many_styles_give_gaps_answer_or_a_refusal(case):
    if case["is_read"]:
        assert list(load_group(case["text"]).id) == case["id"]
    else:
        with pytest.raises(InputError):
            load_group(case["text"])


class _WithoutIrreps(Group):
    def __init__(self, table, namer):
        super().__init__(table)


@pytest.mark.parametrize(("text", "start"), _stored("numberings.json").items())
def test_numberings_are_those_of_the_first_release(text, start, monkeypatch):
    """Stored studies are found by their table's hash."""
    monkeypatch.setattr("algebra.notation.VerifiedGroup", _WithoutIrreps)
    assert load_group(text).hash.startswith(start)


@given(st.integers(1, 56092), st.integers(0, 99))
@settings(max_examples=8)
def test_a_shuffled_table_of_order_256_is_identified(index, seed):
    shuffled = Group(quick_table(256, index)).relabelled_table(np.random.default_rng(seed).permutation(256))
    assert identify(Group(shuffled))[0] == (256, index)


def test_an_entry_stored_without_its_id_gets_one(empty_cache, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("algebra.verified.identify", lambda _: None)
        assert load_group("D256").id is None
    assert load_group("D256").id == (256, 539)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no group"),
        ("64,268", "only 267 groups"),
        ("512,1", "catalogue ends"),
        ("D4", "D8 or Dih4 .* or V4"),
        ("C2 x D_6", "D12 or Dih6 .* or S3"),
        ("G = DihedralGroup(8)", "D16 or Dih8 .* or D8"),
        ("D5 x D8", "odd D"),
        ("C13:C4", r"fits 2: \(52,1\), \(52,3\)\."),
        ("((C4 x C2) : C4) : C2", r"\(64,74\).*\(64,80\)"),
        ("C3 x C3 : C2", r"\(18,3\), \(18,4\)\. Add brackets"),
        ("D8 * Q8", r"\(32,50\), \(64,230\)"),
        ("C4.C2", r"\(8,1\), \(8,4\)"),
        ("C5:C3", "no group fits"),
        ("C2^5:C31", "too many automorphisms"),
        ("C2 wr D8", "how its second group acts"),
        ("F7", r"GF\(7\).*AGL\(1,7\)"),
        ("Heis(4)", r"Z/4 or GF\(4\)"),
        ("M11", "order 7920"),
        ("113", "C113"),
        ("U_8", "roots of unity"),
        ("mod 32", "unknown name"),
        ("abelian group", "takes a list"),
        ("(1,2), (2,3), ...", r"at '\.\.'"),
        ("C1 2", "at '2', after 'C1 '"),
        ("3^{1+2}", r"at '\+2}'"),
        ("C2 x Foo3", "unknown name at 'Foo3'"),
        ("<a,b | a^4, b^2\n(ab)^2>", "whether a new relation starts"),
        ("<a,b | a^4 = 1 b^2 = 1 abab = 1>", r"at 'b\^2 = 1"),
        ("<r,s | s^2, srsr>", "infinite order"),
        ("F := FreeGroup(1);; G := F/[F.1^4];; D := DerivedSubgroup(G);", "DerivedSubgroup"),
        ("F := FreeGroup(1);; r := [F.1^4, F.1^2];; Remove(r);; G := F/r;", "Remove"),
        ("(1,2)\n(3,4)", "one permutation or several"),
        ("(123), (1 10)", "one point or several"),
        ("[[1,1],[0,1]], [[0,1],[1,0]]", "mod n"),
        ("[[1,1],[1,1]] mod 3", "no inverse"),
        ("Group([[1,1048576],[0,1]])", "grow without bound"),
        ("Group([[Z(3),0],[0,Z(5)]])", "one ring"),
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
    assert read_permutations("(1,2)(2,3)").namer()[1] == "(1,3,2)"  # 1 goes to 2, and then to 3


def test_a_cyclic_name_numbers_by_residue():
    assert (load_group("C12").table == np.add.outer(range(12), range(12)) % 12).all()


@given(ids(255))
def test_enumerating_cosets_agrees_with_the_catalogues_towers(found):
    table, _ = enumerate_group(parse_presentation(str(presentation(*found))))
    assert find_isomorphism(Group(table), group("{},{}".format(*found))) is not None


@pytest.mark.parametrize("name", ["A6", "D300", "SL(2,3) x C13"])
def test_a_presentation_is_found_for_a_table(name):
    given = Group(read_name(name).table)
    assert find_isomorphism(Group(enumerate_group(find_presentation(given)[0])[0]), given) is not None


def _soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


@settings(max_examples=400)
@given(_soup(*"abAe1230^-()[],=*/ {}_⁻²\n#@;", "Comm", r"\cdot", "Id"))
def test_fuzzed_relations(text):
    with contextlib.suppress(InputError):
        found = parse_presentation(plain(f"<a,b | {text}>"))
        assert parse_presentation(str(found)).relators == tuple(map(reduced, found.relators))


@settings(max_examples=600)
@given(
    st.text(max_size=12)
    | _soup(
        *'CDSQx^0123(),[]{}<>|:;" \n\t\\.', "GL", "Group", "FreeGroup", "F:=", "/", "[[", "]]", "wr", "mod", "Z(", "^*"
    )
)
def test_fuzzed_text_gives_a_group_or_a_refusal(text):
    with contextlib.suppress(InputError):
        assert load_group(text).order >= 1
