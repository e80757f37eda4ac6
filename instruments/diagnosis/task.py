"""What a model was found to compute."""

from dataclasses import dataclass

import numpy as np

from algebra.verified import InputError, VerifiedGroup
from model.answers.isotopy import Integers, Isotope
from model.protocol import Model
from model.training.split import Split, split_from_training_pairs


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """A model, the group that it multiplies in, and the dictionary between its tokens and the group's elements.

    model: the model in the group's own numbering, for which the answer to (a, b) is ab.
    left, right, answers: [element], its token as the left operand, as the right operand and as an output.
    inferred: whether the group was recovered from the model's answers, and not given.
    accuracy: the share of all pairs of elements that the model gets right.
    notes: sentences for the user, on what was inferred, relabelled or left out.
    split: the training pairs, if they were given, in the group's numbering.
    """

    group: VerifiedGroup
    model: Model
    left: Integers
    right: Integers
    answers: Integers
    inferred: bool
    accuracy: float
    notes: tuple[str, ...] = ()
    split: Split | None = None

    def __repr__(self) -> str:
        source = "inferred" if self.inferred else "given"
        return "\n".join([f"<Task: {self.group.label} ({source}), accuracy {self.accuracy:.2%}>", *self.notes])

    @property
    def relabelled(self) -> bool:
        """Whether any element's token differs from its number."""
        return not all(np.array_equal(x, self.group.elements) for x in (self.left, self.right, self.answers))


def training_positions(isotope: Isotope, pairs: Integers, tokens: tuple[int, int]) -> Integers:
    """From pairs of tokens [pair, 2] to positions a * n + b of elements. Pairs with a spare token are left out."""
    if len(outside := pairs[((pairs < 0) | (pairs >= tokens)).any(1)]):
        a, b = outside[0]
        raise InputError(f"the training pair ({a}, {b}) is not a pair of tokens from 0 to {max(tokens) - 1}")
    n = len(isotope.table)
    position = np.full(tokens, -1)
    position[np.ix_(isotope.left, isotope.right)] = np.arange(n * n).reshape(n, n)
    positions = position[pairs[:, 0], pairs[:, 1]]
    return positions[positions >= 0]


def split_in_group(group: VerifiedGroup, isotope: Isotope, pairs: Integers, tokens: tuple[int, int]) -> Split:
    return split_from_training_pairs(group, training_positions(isotope, pairs, tokens).astype(np.int64))
