"""The checker of programs, on a program written by hand and on broken copies of it."""

import copy
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import ROOT, invoke, refusal
from verify.checker.claims import FalseClaim
from verify.checker.program import check_program


def _term(weight, a, b, c):
    return {"weight": weight, "a": a, "b": b, "c": c}


def _addition():
    """Addition modulo 4: the parity, and then cos(π(a + b − c)/2) in four terms."""
    parity, cos, sin = [1, -1, 1, -1], [1, 0, -1, 0], [0, 1, 0, -1]
    terms = [
        (1, parity, parity, parity),
        (1, cos, cos, cos),
        (-1, sin, sin, cos),
        (1, sin, cos, sin),
        (1, cos, sin, sin),
    ]
    return {
        "table": [[(a + b) % 4 for b in range(4)] for a in range(4)],
        "terms": json.loads(json.dumps([_term(*term) for term in terms])),
        "stages": [
            {"terms": [0], "candidates": 2, "cosets": [0, 1, 0, 1]},
            {"terms": [1, 2, 3, 4], "candidates": 1, "cosets": [0, 1, 2, 3]},
        ],
    }


def _lookup(table):
    """A term for each pair, which is right for any table."""
    unit = np.eye(len(table), dtype=int).tolist()
    terms = [_term(1, unit[a], unit[b], unit[c]) for a, line in enumerate(table) for b, c in enumerate(line)]
    return {"table": table, "terms": terms}


def _file(tmp_path, record):
    (tmp_path / "program.json").write_text(json.dumps(record))
    return tmp_path / "program.json"


def test_a_right_program_is_proved_without_torch(tmp_path):
    run = "from verify.cli import main; main(sys.argv[1:], standalone_mode=False)"
    code = f"import sys; {run}; print('torch' in sys.modules)"
    command = [sys.executable, "-c", code, "check", _file(tmp_path, _addition())]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert "all 16 pairs" in printed and "4 > 2 > 1" in printed and printed.endswith("False\n")


@given(st.integers(0, 4), st.sampled_from("abc"), st.integers(0, 3), st.integers(-6, 6))
def test_an_altered_entry_fails_just_when_the_program_is_wrong(term, key, token, value):
    record = _addition()
    del record["stages"]
    record["terms"][term][key][token] = value

    def is_right(i, j):
        scores = [sum(t["weight"] * t["a"][i] * t["b"][j] * t["c"][k] for t in record["terms"]) for k in range(4)]
        return scores.count(max(scores)) == 1 and scores.index(max(scores)) == (i + j) % 4

    try:
        check_program(record)
    except FalseClaim as failure:
        assert not is_right(*map(int, re.search(r"pair \((\d), (\d)\)", str(failure)).groups()))
    else:
        assert all(is_right(i, j) for i in range(4) for j in range(4))


def test_the_command_fails_naming_a_pair(tmp_path):
    record = _addition()
    record["terms"][1]["a"][2] = 1
    printed = invoke("verify", "check", _file(tmp_path, record), status=1).stdout
    assert printed == "The program FAILS at the pair (2, 0): the table's answer, 2, scores lower than 0\n"


def test_a_tie_is_no_proof():
    record = _addition()
    with pytest.raises(FalseClaim, match="ties with"):
        check_program({"table": record["table"], "terms": record["terms"][:1]})


def test_rows_columns_and_answers_may_be_renamed_but_the_table_must_be_a_groups():
    check_program(_lookup([[(2 * a - b + 1) % 5 for b in range(5)] for a in range(5)]))
    loop = [[0, 1, 2, 3, 4], [1, 0, 3, 4, 2], [2, 4, 0, 1, 3], [3, 2, 4, 0, 1], [4, 3, 1, 2, 0]]
    with pytest.raises(FalseClaim, match=r"no group's.*pair"):
        check_program(_lookup(loop))
    with pytest.raises(FalseClaim, match=r"the pair \(0, 0\) and the pair \(0, 1\) have one answer"):
        check_program(_lookup([[0, 0], [1, 1]]))
    with pytest.raises(FalseClaim, match="more answers than rows"):
        check_program({"table": [[0, 1], [2, 0]], "terms": []})


@pytest.mark.parametrize("weight", [2**62, 2**63, 2**64, 10**40])
def test_no_sum_overflows_or_is_rounded(weight):
    record = _addition()
    record["terms"][0]["weight"] = weight  # floats would lose the other terms beside it
    check_program(record)
    # This adds a multiple of 2⁶⁴ to one candidate's scores, which 64-bit integers would not notice.
    record["terms"].append(_term(weight, [4] * 4, [1] * 4, [0, 0, 0, 1]))
    with pytest.raises(FalseClaim, match="pair"):
        check_program(record)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda stages: stages[0].update(cosets=[0, 0, 1, 1]), "not the cosets of a normal subgroup"),
        (lambda stages: stages[0].update(candidates=1), "each coset has 2"),
        (lambda stages: stages[1].update(cosets=[0, 1, 0, 1]), "do not divide"),
        (lambda stages: stages[1].update(terms=[1, 2, 3]), "each term once"),
        (lambda stages: stages[1].update(terms=[1, 2, 3, 99]), "each term once"),
        (lambda stages: stages[1].update(cosets=[0, 1]), "whole number for each answer"),
        (
            lambda stages: (stages[0].update(terms=[]), stages[1].update(terms=[0, 1, 2, 3, 4])),
            r"pair \(0, 0\).*rule out",
        ),
        (
            lambda stages: (stages[0].update(terms=[0, 1]), stages[1].update(terms=[2, 3, 4])),
            "apart from its own coset",
        ),
        (lambda stages: stages.append(3), "must list records"),
    ],
)
def test_a_false_claim_about_a_stage_fails(change, message):
    record = _addition()
    change(record["stages"])
    with pytest.raises(FalseClaim, match=message):
        check_program(record)


_JUNK = st.sampled_from([None, True, 1.0, 0.5, "1", [], {}, [[]], [None], -1, 10**30, float("nan")])


@given(st.data())
def test_junk_anywhere_is_a_false_claim_or_leaves_a_true_program(data):
    record = place = _addition()
    while True:
        key = data.draw(st.sampled_from(list(place) if isinstance(place, dict) else range(len(place))))
        if not isinstance(place[key], dict | list) or data.draw(st.integers(0, 3)) == 0:
            break
        place = place[key]
    place[key] = junk = copy.deepcopy(data.draw(_JUNK))
    try:
        check_program(record)
    except FalseClaim as failure:
        assert "\n" not in str(failure)
    else:
        assert type(junk) is int or (key, junk) == ("stages", [])


def test_a_huge_program_is_refused_at_once(tmp_path):
    n = 200
    table = [[(a + b) % n for b in range(n)] for a in range(n)]
    record = {"table": table, "terms": [_term(10**4000, [1] * n, [1] * n, [1] * n)]}
    assert "too large" in refusal("verify", "check", _file(tmp_path, record))
    assert "too large" in refusal("verify", "check", _file(tmp_path, {"table": [[0] * 5000], "terms": []}))
    (tmp_path / "cut.json").write_text(json.dumps(_addition())[:99])
    assert "not valid JSON" in refusal("verify", "check", tmp_path / "cut.json")
