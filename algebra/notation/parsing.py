"""What all the readers share: a grammar that accounts for every character, and a refusal that shows the place."""

from functools import lru_cache
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING, Any

from algebra.errors import InputError, excerpt

if TYPE_CHECKING:
    from lark import Lark, Tree

_CONTEXT = 24  # characters shown on each side of a fault


class Unreadable(InputError):
    """The text breaks a grammar, at `position`."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


@lru_cache(maxsize=32)
def _parser(grammar: str, terminals: tuple[tuple[str, str], ...]) -> "Lark":
    from lark import Lark  # here, since an id or a plain name needs no grammar, and this import takes 40 ms

    source = (Path(__file__).parent / "grammars" / f"{grammar}.lark").read_text(encoding="utf-8")
    return Lark(Template(source).safe_substitute(dict(terminals)), parser="lalr")


def place(text: str, position: int) -> str:
    """A position in words, for a one-line message."""
    before = text[max(0, position - _CONTEXT) : position].lstrip()
    after = text[position : position + _CONTEXT].strip()
    if not after:
        return f"at the end, after {before!r}"
    line = f" on line {1 + text.count(chr(10), 0, position)}" if "\n" in text else ""
    return f"at {after!r}{line}" + (f", after {before!r}" if before else "")


def parse(grammar: str, text: str, what: str, advice: str, **terminals: str) -> "Tree":
    """The tree of the whole text. `terminals` fill in the grammar's $names."""
    from lark import UnexpectedInput, UnexpectedToken

    try:
        return _parser(grammar, tuple(terminals.items())).parse(text)
    except UnexpectedInput as error:
        ended = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        position = len(text) if ended else error.pos_in_stream or 0
        fault = _unbalanced(text) or "it goes wrong"
        message = f"cannot read {excerpt(text)} as {what}: {fault} {place(text, position)}. {advice}"
        raise Unreadable(message, position) from error


def _unbalanced(text: str) -> str | None:
    for opening, closing, kind in ("(", ")", "parenthesis"), ("[", "]", "square bracket"), ("{", "}", "brace"):
        if text.count(opening) != text.count(closing):
            return f"it has an unbalanced {kind}, and goes wrong"
    return None


def fold(tree: "Tree", rules: object) -> Any:
    """Call the method of `rules` that each node is named after, on its children's values, without recursion."""
    from lark import Tree

    values: dict[int, Any] = {}
    for node in tree.iter_subtrees():
        children = [values.pop(id(child)) if isinstance(child, Tree) else child for child in node.children]
        values[id(node)] = getattr(rules, node.data)(*children)
    return values[id(tree)]
