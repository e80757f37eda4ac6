"""A model's answers, against which each account of its task is scored."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from algebra.verified import InputError
from instruments import MAX_ORDER
from instruments.diagnosis.task import training_positions
from model.answers.isotopy import Integers, Isotope
from model.answers.recovery import MAX_TOKENS, answer_table
from model.answers.relabelling import relabelled
from model.protocol import LogitsModel, Model, logit_cube
from model.training.split import Split

MEMORISED = 0.99  # a model with this accuracy on its training pairs was trained on this table


def _are_probabilities(outputs: np.ndarray) -> bool:
    """Whether each row is what a softmax gives. One-hot rows are not: they are the scores of a look-up table."""
    is_one_hot = np.isin(outputs, (0, 1)).all()
    return bool(outputs.min() >= 0 and np.allclose(outputs.sum(-1), 1, atol=0.01) and not is_one_hot)


class Answers:
    """A model or its logits, with its answer to every pair of tokens and the pairs that it was trained on."""

    def __init__(self, source: Any, split: Split | ArrayLike | None) -> None:
        self._source = source if hasattr(source, "run") else logit_cube(source)
        tokens = len(self._source) if isinstance(self._source, np.ndarray) else len(self._source.embedding)
        if tokens > MAX_TOKENS:
            raise InputError(f"the instruments read groups of order up to {MAX_ORDER}, not {tokens}")
        self.table: NDArray[np.integer]
        if isinstance(self._source, np.ndarray):
            self.table, first_row = self._source.argmax(-1), self._source[0]
        else:
            self.table, first_row = answer_table(source), source.run(torch.arange(tokens)).logits.detach().numpy()
        self.outputs = first_row.shape[-1]
        if _are_probabilities(first_row):
            raise InputError(
                "the outputs are probabilities, which would show another algorithm than the logits do: give the "
                "scores before the softmax, or their log_softmax"
            )
        self.trained: Integers | None = None
        if isinstance(split, Split):
            self.trained = np.column_stack(np.divmod(split.train, tokens))
        elif split is not None:
            self.trained = np.asarray(split)
            if self.trained.ndim != 2 or self.trained.shape[1] != 2 or self.trained.dtype.kind not in "iu":
                raise InputError("the training pairs must be a Split, or whole numbers in an array [pair, 2]")

    def accuracy(self, isotope: Isotope) -> float:
        return isotope.agreement(self.table)

    def has_memorised(self, isotope: Isotope) -> bool:
        if self.trained is None:
            return False
        a, b = np.divmod(training_positions(isotope, self.trained, self.table.shape), len(isotope.table))
        right = self.table[isotope.left[a], isotope.right[b]] == isotope.answers[isotope.table[a, b]]
        return len(right) > 0 and bool(right.mean() >= MEMORISED)

    def fits(self, isotope: Isotope) -> bool:
        """Has the model all these tokens, and too few others for them to be only a subgroup's?"""
        highest = [tokens.max() for tokens in (isotope.left, isotope.right, isotope.answers)]
        has_them = np.less(highest, [*self.table.shape, self.outputs]).all()
        return bool(has_them) and max(self.table.shape) < 2 * len(isotope.table)

    def model_for(self, isotope: Isotope) -> Model:
        tokens = (isotope.left, isotope.right, isotope.answers)
        cube = self._source.logits if isinstance(self._source, LogitsModel) else self._source
        if not isinstance(cube, np.ndarray):
            return relabelled(cube, *tokens)
        if not all(np.array_equal(x, np.arange(size)) for x, size in zip(tokens, cube.shape, strict=True)):
            return LogitsModel(cube[np.ix_(*tokens)])
        return self._source if isinstance(self._source, LogitsModel) else LogitsModel(cube)
