import copy
import json
from collections import Counter
from functools import cache
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algebra import group_from_table, load_group
from algebra.characters import character_table
from algebra.comparison.isomorphism import find_isomorphism
from algebra.comparison.pairs import Comparison
from algebra.group import Group
from algebra.presentations.enumeration import enumerate_group
from algebra.smallgroups.catalogue import quick_table
from algebra.subgroups import find_subgroups
from tests.helpers import group, groups, invoke, refusal
from verify.certificate import certify
from verify.checker.claims import FalseClaim
from verify.checker.pair import check_certificate
from verify.checker.subgroups import all_subgroups


class _Forbidden(Exception):
    pass


def _forbid_the_certifiers_tools(monkeypatch):
    """Each name is looked up in its own module when the tool runs, so no import elsewhere can get round the patch."""
    for name in (
        "store.cache.cache_folder",
        "smallgroups.catalogue.tower_table",
        "subgroups._all_subgroups",
        "characters.linear_characters",
        "comparison.matching._extend",
    ):
        monkeypatch.setattr(f"algebra.{name}", Mock(side_effect=_Forbidden(name)))


@cache
def _text(first, second):
    return json.dumps(certify(group(first), group(second)))


def _certificate(first="64,74", second="64,80"):
    return json.loads(_text(first, second))


@pytest.mark.parametrize(
    "pair",
    [
        *(("64,74", "64,80"), ("54,10", "54,11"), ("64,70", "64,72"), ("216,106", "216,107"), ("D8", "Q8")),
        *(("S4", "SL(2,3)"), ("S3", "A5"), ("C1", "C1"), ("C12", "12,2"), ("A6", "PSL(2,9)"), ("D264", "Q264")),
        ("256,1736", "256,1737"),
    ],
    ids=str,
)
def test_a_true_certificate_passes_without_the_cache(pair, monkeypatch):
    certificate = _certificate(*pair)
    _forbid_the_certifiers_tools(monkeypatch)
    assert check_certificate(copy.deepcopy(certificate)) == certificate


@pytest.mark.parametrize(
    "use",
    [
        lambda: load_group("8,3"),
        lambda: quick_table(8, 3),
        lambda: find_subgroups(Group([[0, 1], [1, 0]])),
        lambda: character_table(Group([[0, 1], [1, 0]])),
        lambda: find_isomorphism(Group([[0, 1], [1, 0]]), Group([[1, 0], [0, 1]])),
    ],
)
def test_the_forbidden_tools_are_really_out_of_reach(use, monkeypatch):
    _forbid_the_certifiers_tools(monkeypatch)
    with pytest.raises(_Forbidden):
        use()


def test_the_cache_is_really_out_of_reach(monkeypatch):
    table = group("8,3").table
    _forbid_the_certifiers_tools(monkeypatch)
    with pytest.raises(_Forbidden, match="cache_folder"):
        group_from_table(table)


@given(groups(100))
def test_the_checker_and_the_certifier_list_the_same_subgroups(found):
    def every(subgroups):
        classes = [frozenset(row.tobytes() for row in found.conjugates(members)) for members in subgroups.members]
        assert list(map(len, classes)) == subgroups.sizes.tolist()
        return Counter(classes)

    assert every(all_subgroups(found)) == every(found.subgroups)


def test_the_checker_lists_insoluble_subgroups_too():
    assert all_subgroups(group("S5")).sizes.sum() == 156


def _swap(values, first, second):
    values[first], values[second] = values[second], values[first]


@pytest.mark.parametrize(
    ("alter", "claim"),
    [
        (lambda x: x.update(verdict="isomorphic"), "verdict"),
        (lambda x: x.update(strict=False), "strict"),
        (lambda x: x.update(strict=1), "strict"),
        (lambda x: x.update(power_maps_differ=[]), "power_maps_differ"),
        (lambda x: x.update(published_screen=False), "published_screen"),
        (lambda x: x.update(also="the groups are simple"), "also"),
        (lambda x: x.pop("b"), "b.relators"),
        (lambda x: _swap(x["bijection"]["classes"], 1, 20), "bijection"),
        (lambda x: _swap(x["witnesses"]["strict"]["irreps"], 9, 10), "witnesses.strict"),
        (lambda x: x["witnesses"].update(table=None), "witnesses.table"),
        (lambda x: x["witnesses"].update(strict=None), "witnesses.strict"),
        (lambda x: x["witnesses"]["power_maps"].update({"2": x["bijection"]}), "witnesses.power_maps.2"),
        (lambda x: x["witnesses"].update(isomorphism=x["b"]["generators"]), "witnesses.isomorphism"),
        (lambda x: x["a"].update(id=[64, 80]), "a.id"),
        (lambda x: x["a"].update(id=None, relators=x["a"]["relators"][:3]), "a.relators"),
        (lambda x: _swap(x["a"]["characters"][12], 1, 15), "a.characters"),
        (lambda x: _swap(x["b"]["indicators"], 0, x["b"]["indicators"].index(-1)), "b.indicators"),
        (lambda x: x["a"]["cosets"]["characters"].pop(), "a.cosets.characters"),
        (lambda x: x["b"]["cosets"].update(min_perm_degree=12), "b.cosets.min_perm_degree"),
    ],
)
def test_an_alteration_fails_and_names_its_claim(alter, claim):
    certificate = _certificate()
    alter(certificate)
    with pytest.raises(FalseClaim) as failure:
        check_certificate(certificate)
    assert failure.value.claim.startswith(claim)


def _promote(weaker, stronger):
    """Offer a true witness for a stronger claim than it shows."""
    return lambda x: x["witnesses"].update({stronger: x["witnesses"][weaker]})


def _outer(certificate):
    """A table bijection of D8 with itself that keeps everything, but is not the identity's."""
    rows = certificate["a"]["characters"]
    classes = [0, 1, 3, 2, 4]
    return {"classes": classes, "irreps": [rows.index([row[x] for x in classes]) for row in rows]}


@pytest.mark.parametrize(
    ("pair", "alter", "reason"),
    [
        (("D8", "Q8"), _promote("table", "indicators"), "does not keep the indicators"),
        (("D8", "Q8"), _promote("table", "strict"), "since a weaker one does not"),
        (("64,228", "64,229"), _promote("indicators", "strict_set"), "core-free permutation characters"),
        (("D8", "Q8"), lambda x: x["witnesses"]["table"].update(more=1), "has classes and irreps"),
        (("D8", "Q8"), lambda x: x.update(bijection=_outer(x)), "not the strongest witness"),
        (("D8", "D8"), lambda x: x["witnesses"].update(strict_set=_outer(x)), "not induced by the isomorphism"),
        (("D8", "D8"), lambda x: x["witnesses"]["isomorphism"].pop(), "one image for each generator"),
        (("C4", "C2"), lambda x: x["witnesses"].update(isomorphism=["a", "1"]), "the orders differ"),
        (("D8", "Q8"), lambda x: x["a"]["class_representatives"].pop(), "not one per class"),
        (("D8", "Q8"), lambda x: _swap(x["a"]["class_representatives"], 0, 1), "first is not the identity"),
        (("D8", "Q8"), lambda x: x["a"]["values"].append([[0, 7]]), "never used"),
        (("D8", "Q8"), lambda x: x.pop("verdict"), "verdict: it is missing"),
        (("D8", "Q8"), lambda x: x["a"].update(id=None, relators=["a^9999999"]), "could not be established"),
    ],
)
def test_each_of_the_checkers_demands_can_fail(pair, alter, reason):
    certificate = _certificate(*pair)
    alter(certificate)
    with pytest.raises(FalseClaim, match=reason):
        check_certificate(certificate)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda table, images: (table[[0, 2, 1, *range(3, 8)]], images), "not a group"),
        (lambda table, images: (table, images[::-1]), "does not hold"),
    ],
)
def test_a_faulty_enumeration_is_caught(spoil, reason, monkeypatch):
    certificate = _certificate("D8", "Q8")
    monkeypatch.setattr("verify.checker.group.enumerate_group", lambda *given: spoil(*enumerate_group(*given)))
    with pytest.raises(FalseClaim, match=reason):
        check_certificate(certificate)


@pytest.mark.parametrize(("pair", "missed"), [(("D8", "Q8"), "table"), (("27,3", "27,4"), "indicators")])
def test_a_finder_that_misses_a_bijection_is_caught(pair, missed, monkeypatch):
    """Such a certificate is consistent throughout. Only searching again exposes it."""
    monkeypatch.setattr(Comparison, missed, None)
    with pytest.raises(FalseClaim, match=f"witnesses.{missed}.*but one does"):
        check_certificate(json.loads(json.dumps(certify(*map(group, pair)))))


def test_a_finder_that_misses_an_isomorphism_is_caught(monkeypatch):
    monkeypatch.setattr("verify.certificate.find_isomorphism", lambda *_: None)
    with pytest.raises(FalseClaim, match=r"witnesses\.isomorphism"):
        check_certificate(certify(group("S4"), group("S4")))


def _leaves(value, path=()):
    if not isinstance(value, dict | list) or not value:
        return [path]
    keys = value if isinstance(value, dict) else range(len(value))
    return [leaf for key in keys for leaf in _leaves(value[key], (*path, key))]


@settings(max_examples=200)
@given(st.data(), st.sampled_from([None, -1, 2.5, 10**30, "a^", "", [], {}, [[0]], "next"]))
def test_no_leaf_can_be_changed(data, new):
    certificate = parent = _certificate("27,3", "27,4")
    *path, last = data.draw(st.sampled_from([leaf for leaf in _leaves(certificate) if leaf != ("format",)]))
    for key in path:
        parent = parent[key]
    new = parent[last] + 1 if new == "next" and isinstance(parent[last], int) else new
    if parent[last] != new:
        parent[last] = new
        with pytest.raises(FalseClaim):
            check_certificate(certificate)


def test_the_commands(tmp_path):
    path = tmp_path / "certificate.json"
    invoke("pair", "D8", "Q8", "--out", path, status=1)
    assert "Every claim holds" in invoke("check", path).stdout
    stated = json.loads(path.read_text())
    path.write_text(json.dumps(stated, indent=2, sort_keys=True), encoding="utf-16")
    invoke("check", path)
    path.write_text(json.dumps(stated | {"verdict": "matched"}))
    assert "FAILS at verdict" in invoke("check", path, status=1).stdout
    for content, cause in ((json.dumps(stated | {"format": 2}), "upgrade"), ("", "JSON"), ("[1]", "not a certificate")):
        path.write_text(content)
        assert cause in refusal("check", path)


def test_a_certificate_never_replaces_its_own_input(tmp_path):
    (table := tmp_path / "table.csv").write_text("0,1\n1,0\n")
    assert "overwrite" in refusal("pair", table, "C2", "--out", table)
