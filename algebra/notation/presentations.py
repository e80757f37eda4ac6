"""Finding the generators and the relations in a presentation: plain, or as GAP, Magma or Sage write it."""

import re

from algebra.errors import InputError, excerpt
from algebra.notation.words import parse_relations
from algebra.presentations.presentation import Presentation

MAX_GENERATORS = 64

_NAME = r"[^\W\d]\w*"
_BRACKETED = re.compile(r"<([^<>|:;]*)[|:;]([^<>]*)>\Z")
_FREE_GROUP = re.compile(r"\b(\w+)\s*(?:\.?<([^<>]*)>\s*)?:?=\s*FreeGroup\s*\(([^()]*)\)")


def parse_presentation(text: str) -> Presentation:
    names, aliases, relations = _program(text) if "FreeGroup" in text else _bracketed(text)
    if len(names) > MAX_GENERATORS:
        raise InputError(f"the presentation has {len(names)} generators, and the limit is {MAX_GENERATORS}")
    for place, name in enumerate(names):
        if not re.fullmatch(_NAME, name):
            raise InputError(f"{excerpt(name)} cannot name a generator: start with a letter, and list each one")
        if name in names[:place]:
            raise InputError(f"the generator {excerpt(name)} is declared twice")
    numbers = {name: number for number, name in enumerate(names)} | aliases
    return Presentation(tuple(names), tuple(parse_relations(relations, numbers)))


def _names(text: str) -> list[str]:
    return re.findall(r"""[^\s,"'\[\]]+""", text)


def _bracketed(text: str) -> tuple[list[str], dict[str, int], str]:
    found = _BRACKETED.search(text if "<" in text else f"<{text}>")
    if not found or not re.fullmatch(r"(?:[^|]*=)?\s*\w*\s*", text[: found.start()]):
        raise InputError(f"cannot read {excerpt(text)} as a presentation: write <generators | relations>")
    return _names(found[1]), {}, found[2]


def _program(text: str) -> tuple[list[str], dict[str, int], str]:
    """A free group, any names for its generators, and a quotient by a list."""
    text = re.sub(r"#.*|^gap> ?", "", text, flags=re.M).strip().rstrip("; \n")
    unreadable = InputError(f'cannot read {excerpt(text)}: write F := FreeGroup("a","b");; G := F / [ F.1^2, ... ];')
    if not (found := _FREE_GROUP.search(text)):
        raise unreadable
    free, names, rest = found[1], _names(found[2] or found[3]), text[found.end() :]
    if len(names) == 1 and re.fullmatch(r"\d{1,4}", names[0]):
        names = [f"f{number + 1}" for number in range(int(names[0]))]
    aliases = {f"{free}.{number + 1}": number for number in range(len(names))}
    for alias, generator in re.findall(rf"\b({_NAME})\s*:?=\s*({free}\.\d+)\s*(?:;|\n)", rest):
        if generator in aliases:
            aliases[alias] = aliases[generator]
    listed = re.search(rf"\b{free}\s*/\s*({_NAME})\s*(?:;|\Z)", rest)
    patterns = [rf"\b{listed[1]}\s*:?=\s*\[([^;]*)\]"] if listed else []
    patterns += [
        rf"\b{free}\s*/\s*\[([^;]*)\]",
        r'ParseRelators\s*\([^"]*"([^"]*)"',
        rf"quo\s*<\s*{free}\s*\|([^<>]*)>",
    ]
    for pattern in patterns:
        if relations := re.search(pattern, rest):
            return names, aliases, relations[1]
    raise unreadable
