"""Public objects print briefly."""

from tests.helpers import group


def test_objects_print_on_one_line():
    found = group("64,74")
    for shown in (found, found.characters, found.subgroups, found.irreps[-1], found.irreps[-1].form, found.blocks[-1]):
        assert len(repr(shown)) < 100 and "\n" not in repr(shown) and " at 0x" not in repr(shown)
