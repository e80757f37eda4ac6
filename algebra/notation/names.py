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
from algebra.constructions import extensions, families, products
from algebra.constructions.concrete import Concrete
from algebra.errors import InputError, WorkLimit, excerpt, require
from algebra.group import Group
from algebra.notation import vocabulary
from algebra.notation.name_parts import (
    ADVICE,
    Node,
    arguments_of,
    as_number,
    as_ring,
    is_number,
    parse_name,
    unit_group,
)
from algebra.notation.parsing import Unreadable, place
from algebra.notation.text import Dialect
from algebra.notation.vocabulary import Family, find_family
from algebra.smallgroups.identify import identify

_MOST_MIXED = 4  # factors with different signs between them and no brackets; every bracketing is tried
_MAX_WORK = 2**24  # table entries of the candidates that are compared, about two seconds' worth
_LEAST_WORK = 2**14  # what the smallest candidate counts as
_MOST_LISTED = 60  # ids in one refusal

_INSTEAD = "Give an id, a presentation or permutations"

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


class _Reader:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self._text, self._dialect = text, dialect
        self._work_left = _MAX_WORK
        self._dihedral_parities: set[int] = set()
        self.is_mixed = False  # were there different signs without brackets?

    def groups(self, node: Node) -> Groups:
        """Every group that fits, once each."""
        if node.data == "chain":
            return self._chain(node.children[::2], [sign.lower() for sign in node.children[1::2]])
        if node.data == "power":
            count = min(as_number(node.children[1]), 64)  # enough to be too large, unless the group is trivial
            return (products.direct_product([group] * count) for group in self.groups(node.children[0]))
        if node.data == "call":
            return self._call(node)
        if node.data == "spelt_out":
            return iter([self._spelt_out(*node.children)])
        if node.data == "units":
            return iter([unit_group(node.children[0])])
        require(node.data in ("number", "residues"), f"{excerpt(self._text)} has a list where a group belongs")
        return iter([families.cyclic(as_number(node if node.data == "number" else node.children[0]))])

    def _chain(self, factors: Sequence[Node], signs: Sequence[str]) -> Groups:
        if not signs:
            return self.groups(factors[0])
        for left, sign, right in zip(factors, signs, factors[1:], strict=False):
            numbers = is_number(left) + is_number(right)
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
            return vocabulary.DIHEDRAL_BY_SIDES.forms["n"](as_number(size))
        require(family.measure == measure, f"{excerpt(name)} is not given by its {measure}. {ADVICE}")
        return family.forms["n"](as_number(size))

    def _call(self, node: Node) -> Groups:
        name, subscript, brackets = node.children
        family, arguments = self._family(name), arguments_of(node)
        inside = brackets.children if brackets else []
        listed = inside[-1] if inside and inside[-1].data in ("list", "range") and not subscript else None
        if listed and family in (vocabulary.SYMMETRIC, vocabulary.ALTERNATING) and len(inside) == 1:
            points = list(map(as_number, listed.children))
            return iter([family.forms["n"](points[1] - points[0] + 1 if listed.data == "range" else len(set(points)))])
        if family is vocabulary.DIRECT_PRODUCT and arguments:
            return self._distinct(map(products.direct_product, self._choices(arguments)))
        if family is vocabulary.ABELIAN and (listed or len(inside) > 1) and all(map(is_number, arguments)):
            return iter([products.direct_product([families.cyclic(as_number(order)) for order in arguments])])
        if family is vocabulary.UNITS and len(inside) == len(arguments) == 1:
            return iter([families.units(as_number(inside[0])) if is_number(inside[0]) else unit_group(inside[0])])

        kinds = next((kinds for kinds in family.forms if _suits(kinds, arguments)), None)
        if kinds is None:
            raise Unreadable(f"cannot read {excerpt(self._text)}: {name} takes {family.wanted()}. {ADVICE}")
        if "g" in kinds:
            return self._distinct(family.forms[kinds](*groups) for groups in self._choices(arguments))
        values = [as_number(x) if kind == "n" else as_ring(x) for kind, x in zip(kinds, arguments, strict=True)]
        return iter([self.member(family, str(name), kinds, values, self._dialect_of(name, inside))])

    def _dialect_of(self, name: str, inside: list[Node]) -> Dialect:
        """A prompt tells whose function DihedralGroup is, but nothing about a short name such as D8."""
        filters = [node.children[0] for node in inside if node.data == "filter"]
        if "gap." in name or any(text.startswith("Is") for text in filters):
            return "gap"
        if filters:
            return "sage or magma"
        return self._dialect if name.endswith("Group") else None

    def member(self, family: Family, name: str, kinds: str, values: list[Any], dialect: Dialect) -> Concrete:
        if family is vocabulary.DICYCLIC and dialect == "sage or magma":
            family = vocabulary.DICYCLIC_BY_QUARTER
        if family is vocabulary.DIHEDRAL:
            self._dihedral_parities.add(values[0] % 2)
            require(
                len(self._dihedral_parities) == 1 or dialect == "sage or magma",
                f"{excerpt(self._text)} has an odd D, which counts sides, beside an even D, which counts elements: "
                "write each as Dih n, of order 2n",
            )
            values = [vocabulary.dihedral_order(name, values[0], dialect)]
        return family.forms[kinds](*values)


def _suits(kinds: str, arguments: list[Node]) -> bool:
    numbers_are_right = all(is_number(node) for node, kind in zip(arguments, kinds, strict=False) if kind == "n")
    return len(kinds) == len(arguments) and numbers_are_right


def read_name(text: str, dialect: Dialect = None) -> Concrete:
    reader = _Reader(text, dialect)
    # A name such as S5 needs no grammar, which takes longer to load than the group does.
    short = re.fullmatch(r"([A-Za-z]+)([0-9]{1,9})", text)
    if short and (family := find_family(short[1])) and "n" in family.forms:
        return reader.member(family, short[1], "n", [int(short[2])], dialect=None)
    node = parse_name(text)
    if node.data == "number" and as_number(node) != 1:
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
