"""The examples in docstrings run, and public objects print briefly."""

import doctest
from importlib import import_module

import pytest

from algebra import load_group
from tests.helpers import ROOT, group

SOURCES = [path for folder in ("algebra", "verify") for path in sorted((ROOT / folder).rglob("*.py"))]
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in SOURCES
    if "    >>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples(module):
    failed, attempted = doctest.testmod(import_module(module), extraglobs={"load_group": load_group})
    assert attempted and not failed


def test_objects_print_on_one_line():
    found = group("64,74")
    for shown in (found, found.characters, found.subgroups, found.irreps[-1], found.irreps[-1].form, found.blocks[-1]):
        assert len(repr(shown)) < 100 and "\n" not in repr(shown) and " at 0x" not in repr(shown)
