"""The syntax tree of a name, and its parts that are not groups: numbers, rings and lists of arguments."""

from typing import Any

from algebra.constructions import families, matrices, rings
from algebra.constructions.concrete import Concrete
from algebra.errors import InputError, excerpt, require
from algebra.notation import vocabulary
from algebra.notation.parsing import Unreadable, parse
from algebra.notation.vocabulary import Family, find_family

MAX_NAME = 300  # characters
_MOST_BRACKETS = 60  # the tree is read by recursion

ADVICE = (
    "Write an id (64,74), a name (S5, C2 x Q8, SL(2,3)), a presentation (<a,b | a^4, b^2, (ab)^2>), "
    "permutations ((1,2,3), (1,2)), matrices or a Cayley table"
)

Node = Any  # a tree of names.lark


def is_number(node: Node) -> bool:
    return node.data == "number" or (node.data == "power" and is_number(node.children[0]))


def as_number(node: Node) -> int:
    if node.data == "number":
        value = int(node.children[0])
    else:
        base, exponent = map(as_number, node.children)
        value = base ** min(exponent, 64)
    require(value < 10**9, "the group is too large: a number in its name has more than nine digits")
    return value


def arguments_of(call: Node) -> list[Node]:
    """The subscript and what the brackets hold, with GAP's lists opened out."""
    _, subscript, brackets = call.children
    nodes = [node for node in (subscript, *(brackets.children if brackets else ())) if node is not None]
    nodes = [node for node in nodes if node.data != "filter"]
    return nodes[0].children if len(nodes) == 1 and nodes[0].data == "list" else nodes


def _ring_named(node: Node) -> tuple[Family, int] | None:
    """CYCLIC and n for Z/n, or FIELD and q for GF(q). None if this is no ring."""
    if node.data == "residues":
        return vocabulary.CYCLIC, as_number(node.children[0])
    if node.data == "call" and len(arguments := arguments_of(node)) == 1 and is_number(arguments[0]):
        family = find_family(node.children[0])
        if family is vocabulary.CYCLIC and node.children[0][0] not in "cC":
            return vocabulary.CYCLIC, as_number(arguments[0])
        if family is vocabulary.FIELD or node.children[0] in ("F", "f"):
            return vocabulary.FIELD, as_number(arguments[0])
    return None


def as_ring(node: Node) -> rings.Ring:
    """A number alone is a field's size."""
    if (
        node.data == "call"
        and not arguments_of(node)
        and node.children[0] in ("Z", "ZZ", "QQ", "Integers", "Rationals")
    ):
        return rings.residues(0)
    named = (vocabulary.FIELD, as_number(node)) if is_number(node) else _ring_named(node)
    if named is None:
        raise InputError("a ring is written as GF(q), as Z/n, or as the size of a field")
    family, size = named
    return rings.field(size) if family is vocabulary.FIELD else rings.residues(size)


def unit_group(node: Node) -> Concrete:
    if not (named := _ring_named(node)):
        raise InputError("only a ring has a group of units, as in (Z/15Z)^* or GF(9)^*")
    family, size = named
    if family is vocabulary.FIELD and rings.prime_power(size)[1] > 1:
        return matrices.matrix_group(field := rings.field(size), 1, [field.root])
    return families.units(size)


def parse_name(text: str) -> Node:
    if len(text) > MAX_NAME or text.count("(") > _MOST_BRACKETS:
        raise Unreadable(f"cannot read {excerpt(text)} as a group: it is too long for a name. {ADVICE}")
    return parse("names", text, "a group", ADVICE).children[0]


def read_ring(text: str) -> rings.Ring:
    return as_ring(parse_name(text))


def read_linear_group(text: str) -> tuple[int, rings.Ring]:
    """The dimension and the ring of a GL or an SL, which may be far too large to build."""
    node = parse_name(text)
    is_linear = node.data == "call" and find_family(node.children[0]) in (
        vocabulary.GENERAL_LINEAR,
        vocabulary.SPECIAL_LINEAR,
    )
    arguments = arguments_of(node) if is_linear else []
    require(
        len(arguments) == 2 and is_number(arguments[0]), f"matrices lie in a GL(n,R) or SL(n,R), not {excerpt(text)}"
    )
    return as_number(arguments[0]), as_ring(arguments[1])
