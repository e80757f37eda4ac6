"""Telling which form a description is in, and handing it to that form's reader.

A wrong guess here can only spoil a refusal's wording, since each reader accepts nothing but its own form.
Readers are imported when they are needed, so that an id costs none of them.
"""

import re
from typing import TYPE_CHECKING, Literal

from algebra.errors import require
from algebra.notation.text import Statement, bare_value, statement
from algebra.smallgroups.catalogue import GroupId

if TYPE_CHECKING:
    from algebra.constructions.concrete import Concrete
    from algebra.notation.tables import Square

MAX_TEXT = 200_000  # characters, of anything but a table

Form = Literal["id", "table", "script", "presentation", "matrices", "permutations", "name"]

_ID = re.compile(r"(?:small\s*group|sg|id)?\s*([(<\[]?)\s*(-?\d{1,9})(?:\s*[,;#_ ]\s*|\.)(-?\d{1,9})\s*([)>\]]?)", re.I)
_SCRIPT = re.compile(r"FreeGroup|freegroup")
_MATRICES = re.compile(
    r"""MatrixGroup | sub\s*<\s*[GS]L
    | (Group\s*\(|[<{]) [\s(]* (\[\s*\[|\[?\s*[mM]atrix)  # wrapped
    | [\s(]*\[\s*\[\s*\[ | \[?\s*[mM]atrix\s*\(\s*[A-Z]  # a list of them, or Sage's
    | [\s(]*\[\s*\[.*?\]\s*,?\s*\][\s)]*(,|\*|mod|over|in|≤)  # the first of several, or one with its ring""",
    re.X | re.S,
)
_PERMUTATIONS = re.compile(
    r"""Permutation | Cycle\s*\( | sub\s*< | Group\s*\(
    | [\s<\[{'"]* (\w+\s*:?=\s*|(e|id|Id|ε)\s*,\s*)? \(\s*(\d+\s*[,)]|\d+\s+\d|\))""",
    re.X,
)
_PRESENTATION = re.compile(r"((FP)?Group|Finitely\s+presented\s+group|\{)?\s*<|[\w\s,]*\|[^|]*\Z", re.I)
_NAME_OVER_LINES = re.compile(r"(?s:[\w.]+\s*\(.*\))\Z|[^\n]*(\s[x×]|[×(])\s*\n|[^\n]*\n\s*×")


def group_id(text: str) -> GroupId | None:
    found = _ID.fullmatch(text) if len(text) < 100 else None
    return (int(found[2]), int(found[3])) if found and found[1] + found[4] in ("", "()", "[]", "<>") else None


def form_of(text: str) -> tuple[Form, Statement]:
    said = statement(text[:MAX_TEXT])
    value = said.value
    if group_id(value) and len(text) <= MAX_TEXT:
        return "id", said
    from algebra.notation.tables import is_framed, rows_repeat

    if _SCRIPT.search(said.whole):
        return "script", said
    if _MATRICES.match(value) and not re.match(r"(Group\s*\()?\s*\[\s*\[\s*\(", value):
        return "matrices", said
    if is_framed(bare_value(text[:MAX_TEXT])) and not re.match(r"\[\s*\[\s*\(\s*\d", value):
        return "table", said
    if _PERMUTATIONS.match(value) and not rows_repeat(text):
        return "permutations", said
    if _PRESENTATION.match(value) and (value.endswith((">", "}")) or not rows_repeat(text)):
        return "presentation", said
    has_rows = "\n" in value or ";" in value
    is_name = not has_rows or (_NAME_OVER_LINES.match(value) and not rows_repeat(text))
    return "name" if is_name else "table", said


def read_table(text: str) -> "Square":
    from algebra.notation.tables import is_framed, parse_table

    return parse_table(value if is_framed(value := bare_value(text)) else text)


def read_description(text: str, form: Form, said: Statement) -> "Concrete":
    """For any form but an id or a table."""
    require(len(text) <= MAX_TEXT, f"the description has {len(text):,} characters, and the limit is {MAX_TEXT:,}")
    if form == "name":
        from algebra.notation.names import read_name

        return read_name(said.value, said.dialect)
    if form == "permutations":
        from algebra.notation.permutations import read_permutations

        return read_permutations(said.value)
    if form == "matrices":
        from algebra.notation.matrices import read_matrices

        return read_matrices(said.value)

    from algebra.constructions.concrete import with_words
    from algebra.notation.presentations import parse_presentation
    from algebra.notation.scripts import run_script
    from algebra.presentations.enumeration import enumerate_group

    presentation = run_script(said.whole) if form == "script" else parse_presentation(said.value)
    table, images = enumerate_group(presentation)
    return with_words(table, presentation.generators, images)
