"""A presentation in angle brackets, as papers, Magma and Sage write it."""

from collections.abc import Sequence

from algebra.errors import excerpt, require
from algebra.notation.parsing import parse
from algebra.notation.words import parse_relations
from algebra.presentations.presentation import Presentation

MAX_GENERATORS = 64


def check_generators(names: Sequence[str]) -> None:
    require(
        len(names) <= MAX_GENERATORS, f"the presentation has {len(names)} generators, and the limit is {MAX_GENERATORS}"
    )
    for position, name in enumerate(names):
        require(name not in names[:position], f"the generator {excerpt(name)} is declared twice")


def parse_presentation(text: str) -> Presentation:
    generators, relations = parse("presentations", text, "a presentation", "Write <a,b | a^4, b^2, (ab)^2>").children
    names = tuple(map(str, generators.children))
    check_generators(names)
    return Presentation(names, tuple(parse_relations(str(relations or "").strip(), names)))
