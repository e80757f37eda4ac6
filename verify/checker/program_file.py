"""Reading a program.json: its table and its terms, as whole numbers, trusting nothing."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from algebra.arrays import Integers
from algebra.errors import MAX_ORDER, WorkLimit, excerpt
from verify.checker.claims import FalseClaim, require

MAX_TOKENS = 2 * MAX_ORDER
MAX_PRODUCTS = 2**40  # pairs x candidates x terms: some minutes in 64-bit integers
MAX_LONG_PRODUCTS = 2**32  # the same in integers of any length, times the square of their 64-bit words


@dataclass(frozen=True, eq=False)
class StatedProgram:
    """Tokens that stand for no element are left out. Rows, columns and answers are numbered by their places."""

    row_tokens: list[int]
    column_tokens: list[int]
    answer_tokens: list[int]
    table: Integers  # [row, column]: the answer's place
    left: np.ndarray  # [term, row]: the list `a`, times the weight
    right: np.ndarray  # [term, column]
    votes: np.ndarray  # [term, answer]

    def pair(self, row: int, column: int) -> str:
        return f"the pair ({self.row_tokens[row]}, {self.column_tokens[column]})"


def is_whole(value: Any) -> bool:
    return type(value) is int  # JSON's true and 1.0 are not


def read_program(stated: dict[str, Any]) -> StatedProgram:
    table: Any = stated.get("table")
    rows, columns, answers = _tokens(table)
    place = {token: number for number, token in enumerate(answers)}
    places = np.array([[place[table[row][column]] for column in columns] for row in rows])

    terms: Any = stated.get("terms")
    require(isinstance(terms, list), "terms", "it must be a list")
    bound = 0  # on every sum that any score passes through
    for number, term in enumerate(terms):
        require(isinstance(term, dict) and is_whole(term.get("weight")), f"terms[{number}]", "it needs a whole weight")
        largest = max(1, abs(term["weight"]))
        for key, tokens in zip("abc", (rows, columns, answers), strict=True):
            values = term.get(key)
            whole = isinstance(values, list) and len(values) > tokens[-1] and all(map(is_whole, values))
            require(whole, f"terms[{number}].{key}", f"it must list a whole number for each token up to {tokens[-1]}")
            largest *= max(1, *map(abs, values))
        bound += largest

    kind = _exact_type(bound, len(rows) ** 3 * len(terms))

    def lists(key: str, tokens: list[int]) -> np.ndarray:
        values = [[term[key][token] for token in tokens] for term in terms]
        return np.array(values, dtype=kind).reshape(len(terms), len(tokens))

    weights: np.ndarray = np.array([term["weight"] for term in terms], dtype=kind)[:, None]
    left, right, votes = weights * lists("a", rows), lists("b", columns), lists("c", answers)
    return StatedProgram(rows, columns, answers, places, left, right, votes)


def _tokens(table: Any) -> tuple[list[int], list[int], list[int]]:
    """The tokens that stand for elements: as the left operand, as the right, and as the answer."""
    is_grid = isinstance(table, list) and all(isinstance(line, list) and len(line) == len(table[0]) for line in table)
    require(is_grid and table and table[0], "table", "it must be a list of rows of one length")
    if max(len(table), len(table[0])) > MAX_TOKENS:
        raise WorkLimit(f"the table is too large: the limit is {MAX_TOKENS:,} tokens")
    rows = [row for row, line in enumerate(table) if any(cell is not None for cell in line)]
    columns = [column for column in range(len(table[0])) if any(table[row][column] is not None for row in rows)]
    for row in rows:
        for column in columns:
            if not (is_whole(table[row][column]) and 0 <= table[row][column] < MAX_TOKENS):
                given = excerpt(json.dumps(table[row][column]), 20)
                raise FalseClaim(
                    "table", f"the pair ({row}, {column}) has {given}, and a token is a small whole number"
                )
    square = rows and len(rows) == len(columns)
    require(square, "table", f"it has {len(rows)} rows and {len(columns)} columns, so it is no group's")
    return rows, columns, sorted({table[row][column] for row in rows for column in columns})


def _exact_type(bound: int, products: int) -> type:
    """64-bit integers if no sum can overflow them, and otherwise Python's own, which cannot."""
    if bound < 2**63 and products <= MAX_PRODUCTS:
        return np.int64
    words = bound.bit_length() // 64 + 1
    if products * 8 * words**2 > MAX_LONG_PRODUCTS:
        size = "" if bound < 2**63 else f" of numbers with up to {bound.bit_length():,} bits"
        raise WorkLimit(f"the program is too large to check: it takes {products:,} products{size}")
    return object
