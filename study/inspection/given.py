"""What a user has said about a model's group and its training pairs, in any of the forms that we take."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from algebra import load_group
from algebra.errors import BrokenLaw, InputError
from algebra.notation import is_id, load_table
from algebra.verified import VerifiedGroup
from instruments.diagnosis import checked_table
from model.answers.isotopy import Integers
from model.training.split import Split, draw_split
from study.inspection.training_pairs import TrainingPairs, read_pairs

OUR_FRACTION = 0.8  # of the pairs, which our runs train on by default


@dataclass(frozen=True, eq=False)
class GivenGroup:
    """A group, a table that is no group's as it stands, or neither.

    A table says which token is which element, and a name or a presentation does not.
    """

    group: VerifiedGroup | None = None
    table: Integers | None = None
    is_table: bool = False

    @property
    def order(self) -> int | None:
        return None if self.table is None else len(self.table)

    def agrees_with(self, group: VerifiedGroup) -> bool:
        if self.table is None or np.array_equal(self.table, group.table):
            return True
        return not self.is_table and self.group is not None and self.group.isomorphism_to(group) is not None


def given_group(given: Any) -> GivenGroup:
    """From None, a group, text or a file for `load_group`, or a table [a, b] as an array or a file."""
    if given is None:
        return GivenGroup()
    if isinstance(given, VerifiedGroup) or is_id(given):
        group = load_group(given)
        return GivenGroup(group, group.table)
    if not isinstance(given, str | os.PathLike):
        return GivenGroup(None, checked_table(given), is_table=True)
    table = load_table(given)
    try:
        group = load_group(given)
    except BrokenLaw:
        if table is None:
            raise
        return GivenGroup(None, table, is_table=True)
    return GivenGroup(group, group.table, is_table=table is not None)


@dataclass(frozen=True, eq=False)
class GivenSplit:
    """Training pairs as a file, an array or a `Split`; or the seed and fraction from which we draw them; or neither."""

    train_pairs: Any = None
    seed: int | None = None
    train_fraction: float | None = None

    def __post_init__(self) -> None:
        if self.train_pairs is not None and self.seed is not None:
            raise InputError("give --train-pairs or --split-seed, not both")
        if self.train_fraction is not None and not 0 < self.train_fraction < 1:
            raise InputError(f"the training fraction must lie between 0 and 1, not {self.train_fraction}")

    def pairs(self, tokens: Integers, group: VerifiedGroup | None) -> TrainingPairs | None:
        """`tokens` are those that the model takes as operands."""
        if self.seed is not None:
            return self._drawn(self.seed, group)
        if self.train_fraction is not None:
            raise InputError("--train-fraction says how our split was drawn, so it needs --split-seed")
        if isinstance(self.train_pairs, Split):
            order = round((len(self.train_pairs.train) + len(self.train_pairs.test)) ** 0.5)
            return read_pairs(np.column_stack(np.divmod(self.train_pairs.train, order)), tokens)
        return None if self.train_pairs is None else read_pairs(self.train_pairs, tokens)

    def _drawn(self, seed: int, group: VerifiedGroup | None) -> TrainingPairs:
        if group is None:
            raise InputError("--split-seed draws our own split of a group's pairs, so it needs --group")
        train = draw_split(group, seed, self.train_fraction or OUR_FRACTION).train
        assumed = (
            f"No manifest records the split, so it is assumed to train on {OUR_FRACTION:.0%} of the pairs. If it "
            "trained on more, some of those are scored as clean: give --train-fraction."
        )
        rows = np.column_stack(np.divmod(train, group.order))
        return TrainingPairs(rows, "--split-seed", by_position=True, notes=() if self.train_fraction else (assumed,))
