"""Relations between words: products, powers, conjugates, commutators and chains of equalities."""

import re
from collections.abc import Mapping
from functools import cache
from itertools import chain
from typing import Any

from lark import Lark, Token, UnexpectedInput

from algebra.errors import InputError, WorkLimit, excerpt
from algebra.presentations.presentation import Word, inverse, reduced

MAX_LETTERS = 3_000_000  # written out in all, with the words that stand inside others counted again

# Names and exponents are rewritten first, since `ab^2` cannot be split without knowing the generators.
_GRAMMAR = r"""
start: (relation (("," | ";") relation?)*)?
relation: word ("=" word)*
word: factor ("*"? factor | "/" inverted)*
inverted: factor
?factor: atom | atom POWER -> power | atom "^" atom -> conjugate
?atom: LETTER -> letter | "1" -> identity | "(" word ")"
     | ("(" word ("," word)+ ")" | "[" word ("," word)+ "]") -> commutator
LETTER: /#\d+/
POWER: /@-?\d+/
%ignore " "
"""
_EXPONENT = (
    r"\^\s*(?:\(\s*(?P<base>\d+)\s*\^\s*\(?(?P<tower>\d)\)?\s*\)"
    r"|\((?P<inner>\s*[-+]?\s*\d+\s*)\)|(?P<bare>[-+]?\s*\d+))"
)
_IDENTITY = r"(?:One|Id|Identity)\s*\(\w*\)|(?<!\w)(?:[eεI1]|id|Id)(?!\w)"


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


class _Words:
    def __init__(self) -> None:
        self._letters_left = MAX_LETTERS

    def _spend(self, letters: int) -> None:
        self._letters_left -= letters
        if self._letters_left < 0:
            raise WorkLimit(f"work limit reached: written out, the relations exceed {MAX_LETTERS:,} letters")

    def word(self, *parts: Word) -> Word:
        self._spend(sum(map(len, parts)))
        return reduced(chain(*parts))

    def letter(self, token: Token) -> Word:
        return (int(token[1:]),)

    def identity(self) -> Word:
        return ()

    def inverted(self, word: Word) -> Word:
        return inverse(word)

    def power(self, word: Word, token: Token) -> Word:
        times = int(token[1:])
        self._spend(len(word) * abs(times))
        return (word if times > 0 else inverse(word)) * abs(times)

    def conjugate(self, word: Word, by: Word) -> Word:
        return self.word(inverse(by), word, by)

    def commutator(self, word: Word, *others: Word) -> Word:
        for other in others:
            word = self.word(inverse(word), inverse(other), word, other)
        return word

    def relation(self, *sides: Word) -> list[Word]:
        if len(sides) == 1:
            return list(sides)
        shortest, *others = sorted(sides, key=len)
        return [self.word(side, inverse(shortest)) for side in others]

    def start(self, *relations: list[Word]) -> list[Word]:
        return list(chain(*relations))


def _rewritten(text: str, generators: Mapping[str, int]) -> str:
    """A capital is the inverse of its generator. Where no ^ survives, as in a9 = b3, numbers are exponents."""
    letters = {name.upper(): 2 * number + 1 for name, number in generators.items()}
    letters |= {name: 2 * number for name, number in generators.items()}
    names = "|".join(map(re.escape, sorted(letters, key=len, reverse=True))) or "(?!)"
    flattened = "^" not in text and not any(name[-1].isdigit() for name in generators)
    lost = r"(?<=[\w)\]])-?\d+" if flattened else "(?!)"
    token = re.compile(
        rf"{_EXPONENT}|(?P<skip>\s+|Comm(?=\s*\())|(?P<call>(?:One|Id)\s*\(\w*\))|(?P<name>{names})(?!(?<=\d)\d)"
        rf"|(?P<lost>{lost})|(?P<one>{_IDENTITY})|(?P<sign>[()\[\],;=*/^])|(?P<unknown>[^\W\d][\d.]*|-?\d+|.)"
    )

    def rewrite(found: re.Match[str]) -> str:
        if unknown := found["unknown"]:
            if unknown[0].isalpha():
                raise InputError(f"undeclared generator {excerpt(unknown)[1:-1]} in the relations")
            near = excerpt(text[max(0, found.start() - 10) : found.end() + 10].strip())
            hint = ": was a superscript lost? Write powers with ^" if unknown[-1].isdigit() else ""
            raise InputError(f"unexpected {excerpt(unknown)} in the relations, near {near}{hint}")
        if digits := found["base"] or found["inner"] or found["bare"] or found["lost"]:
            if len(digits := "".join(digits.split())) > 12:
                raise WorkLimit("work limit reached: an exponent has more than 12 digits")
            return f" @{min(int(digits) ** int(found['tower'] or 1), 10**12)} "
        if found["name"]:
            return f" #{letters[found['name']]} "
        return " 1 " if found["one"] or found["call"] else found["sign"] or " "

    return token.sub(rewrite, text)


def parse_relations(text: str, generators: Mapping[str, int]) -> list[Word]:
    """Relators, given each generator's number by name."""
    for opening, closing, kind in ("(", ")", "parenthesis"), ("[", "]", "square bracket"):
        if text.count(opening) != text.count(closing):
            raise InputError(f"unbalanced {kind} in the relations {excerpt(text.strip())}")
    # A line that ends in neither a comma nor an operator ends its relation.
    text = re.sub(r"(?<=[\w)\]])[ \t]*\r?\n(?=\s*[\w(\[])", ",", text)
    try:
        tree = _parser().parse(_rewritten(text, generators))
    except UnexpectedInput as error:
        raise InputError(
            f"cannot read the relations {excerpt(text.strip())}: look for a misplaced bracket or sign, and "
            "bracket a power of a power"
        ) from error
    words, values = _Words(), dict[int, Any]()
    for node in tree.iter_subtrees():  # children first, and without recursion
        children = (child if isinstance(child, Token) else values.pop(id(child)) for child in node.children)
        values[id(node)] = getattr(words, node.data)(*children)
    return values[id(tree)]
