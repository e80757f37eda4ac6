"""A short program in GAP, Magma, Sage or SymPy that makes a quotient of a free group.

Every statement is carried out, by the small interpreter here, or else the program is refused. Values are integers,
strings, words (tuples), lists, and presentations. The last quotient that the program makes is its group.
"""

import re
from typing import Any

from lark import Token

from algebra.errors import InputError, excerpt, require
from algebra.notation.parsing import fold, parse
from algebra.notation.presentations import MAX_GENERATORS, check_generators
from algebra.notation.words import WordBuilder, parse_relations
from algebra.presentations.presentation import Presentation, Word, inverse

_EXAMPLE = 'Write F := FreeGroup("a","b");; G := F / [ F.1^2, F.2^3, (F.1*F.2)^5 ];'
_LARGEST_INTEGER = 10**12
_LONGEST_LIST = 100_000


def _letters(group: Presentation) -> list[Word]:
    return [(2 * number,) for number in range(len(group.generators))]


def _integer(value: int) -> int:
    require(abs(value) <= _LARGEST_INTEGER, "a number in the program has more than 12 digits")
    return value


def _unknown(what: str) -> InputError:
    return InputError(f"cannot follow the program: it has {what}. {_EXAMPLE}")


class _Interpreter:
    """One public method for each rule of scripts.lark."""

    def __init__(self, first_index: int) -> None:
        self._first_index = first_index
        self._words = WordBuilder()
        self._variables: dict[str, Any] = {}
        self._declared: list[str] = []  # the a and b of F<a,b> := ..., while that statement runs
        self._free: Presentation | None = None
        self.last_quotient: Presentation | None = None

    def run(self, statement: Any) -> None:
        named = statement.data == "assign_with_generators"
        self._declared = [str(name) for name in statement.children[1:-1]] if named else []
        fold(statement, self)

    def assign(self, *parts: Any) -> None:
        *names, value = parts
        values = value if len(names) > 1 else [value]
        if not isinstance(values, list) or len(values) != len(names):
            raise _unknown(f"no value for each of {', '.join(names)}")
        self._variables.update(zip(names, values, strict=True))

    def assign_with_generators(self, *parts: Any) -> None:
        *names, group = parts
        self.assign(*names, [group, *_letters(group)] if isinstance(group, Presentation) else None)

    def result(self, group: Any, relators: Any = None) -> None:
        if relators is not None:
            self.divide(group, relators)

    def procedure(self, name: Token, arguments: list[Any] | None) -> None:
        match name, arguments:
            case "Add", [list() as items, item]:
                items.append(item)
            case "Append", [list() as items, list() as more] if len(items) + len(more) <= _LONGEST_LIST:
                items.extend(more)
            case "AssignGeneratorVariables", [Presentation() as group]:
                self._variables.update(zip(group.generators, _letters(group), strict=True))
            case "FpGroup", _:
                self.call(name, arguments)
            case _:
                raise _unknown(f"a statement {name}(...) that is not understood")

    def method(self, owner: Token, name: Token, arguments: list[Any] | None) -> Any:
        functions = {"gens": "GeneratorsOfGroup", "generators": "GeneratorsOfGroup", "quotient": "FpGroup"}
        procedures = {"append": "Add", "extend": "Append", "injectvariables": "AssignGeneratorVariables"}
        everything = [self.variable(owner), *(arguments or [])]
        if name in procedures:
            return self.procedure(Token("NAME", procedures[name]), everything)
        return self.call(Token("NAME", functions.get(name, f"{owner}.{name}")), everything)

    def call(self, name: Token, arguments: list[Any] | None) -> Any:
        match name, arguments or []:
            case "FreeGroup", names:
                return self._free_group(names)
            case "freegroup", names:  # SymPy's free_group, in plain notation
                return [group := self._free_group(names), *_letters(group)]
            case "GeneratorsOfGroup", [Presentation() as group]:
                return _letters(group)
            case "One" | "Id" | "Identity", [Presentation()]:
                return ()
            case "Comm", [tuple() as first, tuple() as second]:
                return self._words.commutator(first, second)
            case "FpGroup", [Presentation() as group, relators]:
                return self.divide(group, relators)
            case "ParseRelators", [Presentation() as group, str() as text]:
                return parse_relations(text, group.generators)
        raise _unknown(f"a call {name}(...) that is not understood")

    def _free_group(self, arguments: list[Any]) -> Presentation:
        if self._free is not None:
            raise _unknown("two free groups")
        match arguments:
            case []:
                names = self._declared
            case [int() as count] if 0 <= count <= MAX_GENERATORS:
                stem = "f" if self._first_index else "x"
                numbered = [f"{stem}{self._first_index + number}" for number in range(count)]
                names = self._declared if len(self._declared) == count else numbered
            case [list() as strings] | [*strings] if all(isinstance(string, str) for string in strings):
                names = re.findall(r"[^\s,]+", ",".join(strings))
            case _:
                raise _unknown(f"a free group that is given neither names nor a rank of at most {MAX_GENERATORS}")
        check_generators(names)
        self._free = Presentation(tuple(names), ())
        # People often leave out the line that makes the generators' names into variables.
        self._variables = dict(zip(names, _letters(self._free), strict=True)) | self._variables
        return self._free

    def variable(self, name: Token) -> Any:
        require(name in self._variables, f"undeclared generator or variable {name} on line {name.line} of the program")
        return self._variables[name]

    def generator(self, name: Token, index: Token) -> Any:
        group = self.variable(name)
        return self._picked(_letters(group) if isinstance(group, Presentation) else None, int(index), f"{name}.{index}")

    def entry(self, name: Token, index: Any) -> Any:
        return self._picked(self.variable(name), index, f"an entry of {name}")

    def _picked(self, items: Any, index: Any, what: str) -> Any:
        if not (isinstance(items, list) and isinstance(index, int) and 0 <= index - self._first_index < len(items)):
            raise _unknown(f"{what}, which does not exist when counting from {self._first_index}")
        return items[index - self._first_index]

    def integer(self, digits: Token) -> int:
        return int(digits)

    def string(self, quoted: Token) -> str:
        return quoted[1:-1]

    def arguments(self, *values: Any) -> list[Any]:
        return list(values)

    def bracketed(self, values: list[Any] | None) -> list[Any]:
        return values or []

    def negate(self, value: Any) -> int:
        return self.add(0, Token("SIGN", "-"), value)

    def add(self, first: Any, sign: Token, second: Any) -> int:
        if isinstance(first, int) and isinstance(second, int):
            return _integer(first + second if sign == "+" else first - second)
        raise _unknown(f"a {sign} on something that is not a number")

    def multiply(self, first: Any, second: Any) -> Any:
        match first, second:
            case int(), int():
                return _integer(first * second)
            case tuple(), tuple():
                return self._words.product(first, second)
        raise _unknown("a * that joins neither two words nor two numbers")

    def divide(self, first: Any, second: Any) -> Any:
        match first, second:
            case tuple(), tuple():
                return self._words.product(first, inverse(second))
            case Presentation(), list() if all(isinstance(word, tuple) for word in second):
                relators = tuple(map(self._words.product, (*first.relators, *second)))
                self.last_quotient = Presentation(first.generators, relators)
                return self.last_quotient
        raise _unknown("a quotient that is not of a group by a list of words")

    def power(self, base: Any, exponent: Any) -> Any:
        match base, exponent:
            case int(), int() if 0 <= exponent <= 64:
                return _integer(base**exponent)
            case tuple(), int():
                return self._words.repeated(base, exponent)
            case tuple(), tuple():
                return self._words.conjugate(base, exponent)
        raise _unknown("a power that is not understood")

    def commutator(self, *values: Any) -> Word:
        return self._words.commutator(*self._as_words(values))

    def relation(self, *sides: Any) -> list[Word]:
        return self._words.relators(self._as_words(sides))

    def quotient(self, group: Any, *relations: list[Word]) -> Presentation:
        return self.divide(group, [relator for relators in relations for relator in relators])

    @staticmethod
    def _as_words(values: tuple[Any, ...]) -> list[Word]:
        """Magma writes the identity as 1."""
        if not all(isinstance(value, tuple) or value == 1 for value in values):
            raise _unknown("something else where a word belongs")
        return [() if value == 1 else value for value in values]


def run_script(text: str) -> Presentation:
    """GAP and Magma assign with := and count from 1. Python assigns with = and counts from 0."""
    interpreter = _Interpreter(first_index=1 if ":=" in text else 0)
    for statement in parse("scripts", text, "a program", _EXAMPLE).children:
        interpreter.run(statement)
    if interpreter.last_quotient is None:
        raise InputError(f"{excerpt(text)} makes no quotient of its free group. {_EXAMPLE}")
    return interpreter.last_quotient
