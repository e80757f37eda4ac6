"""Groups as people write them. Text is parsed, never evaluated, and what is not understood is refused."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, cast

from algebra.arrays import Integers
from algebra.errors import InputError, excerpt, require
from algebra.group import Group
from algebra.laws.axioms import check_axioms
from algebra.naming import is_residue_table, renumbered
from algebra.notation.forms import form_of, group_id, read_description, read_table
from algebra.smallgroups.catalogue import GroupId
from algebra.smallgroups.identify import identify
from algebra.verified import GroupLike, VerifiedGroup, catalogue_group

if TYPE_CHECKING:
    from algebra.notation.tables import Square

# A described group up to this order takes the catalogue's numbering. Stored studies are found by their table's
# hash, so this stays where it is, although groups of order 256 are identified too.
_LARGEST_RENUMBERED = 255

_FILE_NAME = re.compile(r"[^\n|<]*\.(csv|tsv|txt|json|npy|tex|md|g|gap|sage)", re.I)


def load_group(text: GroupLike) -> VerifiedGroup:
    """The group that some text describes, or that a file holds.

    Args:
        text: An id, a name, a product, a presentation, permutations, matrices or a Cayley table, or the path of a
            file that holds one of them. docs/groups.md shows each form. An id may also be a pair of numbers,
            and a group is given back as it is.

    Returns:
        The group, with its characters and irreps proved. A table keeps its own numbering, and element k of Cn is the
        residue k. Any other group of order below 256 takes the catalogue's numbering.

    Raises:
        InputError: If any part of the text is not understood, if it fits several groups, or if the group is too
            large. The message names the cause.

    >>> load_group("C7:C3").id
    (21, 1)
    """
    if isinstance(text, VerifiedGroup):
        return text
    return _read("{},{}".format(*cast(GroupId, text)) if is_id(text) else text, _from_text, _from_square)


def is_id(value: object) -> bool:
    """Whether it is a pair of whole numbers, such as (64, 74)."""
    return isinstance(value, list | tuple) and len(value) == 2 and all(type(part) is int for part in value)


def load_table(text: str | os.PathLike[str]) -> Integers | None:
    """The square table that some text or a file holds, numbered as `load_group` would, whatever its operation.

    No group axiom is checked. The result is None if the text is not a table, but an id, a name or the like.

    >>> load_table("0 0; 0 1").tolist()
    [[0, 0], [0, 1]]
    """

    def from_text(text: str) -> Integers | None:
        return read_table(text).table if form_of(text)[0] == "table" else None

    return _read(text, from_text, lambda square: square.table)


def _read[Result](
    given: object, from_text: Callable[[str], Result], from_square: Callable[["Square"], Result]
) -> Result:
    if not isinstance(given, str | os.PathLike):
        raise InputError(
            f'a group is text such as "S5", an id such as (64, 74) or a path, not {excerpt(repr(given))}. '
            "For a Cayley table in an array, use group_from_table"
        )
    source, is_path = os.fspath(given), not isinstance(given, str)
    # A file that happens to be called S5 does not hide that group; ./S5 reaches it.
    if not os.path.isfile(source) or (not is_path and re.fullmatch(r"[A-Za-z]{1,3}\d+", source)):
        require(not is_path and not _FILE_NAME.fullmatch(source[:4096]), f"there is no file {excerpt(source, 200)}")
        return from_text(_unfenced(source))
    from algebra.notation.tables import read_file

    try:
        content = read_file(Path(source))
        return from_text(_unfenced(content)) if isinstance(content, str) else from_square(content)
    except InputError as error:
        raise type(error)(f"{source}: {error}") from error


def _unfenced(text: str) -> str:
    """Without the white space around it, or Markdown's fence for code."""
    fenced = re.fullmatch(r"```\w*\s*\n(.*)```", text.strip(), re.S)
    return (fenced[1] if fenced else text).strip()


def _from_square(square: "Square") -> VerifiedGroup:
    check_axioms(Group(square.table), square.labels)
    return VerifiedGroup(square.table, namer=lambda: square.labels)


def _from_text(text: str) -> VerifiedGroup:
    require(text, "no group is given: write an id such as 64,74, or a name such as S5")
    form, said = form_of(text)
    if form == "id" and (found_id := group_id(said.value)):
        return catalogue_group(*found_id)
    if form == "table":
        return _from_square(read_table(text))
    table, namer, _ = read_description(text, form, said)
    keeps_numbering = len(table) > _LARGEST_RENUMBERED or (form == "name" and is_residue_table(table))
    if keeps_numbering or not (found := identify(Group(table))):
        return VerifiedGroup(table, namer=namer)
    return catalogue_group(*found[0], renumbered(namer, found[1]))
