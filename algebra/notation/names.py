"""Names: C12, D8, Q16, QD32, Dic3, S5, A5, GL(2,3), PSL(2,7), and their direct products and powers."""

import re
from collections.abc import Callable
from functools import partial, reduce
from math import factorial, prod
from typing import NamedTuple

from algebra.arrays import Integers
from algebra.errors import InputError, excerpt, require_small
from algebra.notation import families
from algebra.numbers import factorise
from algebra.smallgroups.catalogue import small_group

MAX_NAME = 300  # characters


class Named(NamedTuple):
    """The order comes first, so that a large group is refused before it is built."""

    order: int
    build: Callable[[], Integers]


def _require(holds: object, message: str) -> None:
    if not holds:
        raise InputError(message)


def _product(factors: list[Named]) -> Named:
    order = min(prod(factor.order for factor in factors), 10**30)
    return Named(order, lambda: reduce(families.direct_product, (x.build() for x in factors), families.cyclic(1)))


def _cyclic(order: int) -> Named:
    _require(order > 0, "a cyclic group's order is at least 1")
    return Named(order, partial(families.cyclic, order))


def _dihedral(order: int) -> Named:
    _require(order > 0, "a dihedral group's order is at least 2")
    polygon = f"the symmetries of the {order}-gon are D{2 * order}"
    _require(order % 2 == 0, f"dihedral groups are named by their order, which is even: {polygon}")
    return Named(order, partial(families.cyclic_by_two, order, -1, 0))


def _quaternion(order: int) -> Named:
    _require(order and order % 4 == 0, f"a quaternion or dicyclic group's order is a multiple of 4, not {order}")
    return Named(order, partial(families.cyclic_by_two, order, -1, order // 4))


def _quasidihedral(order: int) -> Named:
    _require(
        order >= 16 and order.bit_count() == 1,
        f"a quasidihedral group's order is 16, 32, 64, ..., not {order}",
    )
    return Named(order, partial(families.cyclic_by_two, order, order // 4 - 1, 0))


def _symmetric(degree: int, even: bool = False) -> Named:
    _require(degree > 0, "a symmetric or alternating group's degree is at least 1")
    return Named(max(1, factorial(min(degree, 40)) >> even), partial(families.symmetric, degree, even))


def _elementary(order: int) -> Named:
    _require(
        order and len(factorise(order)) < 2,
        f"an elementary abelian group's order is a prime power, not {order}",
    )
    return _product([_cyclic(prime) for prime, times in factorise(order).items() for _ in range(times)])


def _linear(size: int, field: int, special: bool, projective: bool) -> Named:
    _require(size > 0, "a matrix group's dimension is at least 1")
    _require(len(factorise(field)) == 1, f"there is no field of {field} elements: it must be a prime power")
    order = families.linear_order(min(size, 12), field, special, projective)
    return Named(order, partial(families.linear, size, field, special, projective))


def _catalogued(order: int, index: int) -> Named:
    table = small_group(order, index).group.table
    return Named(order, lambda: table)


# Patterns are matched in lower case and without spaces. # is a number, in brackets or not.
_MATRIX = r"(?:\((\d+),|(\d+)\()(?:gf|f)?#\)"
_OF_ORDER, _OF_DEGREE = "(?:group)?(?:oforder)?#", "(?:group)?(?:ofdegree|on)?#(?:points|letters|elements)?"
_FAMILIES: list[tuple[str, Callable[..., Named]]] = [
    (rf"(?:c|z|cyclic){_OF_ORDER}|z/#z?|zmod#", _cyclic),
    (rf"(?:d|dihedral){_OF_ORDER}", _dihedral),
    (rf"(?:qd|sd|(?:quasi|semi)-?dihedral){_OF_ORDER}", _quasidihedral),
    (rf"(?:q|(?:generali[sz]ed)?quaternion|dicyclic){_OF_ORDER}", _quaternion),
    ("dic#", lambda n: _quaternion(4 * n)),
    (rf"(?:s|sym|symmetric){_OF_DEGREE}", _symmetric),
    (rf"(?:a|alt|alternating){_OF_DEGREE}", partial(_symmetric, even=True)),
    (rf"elementaryabelian{_OF_ORDER}", _elementary),
    (rf"(?:gl|generallineargroup){_MATRIX}", partial(_linear, special=False, projective=False)),
    (rf"(?:sl|speciallineargroup){_MATRIX}", partial(_linear, special=True, projective=False)),
    (rf"pgl{_MATRIX}", partial(_linear, special=False, projective=True)),
    (rf"(?:psl|l){_MATRIX}", partial(_linear, special=True, projective=True)),
    (r"smallgroup\((\d+),(\d+)\)", _catalogued),
    (r"v4|k4|klein(?:four|4)?-?(?:group)?", lambda: _elementary(4)),
    ("quaternions?(?:group)?", lambda: _quaternion(8)),
    (r"1(?!\d)|trivial(?:group)?(?:\(\))?", lambda: _cyclic(1)),
]
_PATTERNS = [(re.compile(text.replace("#", r"(?:(\d+)|\((\d+)\))")), make) for text, make in _FAMILIES]
_POWER = re.compile(r"\^(?:(\d+)|\((\d+)\))")
_ABELIAN = re.compile(r"abeliangroup\(\[([\d,]*)\]\)")


class _Reader:
    def __init__(self, text: str) -> None:
        self._given, self._rest = text, re.sub(r"^\w+\s*:?=|^the\s|\s+", "", text.lower())

    def unknown(self) -> InputError:
        return InputError(
            f"cannot read {excerpt(self._given)} as a group. Write an id (64,74), a name (S5, C2 x Q8, "
            "SL(2,3)), a presentation (<a,b | a^4, b^2, (ab)^2>), permutations ((1,2,3), (1,2)) or a Cayley table"
        )

    def _take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if found := re.match(pattern, self._rest):
            self._rest = self._rest[found.end() :]
        return found

    def whole(self) -> Named:
        named = self._factors("[x×*+]")
        if self._rest:
            raise self.unknown()
        return named

    def _factors(self, separator: str) -> Named:
        factors = [self._factor()]
        while self._take(separator):
            factors.append(self._factor())
        return _product(factors)

    def _factor(self) -> Named:
        named = self._atom()
        if power := self._take(_POWER):
            return _product([named] * min(int(power[1] or power[2]), 100))
        return named

    def _atom(self) -> Named:
        if opening := self._take(r"(directproduct)?\("):
            named = self._factors("[x×,]" if opening[1] else "[x×*+]")
            if not self._take(r"\)"):
                raise self.unknown()
            return named
        if found := self._take(_ABELIAN):
            return _product([_cyclic(int(order)) for order in re.findall(r"\d+", found[1])])
        for pattern, make in _PATTERNS:
            if found := self._take(pattern):
                return make(*(int(number) for number in found.groups() if number))
        raise self.unknown()


def named_table(text: str) -> Integers:
    reader = _Reader(text)
    if len(text) > MAX_NAME or text.count("(") > 60:
        raise reader.unknown()
    if re.search(r"\d\)*\s*[:.]\s*[A-Za-z(]", text):
        raise InputError(
            f'{excerpt(text)} does not determine a group: ":" and "." leave the action or extension unsaid, and '
            "several groups may fit. Give an id, a presentation or permutations"
        )
    _require(not re.search(r"\d{10}", text.replace(" ", "")), f"{excerpt(text)} is too large")
    named = reader.whole()
    require_small(named.order, excerpt(text))
    return named.build()
