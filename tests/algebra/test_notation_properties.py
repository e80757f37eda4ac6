"""Random groups, printed in each notation with random spacing and wrapping, with and without a stray token."""

import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algebra import InputError
from algebra.constructions.permutations import cycle_text
from algebra.group import Group
from algebra.notation.forms import form_of, group_id, read_description, read_table
from algebra.smallgroups.catalogue import presentation, small_group
from algebra.smallgroups.identify import identify
from tests.helpers import ids

# In what a printer returns, ¦ marks a place where white space is free, and so where a line may be wrapped.
SPACES = ["", "", " ", "  ", "\n", "\n    ", "\t"]
STRAYS = ["?", "@", "!", "%", "&", "foo", r"\foo", "∪", "≠", "=", ")", "[", "}", "^", '"', "|", "<", "√"]


def _id_read(text):
    """As `load_group`, without building characters."""
    form, said = form_of(text)
    if form == "id":
        return group_id(said.value)
    table = read_table(text).table if form == "table" else read_description(text, form, said).table
    return identify(Group(table))[0]


def _actions(found):
    group, images = small_group(*found)
    return [group.table[:, image].tolist() for image in images]


def _cycles(found):
    texts = (cycle_text(action, range(1, found[0] + 1)) for action in _actions(found))
    return [text.replace(",", "¦,¦").replace(")(", ")¦(") for text in texts]


def _relators(found, power="^{}", times="¦*¦"):
    given = presentation(*found)
    spelt = (given.spell(relator).replace("*", times) for relator in given.relators)
    return "¦,¦".join(given.generators), [re.sub(r"\^(-?\d+)", lambda x: power.format(x[1]), word) for word in spelt]


def _plain_presentation(found):
    generators, relators = _relators(found)
    return f"<¦{generators}¦|¦{'¦,¦'.join(relators)}¦>"


def _tex_presentation(found):
    generators, relators = _relators(found, power="^{{{}}}", times="")
    return rf"\langle ¦{generators}¦\mid ¦" + r" \quad ".join(f"{word}¦=¦1" for word in relators) + r"¦\rangle"


def _gap_script(found):
    generators, (first, *others) = _relators(found)
    names = re.sub(r"\w", r'"\g<0>"', generators)
    added = "".join(f"Add(¦rels¦,¦{word}¦);;¦" for word in others)
    return f"F¦:=¦FreeGroup(¦{names}¦);;¦rels¦:=¦[¦{first}¦];;¦{added}G¦:=¦F¦/¦rels¦;"


def _lists(rows):
    return "[¦" + "¦,¦".join("[¦" + "¦,¦".join(map(str, row)) + "¦]" for row in rows) + "¦]"


def _matrices(found):
    matrices = (_lists([[int(x == y) for y in range(found[0])] for x in action]) for action in _actions(found))
    return f"Group(¦{'¦,¦'.join(matrices)}¦)¦ mod 5"


PRINTERS = {
    "id": lambda found: "SmallGroup(¦{}¦,¦{}¦)".format(*found),
    "name": lambda found: "DirectProduct(¦SmallGroup(¦{}¦,¦{}¦)¦,¦C1¦×¦S1¦)".format(*found),
    "bare cycles": lambda found: "¦,¦".join([*_cycles(found), "()"]),
    "GAP's cycles": lambda found: f"Group(¦[¦{'¦,¦'.join(_cycles(found))}¦]¦)",
    "Magma's cycles": lambda found: f"G¦:=¦PermutationGroup<¦{found[0]}¦|¦{'¦,¦'.join(_cycles(found))}¦>¦;",
    "Sage's cycles": lambda found: "PermutationGroup([[" + "]¦,¦[".join(_cycles(found)).replace(")¦(", "),¦(") + "]])",
    "images": lambda found: f"PermutationGroup(¦{_lists(_actions(found))}¦)",
    "presentation": _plain_presentation,
    "TeX": _tex_presentation,
    "script": _gap_script,
    "matrices": _matrices,
    "table": lambda found: f"array(¦{_lists(small_group(*found).group.table.tolist())}¦)",
}


def _printed(notation, found, random):
    return re.sub("¦", lambda _: random.choice(SPACES), PRINTERS[notation](found))


RANDOM = st.randoms(use_true_random=True)  # seeded by hypothesis, which would otherwise record each space


@pytest.mark.parametrize("notation", PRINTERS)
@settings(max_examples=15)
@given(found=ids(18, 2), random=RANDOM)
def test_a_printed_group_reads_back(notation, found, random):
    assert _id_read(_printed(notation, found, random)) == found


@pytest.mark.parametrize("notation", PRINTERS)
@settings(max_examples=8)
@given(found=ids(12, 2), random=RANDOM)
def test_a_stray_token_never_gives_another_group(notation, found, random):
    text = _printed(notation, found, random)
    places = [token.start() for token in re.finditer(r"\\?\w+|\S|\Z", text)]
    for stray in STRAYS:
        place = random.choice(places)
        # A stray ^ or = between two words is sound notation for something else.
        if stray in "^=" and re.search(r"[\w})]\s*\Z", text[:place]) and re.match(r"\s*\w", text[place:]):
            continue
        with contextlib.suppress(InputError):
            assert _id_read(f"{text[:place]} {stray} {text[place:]}") == found
