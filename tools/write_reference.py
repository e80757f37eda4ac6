"""Write docs/reference.md from the docstrings of the public names: python -m tools.write_reference"""

import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import irrepscope
from irrepscope import figures

PAGE = Path(__file__).parents[1] / "docs/reference.md"

INTRODUCTION = """\
# Python reference

These are the names that `import irrepscope as ir` gives. The [tutorial](tutorial.md) shows them at work, and the
[glossary](glossary.md) defines the terms. The command `python -m tools.write_reference` writes this page from the
docstrings, so change those and not this.
"""


def _call(name: str, function: Any) -> str:
    """The signature, without annotations and without `self`."""
    parameters = [x for x in inspect.signature(function).parameters.values() if x.name not in ("self", "cls")]
    plain = inspect.Signature([x.replace(annotation=inspect.Parameter.empty) for x in parameters])
    return name + re.sub(r"<function [^=]*? at 0x\w+>", "...", str(plain))


def _paragraphs(documented: Any) -> Iterator[str]:
    """A docstring as Markdown: an example becomes code, and lines such as `name: meaning` become a list."""
    for paragraph in (inspect.getdoc(documented) or "").split("\n\n"):
        if paragraph.startswith(">>>"):
            yield f"```pycon\n{paragraph}\n```\n"
        elif re.match(r"\w+(, \w+)*: ", paragraph):
            yield re.sub(r"^(\w+(?:, \w+)*): ", r"- `\1`: ", paragraph, flags=re.M) + "\n"
        else:
            yield paragraph + "\n"


def _members(owner: type) -> Iterator[str]:
    """A class's documented methods and properties, with those that it inherits from our other classes."""
    ours = [
        base for base in reversed(owner.__mro__) if base.__module__.split(".")[0] not in ("builtins", "collections")
    ]
    members = {name: member for base in ours for name, member in vars(base).items() if not name.startswith("_")}
    for name, member in members.items():
        if isinstance(member, property | cached_property) and member.__doc__:
            yield f"#### `{owner.__name__}.{name}`\n"
        elif inspect.isroutine(member) and member.__doc__:
            yield f"#### `{owner.__name__}.{_call(name, getattr(owner, name))}`\n"
        else:
            continue
        yield from _paragraphs(member)


def _entry(name: str, public: Any) -> Iterator[str]:
    is_made_by_users = inspect.isfunction(public) or name in ("Study", "Settings", "ModuleModel", "LogitsModel")
    yield f"### `{_call(name, public) if is_made_by_users else name}`\n"
    yield from _paragraphs(public)
    if inspect.isclass(public):
        yield from _members(public)


def reference_page() -> str:
    parts = [INTRODUCTION]
    for topic, names in irrepscope.TOPICS.items():
        parts.append(f"## {topic}\n")
        for name in names:
            parts += _entry(name, getattr(irrepscope, name))
    parts += ["## Figures\n", *_paragraphs(figures)]
    for name in figures.__all__:
        parts += _entry(f"figures.{name}", getattr(figures, name))
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(reference_page(), encoding="utf-8")
