"""Relations between words: products, powers, conjugates, commutators and chains of equalities."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from lark import Token

from algebra.errors import InputError, WorkLimit
from algebra.notation.parsing import Unreadable, fold, parse, place
from algebra.presentations.presentation import Word, inverse, reduced

MAX_LETTERS = 3_000_000  # written out in all, with the words that stand inside others counted again

_IDENTITIES = ("1_G", "eG", "1", "e", "ε", "I", "id", "Id")  # e_G has lost its underscore by now
_NEVER = "(?!)"


class WordBuilder:
    """Arithmetic on words, with a limit on their total length."""

    def __init__(self) -> None:
        self._letters_left = MAX_LETTERS

    def _spend(self, letters: int) -> None:
        self._letters_left -= letters
        if self._letters_left < 0:
            raise WorkLimit(f"work limit reached: written out, the relations exceed {MAX_LETTERS:,} letters")

    def product(self, *parts: Word) -> Word:
        self._spend(sum(map(len, parts)))
        return reduced(chain(*parts))

    def repeated(self, word: Word, times: int) -> Word:
        self._spend(len(word) * abs(times))
        return (word if times > 0 else inverse(word)) * abs(times) if word else word

    def conjugate(self, word: Word, by: Word) -> Word:
        return self.product(inverse(by), word, by)

    def commutator(self, word: Word, *others: Word) -> Word:
        for other in others:
            word = self.product(inverse(word), inverse(other), word, other)
        return word

    def relators(self, sides: Sequence[Word]) -> list[Word]:
        """For the equality of all the sides. One side alone is a relator."""
        if len(sides) == 1:
            return list(sides)
        shortest, *others = sorted(sides, key=len)
        return [self.product(side, inverse(shortest)) for side in others]


class _Item(NamedTuple):
    """What stands between two commas: pieces of equations, and the wide spaces or line breaks between them."""

    pieces: list[list[Word]]
    gaps: list[Token]


class _Rules(WordBuilder):
    """One method for each rule of words.lark."""

    def __init__(self, text: str, letters: dict[str, int]) -> None:
        super().__init__()
        self._text, self._letters = text, letters

    def letter(self, name: Token) -> Word:
        return (self._letters[name],)

    def identity(self) -> Word:
        return ()

    def word(self, *parts: Word | Token) -> Word:
        return self.product(*(part for part in parts if not isinstance(part, Token)))

    def inverted(self, word: Word) -> Word:
        return inverse(word)

    def power(self, word: Word, exponent: Token) -> Word:
        base, *tower = re.findall(r"\d+", exponent)
        if len(base) > 12 or (tower and len(tower[0]) > 2):
            raise WorkLimit("work limit reached: an exponent has more than 12 digits")
        times = int(base) ** int(tower[0]) if tower else int(base)
        return self.repeated(word, -times if "-" in exponent else times)

    def relation(self, *sides: Word) -> list[Word]:
        return list(sides)

    def item(self, *parts: list[Word] | Token) -> _Item:
        return _Item([x for x in parts if isinstance(x, list)], [x for x in parts if isinstance(x, Token)])

    def start(self, *items: _Item) -> list[Word]:
        equations = [sides for item in items for sides in self._equations(item, has_commas=len(items) > 1)]
        return [relator for sides in equations for relator in self.relators(sides)]

    def _equations(self, item: _Item, has_commas: bool) -> list[list[Word]]:
        """Gaps part relations in a list that has no commas, if the pieces are all equations or all relators.

        Otherwise a wide space inside a relation is only a space. Any other gap could be meant either way.
        """
        are_equations = {len(sides) > 1 for sides in item.pieces}
        one_generator = max(self._letters.values(), default=0) < 2  # then even one relator may be the whole list
        if not item.gaps or (
            not has_commas and len(are_equations) == 1 and (True in are_equations or not one_generator)
        ):
            return item.pieces
        doubtful = [gap for gap in item.gaps if "\n" in gap or are_equations == {True} or not has_commas]
        if doubtful:
            raise InputError(
                f"it is not clear whether a new relation starts {place(self._text, doubtful[0].end_pos or 0)}: "
                "put a comma there if so, and * if not"
            )
        joined = list(item.pieces[0])
        for first, *rest in item.pieces[1:]:
            joined[-1:] = [self.product(joined[-1], first), *rest]
        return [joined]


def parse_relations(text: str, generators: Sequence[str]) -> list[Word]:
    """The relators. A capital is the inverse of its generator, unless it is a generator itself."""
    letters = {name.upper(): 2 * number + 1 for number, name in enumerate(generators)}
    letters |= {name: 2 * number for number, name in enumerate(generators)}
    if not all(name.isidentifier() for name in letters):
        raise InputError("a generator's name starts with a letter, and has only letters and digits")
    names = "|".join(sorted(letters, key=len, reverse=True)) or _NEVER
    superscripts_lost = "^" not in text and not any(name[-1].isdigit() for name in generators)

    def is_word(spelling: str) -> bool:
        return bool(re.fullmatch(f"({names})+", spelling))

    terminals = {
        "generators": rf"(?=\w)({names})(?!(?<=[0-9])[0-9])" if letters else f"{_NEVER}.",
        "lost_power": r"(?<=[^\W\d]|[)\]])-?[0-9]+" if superscripts_lost else f"{_NEVER}.",
        "identities": "|".join(spelling for spelling in _IDENTITIES if not is_word(spelling)),
        "and_word": f"{_NEVER}." if is_word("and") else r"(?<!\w)and\b",
    }
    advice = "Write relations such as a^4, b^2 = 1, (ab)^2, and bracket a power of a power"
    try:
        tree = parse("words", text, "relations", advice, **terminals)
    except Unreadable as error:
        rest, where = text[error.position :], place(text, error.position)
        if (name := re.match(r"[^\W\d]\d*", rest)) and not re.match(
            rf"{terminals['generators']}|({terminals['identities']})\b", rest
        ):
            raise InputError(f"undeclared generator {name[0]} in the relations, {where}") from error
        if re.match(r"-?\d", rest) and text[: error.position][-1:].isalpha():
            raise InputError(f"unexpected number {where}: was a superscript lost? Write powers with ^") from error
        raise
    return fold(tree, _Rules(text, letters))
