"""Groups as people write them. Text is parsed, never evaluated."""

import os
import re
from pathlib import Path

import numpy as np

from algebra.arrays import Integers
from algebra.errors import InputError, excerpt
from algebra.group import Group
from algebra.laws.axioms import check_axioms
from algebra.naming import Namer, renumbered, word_names
from algebra.notation.text import plain
from algebra.smallgroups.identify import identify
from algebra.verified import VerifiedGroup, catalogue_group

MAX_TEXT = 200_000  # characters, of anything but a table

_ID = re.compile(r"(?:small\s*group|sg|id)?\s*[(<\[]?\s*(-?\d{1,9})\s*[,;#_ ]\s*(-?\d{1,9})\s*[)>\]]?", re.I)
_PRESENTATION = re.compile(r"\||FreeGroup|<[^<>]*[:;][^<>]*>")
_FILE_NAME = re.compile(r"[^\n|<]*\.(csv|tsv|txt|json|npy)", re.I)


def load_group(text: str | os.PathLike[str]) -> VerifiedGroup:
    """The group that an id, a name, a presentation, permutations or a Cayley table describes, or a file of one.

    A table keeps its own numbering, and element k of the name Cn is the residue k. Any other group that is
    found in the catalogue takes the catalogue's numbering.
    """
    if not isinstance(text, str | os.PathLike):
        raise InputError(f"a group is given as text or a path, not as {type(text).__name__}")
    source = os.fspath(text)
    # A file that happens to be called S5 does not hide that group; ./S5 reaches it.
    if os.path.isfile(source) and (source is not text or not re.fullmatch(r"[A-Za-z]{1,3}\d+", source)):
        return _from_file(Path(source))
    if source is not text or _FILE_NAME.fullmatch(source[:4096]):
        raise InputError(f"there is no file {excerpt(source, 200)}")
    return _from_text(source)


def _from_file(path: Path) -> VerifiedGroup:
    from algebra.notation.tables import read_file

    try:
        content = read_file(path)
        return _from_text(content) if isinstance(content, str) else _from_square(*content)
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error


def _from_text(text: str) -> VerifiedGroup:
    text = text.strip()
    if not text:
        raise InputError("no group is given: write an id such as 64,74, or a name such as S5")
    short = plain(text[:MAX_TEXT])
    if found := _ID.fullmatch(short) if len(short) < 100 else None:
        return catalogue_group(int(found[1]), int(found[2]))

    from algebra.notation import names, permutations, tables

    if tables.is_table(text):
        return _from_square(*tables.parse_table(text))
    if len(text) > MAX_TEXT:
        raise InputError(f"the description has {len(text):,} characters, and the limit is {MAX_TEXT:,}")
    if (generators := permutations.parse_permutations(short)) is not None:
        return _catalogued(permutations.permutation_table(generators))
    if _PRESENTATION.search(short) or short.startswith("<"):
        from algebra.notation.presentations import parse_presentation
        from algebra.presentations.enumeration import enumerate_group

        given = parse_presentation(short)
        table, images = enumerate_group(given)
        return _catalogued(table, lambda: word_names(Group(table), given.generators, images.tolist()))
    table = names.named_table(short)
    residues = np.arange(len(table))
    return VerifiedGroup(table) if (table[-1] == np.roll(residues, 1)).all() else _catalogued(table)


def _from_square(table: Integers, labels: list[str]) -> VerifiedGroup:
    check_axioms(Group(table), labels)
    return VerifiedGroup(table, namer=lambda: labels)


def _catalogued(table: Integers, namer: Namer | None = None) -> VerifiedGroup:
    found = identify(Group(table))
    if found is None:
        return VerifiedGroup(table, namer=namer)
    return catalogue_group(*found[0], namer and renumbered(namer, found[1]))
