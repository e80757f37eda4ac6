"""Cayley tables, as people save them and as tools print them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algebra import InputError, load_group
from algebra.notation import load_table
from tests.helpers import group, groups


def _lines(rows, separator=","):
    return "\n".join(separator.join(map(str, row)) for row in rows)


def _headed(table, names, corner="*"):
    return [[corner, *names], *([name, *(names[x] for x in row)] for name, row in zip(names, table, strict=True))]


def _products(table):
    return [(a, b, table[a, b]) for a in range(len(table)) for b in range(len(table))]


def _as_gap_prints(table):
    text = "[ " + ",\n  ".join("[ " + ", ".join(f"{x:3}" for x in row) + " ]" for row in table + 1) + " ]"
    return "\n".join(
        "\\\n".join(line[first : first + 17] for first in range(0, len(line), 17)) for line in text.split("\n")
    )


def _as_sage_prints(table):
    rows = (f"{'abcdef'[a]}| {' '.join('abcdef'[x] for x in row)}" for a, row in enumerate(table))
    return "\n".join(["*  a b c d e f", " +------------", *rows])


def _as_tex(table):
    rows = _lines(_headed(table, [f"${name}$" for name in NAMES], r"$\cdot$"), " & ").replace("\n", " \\\\ \\hline\n")
    return f"\\begin{{tabular}}{{c|*{{6}}{{c}}}}\n{rows}\n\\end{{tabular}}"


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
    "NumPy's repr": lambda t: repr(t.astype(np.int16)),
    "NumPy's, wrapped": lambda t: np.array2string(t, max_line_width=9),
    "torch": lambda t: repr(t).replace("array", "tensor").replace("])", "], device='cuda:0')"),
    "GAP": _as_gap_prints,
    "GAP, assigned": lambda t: f"gap> T := {_as_gap_prints(t)};;",
    "Mathematica": lambda t: str((t + 1).tolist()).replace("[", "{").replace("]", "}"),
    "Sage": _as_sage_prints,
    "TeX": _as_tex,
    "Markdown, in bold": lambda t: _lines((["", f"**{row[0]}**", *row[1:], ""] for row in _headed(t, NAMES, "x")), "|"),
    "products": lambda t: _lines(_products(t)),
    "products, backwards": lambda t: _lines(_products(t)[::-1], "\t"),
    "products, titled": lambda t: "My data\n\nleft;right;answer\n" + _lines(_products(t), ";"),
    "products, in other columns": lambda t: "ab,b,a\n" + _lines(row[::-1] for row in _products(t)),
    "fenced": lambda t: f"```json\n{t.tolist()}\n```",
    "products, from pandas": lambda t: pd.DataFrame(_products(t)).to_csv(),
    "products, as equations": lambda t: "\n".join("{} * {} = {}".format(*x) for x in _products(t)),
    "products, as tight equations": lambda t: "\n".join("{}*{}={}".format(*x) for x in _products(t)),
    "products, labelled": lambda t: _lines([NAMES[x] for x in row] for row in _products(t)),
    "products, as prefixes": lambda t: (
        "seed,input,target\n" + "\n".join(f"0,{a} {b},{a} {c}" for a, b, c in _products(t))
    ),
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


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (_lines(_products(np.array([[0, 1, 2], [1, 2, 0], [2, 0, 1]]))[:-1]), "lacks 1 of the 9 products"),
        ("0,0,0\n0,1,1\n1,0,1\n1,1,0\n1,1,1\n0,0,0", "two different products of '1' and '1'"),
        (repr(np.zeros((40, 40), dtype=int)), "in place of some entries"),
        ("array([[0, 1], [1, 0]]).T", r"at '\.T'"),
        ("[[0,1,0],[1,1,2],[0,2,2]]", "not a group: the row of 0 lacks 2"),
        ("S4\nS4", "alone is no Cayley table"),
        ("[[0,1],[1]]", "row|square"),
        ("[[0,1,2],[1,2,0],[2,0,7]]", "distinct entries"),
        ("a,e\ne,a,b,b", "row|square"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InputError, match=cause):
        load_group(text)


@pytest.mark.parametrize("operation", [np.subtract, np.multiply])
@pytest.mark.parametrize("form", ["tabs", "pandas", "labelled", "products", "JSON"])
def test_a_table_that_is_no_groups_can_still_be_loaded(operation, form):
    table = operation.outer(range(6), range(6)) % 6
    assert np.array_equal(load_table(FORMS[form](table)), table)
    assert load_table("S3") is None


def test_a_table_keeps_its_labels_as_names():
    assert load_group(_as_tex(group("S3").table)).element_names == tuple(NAMES)


def test_the_pasted_files(shared):
    expected = {"gap_generators.txt": (64, 74), "gap_table.txt": (32, 7)}
    expected |= dict.fromkeys(["sage_table.txt", "table.tex", "table.md"], (12, 3))
    assert {name: load_group(shared / "pasted" / name).id for name in expected} == expected
