"""Matrices that generate a group: over the integers, with roots of unity, modulo n, or over a finite field."""

import re
from math import isqrt, lcm
from typing import Any

import numpy as np
from lark import Token, Tree

from algebra.arrays import Integers
from algebra.constructions import rings
from algebra.constructions.concrete import Concrete
from algebra.constructions.matrices import is_field, matrix_group
from algebra.constructions.rings import MAX_ENTRY, Ring
from algebra.errors import InputError, require
from algebra.notation.name_parts import read_linear_group, read_ring
from algebra.notation.parsing import fold, parse
from algebra.notation.presentations import MAX_GENERATORS

MAX_ROWS = 64  # counting each entry as a block, with a row for each degree of its ring

_ADVICE = "Write matrices as lists of rows, as in [[1,1],[0,1]], [[0,1],[1,0]] mod 3"


def _numbers(token: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", token)))


def _field_size(token: str) -> int:
    """From Z(9) or Z(3^2)."""
    base, *exponent = _numbers(token)
    size = base ** exponent[0] if exponent else base
    require(size <= MAX_ENTRY, f"the field of {token} is too large")
    return size


def _root_order(token: str) -> int:
    return 4 if token in "iI" else _numbers(token)[0]


def _setting(tree: Tree) -> tuple[Ring, int | None]:
    """The one ring that holds everything the text mentions, and the matrices' size if the text gives it."""
    named, orders, size = [], [], None
    for node in tree.iter_subtrees():
        tokens: list[Any] = node.children
        if node.data == "ambient":
            size, ring = read_linear_group(tokens[0].strip())
            named.append(ring)
        elif node.data in ("ring", "one", "dimension_and_ring"):
            named.append(read_ring(tokens[-1].strip()))
            size = int(tokens[0]) if len(tokens) == 2 else size
        elif node.data in ("modulus", "residue"):
            named.append(rings.residues(_numbers(tokens[0])[-1]))
        elif node.data == "field_root":
            named.append(rings.conway_field(_field_size(tokens[0])))
        elif node.data == "root_of_unity":
            orders.append(_root_order(tokens[0]))
    moduli = {ring.modulus for ring in named} | ({0} if orders else set())
    require(len(moduli) < 2, "the matrices' entries are not all in one ring")
    if moduli <= {0}:
        return rings.with_root_of_unity(lcm(*orders)), size
    if not is_field(named[0]):
        return named[0], size
    return rings.conway_field(named[0].modulus ** lcm(*(ring.degree for ring in named))), size


class _Rules:
    """One method for each rule of matrices.lark below `items`. An entry is an array, and anything larger a list."""

    def __init__(self, ring: Ring, root_order: int, size: int | None) -> None:
        self._ring, self._root_order, self._size = ring, root_order, size

    def _root(self, order: int, exponent: Token | None) -> Integers:
        """A power of the standard root of unity of this order."""
        return self._ring.root_power(self._root_order // order * (int(exponent or 1) % order))

    def field_root(self, token: Token, exponent: Token | None) -> Integers:
        return self._root(_field_size(token) - 1, exponent)

    def root_of_unity(self, token: Token, exponent: Token | None) -> Integers:
        return self._root(_root_order(token), exponent)

    def residue(self, token: Token) -> Integers:
        return _numbers(token)[0] * self._ring.one

    def one(self, _ring: Token) -> Integers:
        return self._ring.one

    def term(self, digits: Token) -> Integers:
        return int(digits) * self._ring.one

    def multiple(self, digits: Token, unit: Integers) -> Integers:
        return int(digits) * unit

    def single(self, unit: Integers) -> Integers:
        return unit

    def entry(self, *parts: Any) -> Integers:
        signed = zip(parts[::2], parts[1::2], strict=True)
        entry = self._ring.reduced(np.sum([-term if sign == "-" else term for sign, term in signed], axis=0))
        require(np.abs(entry).max() <= MAX_ENTRY, f"a matrix's entries are at most {MAX_ENTRY:,}")
        return entry

    def nested(self, *items: Any) -> list[Any]:
        return list(items)

    items = nested

    def scaled(self, items: list[Any], unit: Integers) -> list[Any]:
        return [self.scaled(x, unit) if isinstance(x, list) else self._ring.reduced(x @ unit) for x in items]

    def ring(self, _name: Token) -> None:
        return None

    def side(self, digits: Token) -> int:
        return int(digits)

    def sage(self, *parts: Any) -> list[Any]:
        *options, items = parts
        rows = items if isinstance(items[0], list) else _in_rows(items)
        require(all(side in (None, len(rows)) for side in options), "a matrix does not have the size given for it")
        return rows

    def matrices(self, items: list[Any]) -> list[list[list[Integers]]]:
        """The matrices in some nested lists. Where their size is known, one may be a flat list, as in Magma."""
        if not isinstance(items[0], list):
            require(self._size and len(items) == self._size**2, f"a matrix is not square, or has no rows. {_ADVICE}")
            return [_in_rows(items)]
        are_rows = all(not isinstance(row[0], list) and len(row) == len(items) for row in items)
        if are_rows and self._size in (None, len(items)):
            return [items]
        return [matrix for item in items for matrix in self.matrices(item)]


def _in_rows(entries: list[Integers]) -> list[list[Integers]]:
    size = isqrt(len(entries))
    require(size**2 == len(entries), f"a matrix with {len(entries)} entries is not square")
    return [entries[first : first + size] for first in range(0, len(entries), size)]


def read_matrices(text: str) -> Concrete:
    if re.search(r"(?:[\[(]\s*){20}", text):
        raise InputError(f"the brackets are nested too deeply. {_ADVICE}")
    tree = parse("matrices", text, "matrices", _ADVICE)
    ring, size = _setting(tree)
    require(ring.degree <= MAX_ROWS, "the entries' roots of unity have too large an order")
    orders = [_root_order(str(node.children[0])) for node in tree.find_data("root_of_unity")]
    rules = _Rules(ring, ring.modulus**ring.degree - 1 if ring.modulus else lcm(*orders), size)
    (items,) = tree.find_data("items")
    matrices = [matrix for item in fold(items, rules) for matrix in rules.matrices(item)]
    size = len(matrices[0])
    require(all(len(matrix) == size for matrix in matrices), "the matrices do not all have one size")
    require(
        len(matrices) <= MAX_GENERATORS and size * ring.degree <= MAX_ROWS,
        f"too many matrices or rows: the limits are {MAX_GENERATORS} and, in this ring, {MAX_ROWS // ring.degree}",
    )
    return matrix_group(ring, size, [np.block(matrix) for matrix in matrices])
