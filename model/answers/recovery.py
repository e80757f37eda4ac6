"""From a model to its table of answers, and from that table, spare tokens and all, to a group."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from model.answers.isotopy import ACCURATE, Integers, Isotope, nearest_group_square, plainest_isotope
from model.protocol import Model

MAX_TOKENS = 1032  # the instruments' largest order, and a few spare tokens

_PASS_PAIRS = 2048  # pairs in one forward pass
_ABSORBING = 0.75  # a line with this share of one answer is a zero's; no line of a group has over a half
_NEAR = 0.5  # a table that explains under this share of the answers is no account of them
_RARE = 0.25  # each element is the answer n times; a token with under this share of that is not an element


class Tokens(NamedTuple):
    """The tokens that stand for elements, on each axis, in rising order."""

    left: Integers
    right: Integers
    answers: Integers


@torch.inference_mode()
def answers_to(model: Model, pairs: Integers) -> Integers:
    """[pair]: the model's top-scoring output for the pairs at positions a * n + b."""
    passes = torch.from_numpy(pairs).split(_PASS_PAIRS)
    embedding = model.embedding  # an MLP works this out each time that it is asked
    return np.concatenate([model.run(some, embedding).logits.numpy().argmax(-1) for some in passes])


def answer_table(model: Model) -> Integers:
    """[a, b]: the model's top-scoring output for every pair of tokens."""
    n = len(model.embedding)
    return answers_to(model, np.arange(n * n)).reshape(n, n)


def element_tokens(predicted: Integers) -> Iterator[Tokens]:
    """The ways, at most two, in which the tokens of a table of answers may divide into elements and spare tokens.

    A token is spare if it is a zero, which makes the answer the same whatever the other operand is, or if it is
    (almost) never the answer, like "=" or padding. The other way has every operand an element.
    """
    rows, columns = _without_zero(predicted), _without_zero(predicted.T)
    counts = np.bincount(predicted[np.ix_(rows, columns)].ravel(), minlength=max(predicted.shape))
    (answered,) = np.nonzero(counts >= _RARE * min(predicted.shape))
    n = len(answered)
    rows, columns = (lines if len(lines) == n else np.intersect1d(lines, answered) for lines in (rows, columns))
    # A model whose answers all lie in a subgroup leaves at least half its tokens over, and those are not spare.
    has_spare_operands = n < max(predicted.shape) < 2 * n
    if has_spare_operands and len(rows) == len(columns) == n:
        yield Tokens(rows, columns, answered)
    if predicted.shape[0] == predicted.shape[1]:
        everything = np.arange(len(predicted))
        commonest = np.argsort(-counts, kind="stable")[: len(predicted)]
        yield Tokens(everything, everything, np.sort(commonest))


def _without_zero(lines: Integers) -> Integers:
    middle = np.sort(lines)[:, lines.shape[1] // 2, None]  # any answer that fills over half a line is its median
    is_zero = (lines == middle).mean(1) >= _ABSORBING
    return np.flatnonzero(~is_zero) if is_zero.sum() == 1 and len(lines) > 2 else np.arange(len(lines))


def recover_group(predicted: Integers) -> Isotope | None:
    """The group, and its tokens, that best explains a table of answers [left token, right token].

    Wrong answers are outvoted, so ask the result for its `agreement`. None means that no group's table is near.

    >>> subtraction = (np.arange(5)[:, None] - np.arange(5)) % 5
    >>> recover_group(subtraction).right.tolist()
    [0, 4, 3, 2, 1]
    """
    best, best_agreement = None, _NEAR
    for tokens in element_tokens(predicted):
        n = len(tokens.left)
        place = np.full(max(predicted.max(), tokens.answers.max()) + 1, n)
        place[tokens.answers] = np.arange(n)
        square = nearest_group_square(place[predicted[np.ix_(tokens.left, tokens.right)]])
        if square is None:
            continue
        isotope = plainest_isotope(square, *tokens)
        if (agreement := isotope.agreement(predicted)) > best_agreement:
            best, best_agreement = isotope, agreement
        if best_agreement >= ACCURATE:
            break
    return best


def distinct_answers(lines: Integers) -> Integers:
    """[line]: how many different answers it holds. In any isotope of a group, every line holds them all."""
    return (np.diff(np.sort(lines)) > 0).sum(1) + 1
