"""Generators and relators."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from algebra.group import Group

# Letter 2i is generator i, and letter 2i + 1 is its inverse.
Word = tuple[int, ...]


def inverse(word: Word) -> Word:
    return tuple(letter ^ 1 for letter in reversed(word))


def reduced(letters: Iterable[int]) -> Word:
    kept: list[int] = []
    for letter in letters:
        if kept and kept[-1] == letter ^ 1:
            kept.pop()
        else:
            kept.append(letter)
    return tuple(kept)


def evaluate(group: Group, images: Sequence[int], word: Word) -> int:
    """The element that a word names, given an element for each generator."""
    element = group.identity
    for letter in word:
        image = images[letter // 2]
        element = group.table[element, group.inverse[image] if letter % 2 else image]
    return int(element)


def shortest_words(group: Group, images: Sequence[int]) -> dict[int, Word]:
    """A shortest word for each element that the images generate, shortest first."""
    steps = [group.table[:, x].tolist() for image in images for x in (image, group.inverse[image])]
    reached, words = [group.identity], {group.identity: Word()}
    for element in reached:
        for letter, step in enumerate(steps):
            if step[element] not in words:
                words[step[element]] = (*words[element], letter)
                reached.append(step[element])
    return words


@dataclass(frozen=True)
class Presentation:
    generators: tuple[str, ...]
    relators: tuple[Word, ...]

    @classmethod
    def lettered(cls, count: int, relators: Iterable[Word]) -> Presentation:
        return cls(tuple("abcdfghijklm"[:count]), tuple(relators))  # e is left for the identity

    def spell(self, word: Word) -> str:
        runs = ((letter, len(list(run)) * (-1) ** letter) for letter, run in groupby(word))
        return "*".join(self.generators[x // 2] + f"^{power}" * (power != 1) for x, power in runs) or "1"

    def __str__(self) -> str:
        return f"<{', '.join(self.generators)} | {', '.join(map(self.spell, self.relators))}>"
