"""Random words over a group and their running products: the task on which state tracking is studied."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algebra.verified import GroupLike, InputError, VerifiedGroup, as_group
from model.settings import require_whole_number

Elements = NDArray[np.int64]
# The side on which each new token multiplies the product so far: "right" gives x0·x1·x2, and "left" x2·x1·x0.
Multiply = Literal["right", "left"]

MOST_TOKENS = 250_000_000  # in memory at once, where inputs and targets take 4 GB
LONGEST_WORD = 10_000_000
BATCH_TOKENS = 2**16  # worked on at once, which stays in the processor's cache
CSV_HEADING = "seed,input,target\n"


class Words(NamedTuple):
    """`targets[w, t]` is the product of `inputs[w, 0]` to `inputs[w, t]`. Both hold the numbers of elements."""

    inputs: Elements  # [word, position]
    targets: Elements  # [word, position]

    def __repr__(self) -> str:
        return "<Words: {:,} of length {:,}>".format(*self.inputs.shape)

    def csv_rows(self, seed: int) -> str:
        """The lines that follow `CSV_HEADING`, with each word's numbers parted by spaces."""
        numerals = np.array([str(number) for number in range(max(self.inputs.max(), self.targets.max()) + 1)], object)
        rows = zip(numerals[self.inputs].tolist(), numerals[self.targets].tolist(), strict=True)
        return "".join(f"{seed},{' '.join(word)},{' '.join(products)}\n" for word, products in rows)


def draw_words(
    group: GroupLike,
    count: int,
    length: int,
    seed: int = 0,
    generators: Iterable[int | str] | str | None = None,
    multiply: Multiply = "right",
) -> Words:
    """`count` words of `length` tokens, each drawn uniformly from the group's elements or from `generators`.

    `generators` are elements' numbers or names, or "auto" for a small generating set. A seed gives the same
    words on every machine, and asking for more words keeps the first ones.

    >>> from algebra import load_group
    >>> inputs, targets = draw_words(load_group("C5"), count=1000, length=8, seed=0)
    >>> bool((targets == inputs.cumsum(1) % 5).all())
    True
    """
    batches = word_batches(group, count, length, seed, generators, multiply)
    require_few_tokens(count, length)
    words, start = Words(*np.empty((2, count, length), dtype=np.int64)), 0
    for inputs, targets in batches:
        span = slice(start, start + len(inputs))
        words.inputs[span], words.targets[span], start = inputs, targets, span.stop
    return words


def require_few_tokens(count: int, length: int) -> None:
    if int(count) * int(length) > MOST_TOKENS:
        raise InputError(
            f"at most {MOST_TOKENS:,} tokens are held at once. `study words` prints any number of words if it is "
            "given no --out, and word_batches yields them"
        )


def word_batches(
    group: GroupLike,
    count: int,
    length: int,
    seed: int = 0,
    generators: Iterable[int | str] | str | None = None,
    multiply: Multiply = "right",
) -> Iterator[Words]:
    """The words of `draw_words` a few at a time, so that there may be any number of them."""
    count = require_whole_number("the number of words", count, 1, 10**12)
    length = require_whole_number("the length", length, 1, LONGEST_WORD)
    group = as_group(group)
    letters, table = alphabet(group, generators), _table(group, multiply)
    # NumPy promises a bit generator's raw stream, and not what its other methods make of it.
    bits = np.random.PCG64(require_whole_number("the seed", seed, 0, 2**64 - 1))
    size = max(1, BATCH_TOKENS // length)

    def batch(words: int) -> Words:
        inputs = letters[(bits.random_raw((words, length)) % len(letters)).astype(np.int64)]
        return Words(inputs, _scan(table, inputs))

    return (batch(min(size, count - start)) for start in range(0, count, size))


def running_products(group: GroupLike, inputs: ArrayLike, multiply: Multiply = "right") -> Elements:
    """[word, position]: the product of each word up to and including each position.

    >>> from algebra import load_group
    >>> running_products(load_group("C5"), [[1, 3, 4]]).tolist()
    [[1, 4, 3]]
    """
    group = as_group(group)
    words, table = np.asarray(inputs), _table(group, multiply)
    if words.ndim != 2 or not words.size:
        raise InputError(f"words must be an array [word, position], and these have shape {list(words.shape)}")
    if words.dtype.kind not in "iu" or words.min() < 0 or words.max() >= group.order:
        raise InputError(f"the tokens of {group.label} are whole numbers from 0 to {group.order - 1}")
    products, size = np.empty(words.shape, dtype=np.int64), max(1, BATCH_TOKENS // words.shape[1])
    for start in range(0, len(words), size):
        products[start : start + size] = _scan(table, words[start : start + size].astype(np.int64))
    return products


def _table(group: VerifiedGroup, multiply: Multiply) -> NDArray[np.int16]:
    """[product so far, new token]"""
    if multiply not in ("right", "left"):
        raise InputError(f"multiply must be 'right' or 'left', not {multiply!r}")
    return np.ascontiguousarray(group.table if multiply == "right" else group.table.T, dtype=np.int16)


def _scan(table: NDArray[np.int16], words: Elements) -> Elements:
    """Running products by halving, so that one long word is as quick as many short ones.

    The products up to the odd positions are the running products of neighbouring pairs. Each even position is
    one step on from the odd one before it.
    """
    length = words.shape[1]
    if length == 1:
        return words

    def times(left: Elements, right: Elements) -> Any:
        return table.take(left * len(table) + right).astype(np.int64)

    products = np.empty_like(words)
    products[:, 0] = words[:, 0]
    products[:, 1::2] = _scan(table, times(words[:, : length - 1 : 2], words[:, 1::2]))
    products[:, 2::2] = times(products[:, 1 : length - 1 : 2], words[:, 2::2])
    return products


def alphabet(group: VerifiedGroup, generators: Iterable[int | str] | str | None) -> Elements:
    """The elements that words are made of, in increasing order. They must generate the group.

    A text is "auto", or lists elements with commas, semicolons or spaces between them: "1, 5" or "(1,2); (1,2,3)".
    Digits alone are always an element's number, and never its name.
    """
    if generators is None:
        return np.arange(group.order)
    if isinstance(generators, str):
        if generators.strip().lower() == "auto":
            return np.unique(group.subgroup_generators(np.ones(group.order, dtype=bool)))
        generators = _items(generators)
    letters = np.unique([_element(group, item) for item in generators])
    if not len(letters):
        raise InputError("no generator is given")
    if (reached := int(group.generated(letters).sum())) < group.order:
        raise InputError(f"those elements generate only a subgroup of order {reached}, and not {group.label}")
    return letters


def _items(text: str) -> list[str]:
    """Split at the separators that are outside all brackets."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if depth == 0 and character in ",; \t":
            items.append("")
        else:
            items[-1] += character
    return [item for item in items if item]


def _element(group: VerifiedGroup, item: Any) -> int:
    if not isinstance(item, str) or re.fullmatch("[0-9]{1,9}", item):
        number = int(item) if isinstance(item, str) else item
        return require_whole_number("a generator's number", number, 0, group.order - 1)
    spellings = [_spelling(name) for name in group.element_names]
    if _spelling(item) not in spellings:
        examples = get_close_matches(item, group.element_names, n=3, cutoff=0)
        raise InputError(f"the group has no element {item!r}; give a number, or a name such as {' or '.join(examples)}")
    return spellings.index(_spelling(item))


def _spelling(name: str) -> str:
    """The same for "(1 2)" and "(1, 2)", and for "a*b" and "a * b"."""
    return re.sub(r" ?([^\w ]) ?", r"\1", re.sub(r"[,\s]+", " ", name.strip()))
