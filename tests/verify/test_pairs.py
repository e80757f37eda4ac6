import json
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

from algebra import group_from_table
from algebra.comparison.invariants import Profile
from algebra.comparison.isomorphism import GroupStructure, find_isomorphism
from algebra.comparison.matching import find_match
from algebra.comparison.pairs import Comparison
from algebra.group import Group
from benchmarks.agreement import screen_lists
from tests.helpers import DATA, ROOT, group, groups, invoke, invoke_json, refusal
from verify import search as searching
from verify.certificate import certify, compare
from verify.checker.refute import Table, bijection_exists, group_structure


def _groups(pair):
    return [group("{},{}".format(*pair[side])) for side in "ab"]


def _agrees_with_gap(pair):
    found = certify(*_groups(pair))
    stops = {"different-tables": "same_table", "indicator-flip": "bijection_keeps_indicators"}
    stops |= {"coset-distinguished": "study_clean"}
    assert found["verdict"] == next((verdict for verdict, key in stops.items() if not pair[key]), "matched")
    ours = [found[key] for key in ("published_screen", "strict", "power_maps_differ", "brauer_pair")]
    assert ours == [pair[key] for key in ("study_clean", "strict_multiset", "power_maps_differ", "brauer_pair")]
    assert bool(found["witnesses"]["strict_set"]) == pair["strict_set"]
    assert (found["bijection"] is None) == (not pair["same_table"])


@pytest.mark.parametrize("pair", json.loads((DATA / "pairs.json").read_text()), ids=lambda x: f"{x['a']}{x['b']}")
def test_verdicts(pair):
    _agrees_with_gap(pair)


def test_coset_invariants(shared):
    for pair in json.loads((shared / "oracle/pairs.json").read_text()):
        found = compare(*_groups(pair))
        assert (found.first.coset_scalars == found.second.coset_scalars) == pair["same_coset_scalars"]
        assert (found.first.templates == found.second.templates) == pair["same_template_set"]
        assert [len(side.coset_counts) for side in (found.first, found.second)] == pair["distinct_corefree_characters"]


def test_brauer_pairs_and_near_misses(shared):
    traps = json.loads((shared / "oracle/brauer_pairs.json").read_text())
    for pair in traps["brauer_pairs"]:
        _agrees_with_gap(pair)
    for pair in traps["same_degrees_and_class_sizes"] + traps["same_sorted_rows_and_columns"]:
        sides = (searching._profile(searching._proved_characters(*pair[side])) for side in "ab")
        assert Comparison(*sides).verdict == "different-tables", pair


def test_the_search_finds_gaps_brauer_pairs_among_their_neighbours(shared, empty_cache):
    expected = json.loads((shared / "oracle/brauer_pairs.json").read_text())["brauer_pairs"]
    indices = sorted({pair[side][1] + step for pair in expected for side in "ab" for step in (0, 1)})
    found = [x for x in searching._pairs(256, searching._compared((256, indices))) if x.brauer_pair]
    assert sorted((*x.a, *x.b, x.published_screen, x.strict) for x in found) == [
        (*x["a"], *x["b"], x["study_clean"], x["strict_multiset"]) for x in expected
    ]


def test_a_relabelled_copy_is_isomorphic():
    first = group("64,74")
    found = certify(first, first.relabelled(np.random.default_rng(0).permutation(64)))
    assert (found["verdict"], found["strict"], found["power_maps_differ"]) == ("isomorphic", True, [])


def test_a_table_s_certificate_does_not_depend_on_how_the_cache_first_met_it(tmp_path, monkeypatch):
    first, numbers = group("16,3"), np.random.default_rng(0).permutation(16)
    monkeypatch.setenv("IRREPSCOPE_CACHE", str(tmp_path / "as a table"))
    expected = certify(first, group_from_table(first.relabelled_table(numbers)))
    monkeypatch.setenv("IRREPSCOPE_CACHE", str(tmp_path / "as a relabelling"))
    copy = first.relabelled(numbers)
    assert certify(first, group_from_table(copy.table)) == expected
    assert certify(first, copy) == expected


def test_both_searches_tell_the_groups_of_order_16_apart():
    for first, second in combinations((group(f"16,{index}") for index in range(1, 15)), 2):
        assert find_isomorphism(first, second) is None
        assert not bijection_exists(group_structure(first), group_structure(second), 16)


@given(groups(64), st.integers(0, 99))
def test_the_checkers_search_finds_an_isomorphism_that_exists(found, seed):
    shuffled = Group(found.relabelled_table(np.random.default_rng(seed).permutation(found.order)))
    assert bijection_exists(group_structure(found), group_structure(shuffled), found.order)


def test_the_checkers_search_backtracks():
    """Refinement cannot tell a hexagon's corners from two triangles', so the first choice here is a wrong one."""

    def cycles(*lengths):
        edges = block_diag(*(np.roll(np.eye(n, dtype=int), 1, 0) + np.eye(n, dtype=int) for n in lengths))
        return [Table(edges, np.zeros(12, dtype=int), []).signature]

    assert bijection_exists(cycles(6, 3, 3), cycles(3, 3, 6), 12)
    assert not bijection_exists(cycles(6, 3, 3), cycles(6, 6), 12)


def test_colliding_colours_cannot_give_a_false_match(monkeypatch):
    monkeypatch.setattr(GroupStructure, "first_colours", lambda self: np.zeros(self.group.order, dtype=np.uint64))
    monkeypatch.setattr(GroupStructure, "recolour", lambda self, colours: colours * np.uint64(3) + np.uint64(2))
    cyclic, other = group("4,1"), group("4,2")
    assert find_match(GroupStructure(cyclic), GroupStructure(other)) is None
    assert find_match(GroupStructure(cyclic), GroupStructure(cyclic.relabelled([2, 0, 3, 1]))) is not None


def test_subgroups_are_not_listed_when_the_verdict_does_not_need_them():
    sides = (Profile(group(text).characters, lambda: pytest.fail("listed")) for text in ("D8", "Q8"))
    assert Comparison(*sides).verdict == "indicator-flip"


def test_search_agrees_with_gap(shared):
    screen = json.loads((shared / "oracle/screen.json").read_text())
    found = screen_lists(searching.search(range(1, 128), workers=1))
    for name in found.keys() - {"same_table"}:
        assert found[name] == {tuple(map(tuple, pair)) for pair in screen[name] if pair[0][0] < 128}


def test_search_and_its_filters():
    def listed(*options):
        pairs = invoke_json("search", "--orders", "8,64", "--workers", 2, *options)["pairs"]
        return [(x["a"][1], x["b"][1]) for x in pairs]

    assert listed() == [(74, 80), (228, 229), (236, 240), (241, 242)]
    assert listed("--strict") == [(74, 80)]
    assert {(3, 4), (60, 65)} < set(listed("--verdict", "indicator-flip"))
    assert len(listed("--verdict", "any")) == 202
    assert listed("--brauer") == []


def test_an_interrupted_search_continues(empty_cache, monkeypatch):
    proved, built = searching._proved_characters, []

    def interrupted(order, index):
        built.append(order)
        if order == 48 and built.count(48) == 1:
            raise KeyboardInterrupt
        return proved(order, index)

    monkeypatch.setattr(searching, "_proved_characters", interrupted)
    invoke("search", "--orders", "27,32,48", "--workers", 1, status=130)
    assert len(invoke_json("search", "--orders", "27,32,48", "--workers", 1)["pairs"]) == 1
    assert set(built[built.index(48) :]) == {48}


def test_exit_statuses():
    assert "Verdict: matched" in invoke("pair", "64,74", "64,80").stdout
    assert "Verdict: indicator-flip" in invoke("pair", "D8", "Q8", status=1).stdout
    assert invoke_json("pair", "S3", "C7", status=1)["bijection"] is None
    assert "267" in refusal("pair", "64,74", "64,268")
    assert "21-255" in refusal("search", "--orders", "many")
    assert "1-256" in refusal("search", "--orders", "1-999")


def test_the_character_table_is_printed_exactly():
    rows = invoke_json("group", "C3", "--table")["character_table"]
    assert sorted(rows) == [["1", "1", "1"], ["1", "E(3)", "E(3)^2"], ["1", "E(3)^2", "E(3)"]]


def test_the_pair_command_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "verify", "pair", "64,74", "64,80"]
    imports = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "numpy" in loaded and not loaded & {"torch", "sympy", "scipy", "networkx", "lark", "pandas"}
