"""Names such as C12, S5 and SL(2,3), and products of them.

A product such as C13:C4 may fit several groups. So a part of a name stands for all the groups that fit it, and the
whole is accepted only if exactly one does.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import Any

from algebra.comparison.isomorphism import GroupStructure
from algebra.comparison.matching import find_match
from algebra.constructions import extensions, families, matrices, products, rings
from algebra.constructions.concrete import Concrete
from algebra.errors import InputError, WorkLimit, excerpt, require
from algebra.group import Group
from algebra.notation import vocabulary
from algebra.notation.parsing import Unreadable, parse, place
from algebra.notation.text import Dialect
from algebra.notation.vocabulary import Family, find_family
from algebra.smallgroups.identify import identify

MAX_NAME = 300  # characters
_MOST_MIXED = 4  # factors with different signs between them and no brackets; every bracketing is tried
_MAX_WORK = 2**24  # table entries of the candidates that are compared, about two seconds' worth
_LEAST_WORK = 2**14  # what the smallest candidate counts as
_MOST_LISTED = 60  # ids in one refusal

ADVICE = (
    "Write an id (64,74), a name (S5, C2 x Q8, SL(2,3)), a presentation (<a,b | a^4, b^2, (ab)^2>), "
    "permutations ((1,2,3), (1,2)), matrices or a Cayley table"
)
_INSTEAD = "Give an id, a presentation or permutations"

Node = Any  # a tree of names.lark
Groups = Iterator[Concrete]


def _starred(left: Concrete, right: Concrete) -> Groups:
    """Magma writes * for the direct product, and some books for the central product."""
    yield products.direct_product([left, right])
    if not (Group(left.table).is_abelian and Group(right.table).is_abelian):
        yield from extensions.central_products(left, right)


_DIRECT = ("x", "×", "+")
_OPERATORS: dict[str, Callable[[Concrete, Concrete], Iterable[Concrete]]] = {
    **dict.fromkeys(_DIRECT, lambda left, right: [products.direct_product([left, right])]),
    **dict.fromkeys((":", "⋊"), extensions.semidirect_products),
    **dict.fromkeys(("∘", "o"), extensions.central_products),
    **dict.fromkeys(("≀", "wr"), lambda left, right: [products.wreath_product(left, right)]),
    **dict.fromkeys((".", "·"), extensions.nonsplit_extensions),
    "⋉": lambda left, right: extensions.semidirect_products(right, left),
    "*": _starred,
}


def _is_number(node: Node) -> bool:
    return node.data == "number" or (node.data == "power" and _is_number(node.children[0]))


def _number(node: Node) -> int:
    if node.data == "number":
        value = int(node.children[0])
    else:
        base, exponent = map(_number, node.children)
        value = base ** min(exponent, 64)
    require(value < 10**9, "the group is too large: a number in its name has more than nine digits")
    return value


def _arguments(call: Node) -> list[Node]:
    """The subscript and what the brackets hold, with GAP's lists opened out."""
    _, subscript, brackets = call.children
    nodes = [node for node in (subscript, *(brackets.children if brackets else ())) if node is not None]
    nodes = [node for node in nodes if node.data != "filter"]
    return nodes[0].children if len(nodes) == 1 and nodes[0].data == "list" else nodes


def _ring_named(node: Node) -> tuple[Family, int] | None:
    """CYCLIC and n for Z/n, or FIELD and q for GF(q). None if this is no ring."""
    if node.data == "residues":
        return vocabulary.CYCLIC, _number(node.children[0])
    if node.data == "call" and len(arguments := _arguments(node)) == 1 and _is_number(arguments[0]):
        family = find_family(node.children[0])
        if family is vocabulary.CYCLIC and node.children[0][0] not in "cC":
            return vocabulary.CYCLIC, _number(arguments[0])
        if family is vocabulary.FIELD or node.children[0] in ("F", "f"):
            return vocabulary.FIELD, _number(arguments[0])
    return None


def _ring(node: Node) -> rings.Ring:
    """A number alone is a field's size."""
    if node.data == "call" and not _arguments(node) and node.children[0] in ("Z", "ZZ", "QQ", "Integers", "Rationals"):
        return rings.residues(0)
    named = (vocabulary.FIELD, _number(node)) if _is_number(node) else _ring_named(node)
    if named is None:
        raise InputError("a ring is written as GF(q), as Z/n, or as the size of a field")
    family, size = named
    return rings.field(size) if family is vocabulary.FIELD else rings.residues(size)


def _units(node: Node) -> Concrete:
    if not (named := _ring_named(node)):
        raise InputError("only a ring has a group of units, as in (Z/15Z)^* or GF(9)^*")
    family, size = named
    if family is vocabulary.FIELD and rings.prime_power(size)[1] > 1:
        return matrices.matrix_group(field := rings.field(size), 1, [field.root])
    return families.units(size)


class _Reader:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self._text, self._dialect = text, dialect
        self._work_left = _MAX_WORK
        self._dihedral_numbers: set[int] = set()
        self.is_mixed = False  # were there different signs without brackets?

    def groups(self, node: Node) -> Groups:
        """Every group that fits, once each."""
        if node.data == "chain":
            return self._chain(node.children[::2], [sign.lower() for sign in node.children[1::2]])
        if node.data == "power":
            count = min(_number(node.children[1]), 64)  # enough to be too large, unless the group is trivial
            return (products.direct_product([group] * count) for group in self.groups(node.children[0]))
        if node.data == "call":
            return self._call(node)
        if node.data == "spelt_out":
            return iter([self._spelt_out(*node.children)])
        if node.data == "units":
            return iter([_units(node.children[0])])
        require(node.data in ("number", "residues"), f"{excerpt(self._text)} has a list where a group belongs")
        return iter([families.cyclic(_number(node if node.data == "number" else node.children[0]))])

    def _chain(self, factors: Sequence[Node], signs: Sequence[str]) -> Groups:
        if not signs:
            return self.groups(factors[0])
        for left, sign, right in zip(factors, signs, factors[1:], strict=False):
            numbers = _is_number(left) + _is_number(right)
            require(
                not (numbers and sign in "+*") and not (numbers == 2 and sign in ".·"),
                f"in {excerpt(self._text)}, {sign} between numbers is ambiguous. Write C2 for a cyclic group, "
                "and SmallGroup(8,3) for an id within a product",
            )
        if all(sign in _DIRECT for sign in signs):
            return self._distinct(map(products.direct_product, self._choices(factors)))
        if len(set(signs)) > 1 or (len(signs) > 1 and signs[0] not in ("*", "∘", "o")):
            self.is_mixed = True
            require(len(factors) <= _MOST_MIXED, f"{excerpt(self._text)} needs brackets, to show which comes first")
            splits = range(1, len(factors))
        else:
            splits = range(len(signs), len(factors))  # these products are associative, so one bracketing will do
        return self._distinct(
            group
            for split in splits
            for right in self._chain(factors[split:], signs[split:])
            for left in self._chain(factors[:split], signs[: split - 1])
            for group in _OPERATORS[signs[split - 1]](left, right)
        )

    def _choices(self, nodes: Sequence[Node]) -> Iterator[tuple[Concrete, ...]]:
        return product(*map(self.groups, nodes))

    def _distinct(self, candidates: Iterable[Concrete]) -> Groups:
        seen: list[GroupStructure] = []
        for candidate in candidates:
            self._work_left -= max(candidate.order**2 if seen else 0, _LEAST_WORK)
            if self._work_left < 0:
                raise WorkLimit("work limit reached: there are too many ways to form the product")
            structure = GroupStructure(Group(candidate.table))
            if all(find_match(structure, other) is None for other in seen):
                seen.append(structure)
                yield candidate

    def _family(self, name: Any) -> Family:
        if family := find_family(name):
            return family
        where = place(self._text, name.start_pos)
        raise Unreadable(f"cannot read {excerpt(self._text)} as a group: there is an unknown name {where}. {ADVICE}")

    def _spelt_out(self, name: Any, words: str, size: Node) -> Concrete:
        family, measure = self._family(name), "order" if words.lower().endswith("order") else "degree"
        if family is vocabulary.DIHEDRAL and measure == "degree":
            return vocabulary.DIHEDRAL_BY_SIDES.forms["n"](_number(size))
        require(family.measure == measure, f"{excerpt(name)} is not given by its {measure}. {ADVICE}")
        return family.forms["n"](_number(size))

    def _call(self, node: Node) -> Groups:
        name, subscript, brackets = node.children
        family, arguments = self._family(name), _arguments(node)
        if family in (vocabulary.SYMMETRIC, vocabulary.ALTERNATING) and brackets and brackets.children:
            points = brackets.children[-1]
            if points.data in ("range", "list") and len(brackets.children) == 1 and not subscript:
                listed = list(map(_number, points.children))
                degree = listed[1] - listed[0] + 1 if points.data == "range" else len(set(listed))
                return iter([family.forms["n"](degree)])
        if family is vocabulary.DIRECT_PRODUCT and arguments:
            return self._distinct(map(products.direct_product, self._choices(arguments)))
        if family is vocabulary.ABELIAN and not subscript and all(map(_is_number, arguments)):
            return iter([products.direct_product([families.cyclic(_number(order)) for order in arguments])])
        if family is vocabulary.UNITS and len(arguments) == 1 and not _is_number(arguments[0]):
            return iter([_units(arguments[0])])

        kinds = next((kinds for kinds in family.forms if self._suits(kinds, arguments)), None)
        if kinds is None:
            wanted = {"n": "a number", "r": "a ring", "g": "a group"}
            forms = (" and ".join(wanted[kind] for kind in kinds) or "nothing" for kinds in family.forms)
            raise Unreadable(f"cannot read {excerpt(self._text)}: {name} takes {', or '.join(forms)}. {ADVICE}")
        if "g" in kinds:
            return self._distinct(family.forms[kinds](*groups) for groups in self._choices(arguments))
        values = [_number(x) if kind == "n" else _ring(x) for kind, x in zip(kinds, arguments, strict=True)]
        filters = [x.children[0] for x in brackets.children if x.data == "filter"] if brackets else []
        dialect = self._dialect if not filters else "gap" if filters[0].startswith("Is") else "sage or magma"
        return iter([self.member(family, str(name), kinds, values, dialect)])

    @staticmethod
    def _suits(kinds: str, arguments: list[Node]) -> bool:
        return len(kinds) == len(arguments) and all(
            _is_number(x) for x, kind in zip(arguments, kinds, strict=True) if kind == "n"
        )

    def member(self, family: Family, name: str, kinds: str, values: list[Any], dialect: Dialect) -> Concrete:
        if family is vocabulary.DICYCLIC and dialect == "sage or magma":
            family = vocabulary.DICYCLIC_BY_QUARTER
        if family is vocabulary.DIHEDRAL:
            self._dihedral_numbers.add(values[0] % 2)
            require(
                len(self._dihedral_numbers) == 1 or dialect == "sage or magma",
                f"{excerpt(self._text)} has an odd D, which counts sides, beside an even D, which counts elements: "
                "write each as Dih n, of order 2n",
            )
            values = [vocabulary.dihedral_order(name, values[0], dialect)]
        return family.forms[kinds](*values)


def _tree(text: str) -> Node:
    if len(text) > MAX_NAME or text.count("(") > 60:
        raise Unreadable(f"cannot read {excerpt(text)} as a group: it is too long for a name. {ADVICE}")
    return parse("names", text, "a group", ADVICE).children[0]


def read_ring(text: str) -> rings.Ring:
    return _ring(_tree(text))


def read_linear_group(text: str) -> tuple[int, rings.Ring]:
    """The dimension and the ring of a GL or an SL, which may be far too large to build."""
    node = _tree(text)
    is_linear = node.data == "call" and find_family(node.children[0]) in (
        vocabulary.GENERAL_LINEAR,
        vocabulary.SPECIAL_LINEAR,
    )
    arguments = _arguments(node) if is_linear else []
    require(
        len(arguments) == 2 and _is_number(arguments[0]), f"matrices lie in a GL(n,R) or SL(n,R), not {excerpt(text)}"
    )
    return _number(arguments[0]), _ring(arguments[1])


def read_name(text: str, dialect: Dialect = None) -> Concrete:
    reader = _Reader(text, dialect)
    # A name such as S5 needs no grammar, which takes longer to load than the group does.
    if (
        (found := re.fullmatch(r"([A-Za-z]+)([0-9]{1,9})", text))
        and (family := find_family(found[1]))
        and "n" in family.forms
    ):
        return reader.member(family, found[1], "n", [int(found[2])], dialect)
    node = _tree(text)
    if node.data == "number" and _number(node) != 1:
        raise InputError(f"{text} alone is no group: write C{text} for the cyclic group, or an id such as {text},1")
    fitting: list[Concrete] = []
    try:
        fitting.extend(reader.groups(node))
    except InputError as error:
        if len(fitting) > 1:
            raise InputError(_ambiguity(text, fitting, "at least ", reader.is_mixed)) from error
        if not (reader.is_mixed or isinstance(error, WorkLimit)):
            raise
        advice = f"Add brackets, or {_INSTEAD.lower()}" if reader.is_mixed else _INSTEAD
        raise type(error)(f"cannot tell which group {excerpt(text)} is: {error}. {advice}") from error
    if len(fitting) > 1:
        raise InputError(_ambiguity(text, fitting, "", reader.is_mixed))
    require(
        fitting,
        f"no group fits {excerpt(text)}: N:H needs an action that does not give N x H, A∘B a central subgroup that "
        "both share, and N.H an extension that does not split",
    )
    return fitting[0]


def _ambiguity(text: str, fitting: list[Concrete], at_least: str, is_mixed: bool) -> str:
    found = [identify(Group(group.table)) for group in fitting[:_MOST_LISTED]]
    listed = ["({},{})".format(*group_id) for group_id in sorted(known[0] for known in found if known)]
    if len(listed) < len(fitting):
        beyond = sorted({group.order for group, known in zip(fitting, found, strict=False) if not known})
        listed.append(f"some of order {' or '.join(map(str, beyond))}, beyond the catalogue" if beyond else "and more")
    advice = f"Add brackets, or {_INSTEAD.lower()}" if is_mixed else _INSTEAD
    return (
        f"{excerpt(text)} does not determine a group: it fits {at_least}{len(fitting)}: {', '.join(listed)}. {advice}"
    )
