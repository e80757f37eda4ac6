"""State tracking: what does a model still know of a word's running product, at each position?

A model that knows the product only up to a subgroup H answers within the right coset of H, and is right once in
|H| times. Zhang and Li (2026) report that transformers stall so at the commutator subgroup G′.
"""

import textwrap
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from algebra.verified import GroupLike, InputError, VerifiedGroup, as_group
from instruments.core.spectra import Mask
from instruments.errors import COVERAGE, ErrorSubgroup, error_subgroup
from model.sequences import Elements, Multiply, running_products

FEW_WORDS = 100  # below this, a handful of answers decides the subgroup
# Answers follow the other order of multiplication if, where the two orders differ, they take its side in at least
# this many places, and this many times as often as ours.
OTHER_ORDER_PLACES, OTHER_ORDER_RATIO = 20, 5
NEAR_CHANCE = 2  # times the accuracy of a blind guess
PRINTED_STRETCHES = 10


class Position(NamedTuple):
    """The answers after the tokens 0 to `position`, over the `words` that have one there."""

    position: int
    words: int
    accuracy: float
    subgroup_order: int  # of the least subgroup H that holds nearly all the errors
    subgroup: str  # H, by its generators
    normal: bool
    side: str  # "left" if the answers lie in truth·H, and "right" if in H·truth
    is_commutator_subgroup: bool
    coverage: float  # the share of the answers in that coset
    # The same for a guess that ignores the word: the commonest product at this position.
    blind_accuracy: float
    blind_subgroup_order: int
    members: tuple[int, ...]  # of H


@dataclass(frozen=True, repr=False)
class Tracking:
    """What `track` finds. Printing it shows the stretches of positions that share a subgroup."""

    group: VerifiedGroup
    positions: list[Position]
    notes: list[str]

    def as_dict(self) -> dict[str, Any]:
        """What `study track --json` prints."""
        group = self.group
        return {
            "id": group.id and list(group.id),
            "order": group.order,
            "commutator_subgroup_order": int(_commutator_subgroup(group).sum()),
            "positions": [position._asdict() | {"members": list(position.members)} for position in self.positions],
            "notes": self.notes,
        }

    def stretches(self) -> list[tuple[str, str, str]]:
        """For each run of positions with one subgroup: those positions, their accuracy and the subgroup, in words."""
        rows = []
        for _, run in groupby(self.positions, key=lambda position: (position.members, position.side)):
            stretch = list(run)
            accuracies = [position.accuracy for position in stretch]
            places = _span(str(stretch[0].position), str(stretch[-1].position))
            rows.append((places, _span(f"{min(accuracies):.3f}", f"{max(accuracies):.3f}"), self._describe(stretch)))
        return rows

    def _describe(self, stretch: list[Position]) -> str:
        first = stretch[0]
        if first.subgroup_order == 1:
            return "order 1: it knows the product"
        if first.subgroup_order == self.group.order:
            return f"order {first.subgroup_order}: the whole group"
        kind = "normal" if first.normal else f"not normal, {first.side} cosets"
        kind = "the commutator subgroup" if first.is_commutator_subgroup else kind
        blind = all(position.blind_subgroup_order <= position.subgroup_order for position in stretch)
        return f"order {first.subgroup_order}: {first.subgroup}, {kind}" + (", as for a blind guess" if blind else "")

    def __repr__(self) -> str:
        stretches = self.stretches()
        lines = [f"{'positions':<11} {'accuracy':<15} least subgroup that holds the errors, in {self.group.label}"]
        lines += [f"{places:<11} {right:<15} {subgroup}" for places, right, subgroup in stretches[:PRINTED_STRETCHES]]
        if len(stretches) > PRINTED_STRETCHES:
            lines.append(f"... and {len(stretches) - PRINTED_STRETCHES} more stretches")
        return "\n".join(lines + [textwrap.fill(note, 100) for note in self.notes])


def _span(first: str, last: str) -> str:
    return first if first == last else f"{first} to {last}"


def track(
    group: GroupLike,
    inputs: ArrayLike,
    predictions: ArrayLike,
    targets: ArrayLike | None = None,
    multiply: Multiply = "right",
    coverage: float = COVERAGE,
) -> Tracking:
    """By position, the accuracy of a model's running products, and the least subgroup that holds its errors.

    `inputs` and `predictions` are [word, position], in the group's numbering; predictions may also be logits,
    [word, position, element]. A negative input is padding, and a negative prediction is left out. If the
    `targets` that the model was trained on are given, they are checked against the group's own products.

    >>> from algebra import load_group
    >>> from model.sequences import draw_words
    >>> group = load_group("C6")
    >>> inputs, targets = draw_words(group, 1000, 8)
    >>> track(group, inputs, targets % 3).positions[-1].subgroup_order
    2
    """
    group = as_group(group)
    words = _tokens(group, inputs, "inputs")
    if getattr(predictions, "ndim", None) == 3:
        predictions = _top_scoring(group, np.asarray(predictions))
    answers = _tokens(group, predictions, "predictions", words.shape)
    is_padding = words < 0
    words = np.where(is_padding, group.identity, words)
    truth = running_products(group, words, multiply)
    other_side: Multiply = "left" if multiply == "right" else "right"
    mirrored = running_products(group, words, other_side)

    scored = ~is_padding & (answers >= 0)
    if not scored.any():
        raise InputError("there is no prediction to score: all are padding")
    if targets is None:
        _check_order(answers[scored], truth[scored], mirrored[scored], other_side)
    else:
        given = _tokens(group, targets, "targets", words.shape)
        _check_targets(group, np.where(is_padding, -1, given), truth, mirrored, other_side)

    reader = _PositionReader(group, coverage)
    positions = [
        reader.read(place, truth[kept, place], answers[kept, place])
        for place, kept in enumerate(scored.T)
        if kept.any()
    ]
    return Tracking(group, positions, _notes(group, positions, checked=targets is not None))


def _commutator_subgroup(group: VerifiedGroup) -> Mask:
    return group.derived(np.ones(group.order, dtype=bool))


class _PositionReader:
    """Long words meet the same few subgroups again and again, so each is named once."""

    def __init__(self, group: VerifiedGroup, coverage: float) -> None:
        self._group, self._coverage, self._commutators = group, coverage, _commutator_subgroup(group)
        self._known: dict[bytes, tuple[str, tuple[int, ...]]] = {}

    def read(self, position: int, truth: Elements, answers: Elements) -> Position:
        found = error_subgroup(self._group, truth, answers, self._coverage)
        blind_guess = np.full_like(truth, np.bincount(truth).argmax())
        name, members = self._named(found)
        return Position(
            position=position,
            words=len(truth),
            accuracy=float((answers == truth).mean()),
            subgroup_order=found.order,
            subgroup=name,
            normal=found.normal,
            side="left" if found.normal else found.side,
            is_commutator_subgroup=np.array_equal(found.members, self._commutators),
            coverage=found.coverage,
            blind_accuracy=float((blind_guess == truth).mean()),
            blind_subgroup_order=error_subgroup(self._group, truth, blind_guess, self._coverage).order,
            members=members,
        )

    def _named(self, found: ErrorSubgroup) -> tuple[str, tuple[int, ...]]:
        key = found.members.tobytes()
        if key not in self._known:
            self._known[key] = self._group.subgroup_name(found.members), tuple(np.flatnonzero(found.members).tolist())
        return self._known[key]


def _tokens(group: VerifiedGroup, values: ArrayLike, what: str, shape: tuple[int, ...] | None = None) -> Elements:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"the {what} have unequal lengths: pad the short ones with -1") from error
    if array.ndim != 2 or not array.size:
        raise InputError(f"the {what} must be an array [word, position], and have shape {list(array.shape)}")
    if shape and array.shape != shape:
        raise InputError(f"the inputs have shape {list(shape)} and the {what} {list(array.shape)}: give one a token")
    is_whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and (array == np.rint(array)).all())
    if not is_whole:
        raise InputError(f"the {what} must be whole numbers")
    if array.max() >= group.order:
        raise InputError(
            f"the {what} hold the token {array.max():.0f}, but the elements of {group.label} are 0 to "
            f"{group.order - 1}. Check the group, count from 0, and write -1 for any token that is no element"
        )
    return (array.clip(min=-1) if array.dtype.kind == "f" else array).astype(np.int64)


def _top_scoring(group: VerifiedGroup, logits: np.ndarray) -> Elements:
    if logits.shape[-1] != group.order:
        raise InputError(f"the predictions hold {logits.shape[-1]} logits each, for {group.order} elements")
    if logits.dtype.kind not in "iuf" or np.isnan(logits).any():
        raise InputError("the logits must be numbers, with no NaN")
    return logits.argmax(-1)


def _check_order(answers: Elements, truth: Elements, mirrored: Elements, other_side: Multiply) -> None:
    """A product taken backwards lies in the right coset of G′, so it would pass for the very stall that is sought."""
    differ = truth != mirrored
    ours, theirs = ((answers == products)[differ].sum() for products in (truth, mirrored))
    if theirs >= max(OTHER_ORDER_PLACES, OTHER_ORDER_RATIO * ours):
        raise InputError(f"the predictions {_other_order(other_side)}")


def _check_targets(
    group: VerifiedGroup, targets: Elements, truth: Elements, mirrored: Elements, other_side: Multiply
) -> None:
    wrong = (targets >= 0) & (targets != truth)
    if not wrong.any():
        return
    if ((targets < 0) | (targets == mirrored)).all():
        raise InputError(f"the targets {_other_order(other_side)}")
    word, position = np.argwhere(wrong)[0]
    raise InputError(
        f"the targets are not running products in {group.label} as it is numbered here: word {word} has "
        f"{targets[word, position]} at position {position}, and not {truth[word, position]}. "
        "Give the group as the Cayley table that made them"
    )


def _other_order(side: Multiply) -> str:
    return f"multiply by each new token on the {side}: pass --multiply {side}, or multiply={side!r} in Python"


def _notes(group: VerifiedGroup, positions: list[Position], checked: bool) -> list[str]:
    notes = []
    if thin := [position for position in positions if position.words < FEW_WORDS]:
        notes.append(
            f"Position {thin[0].position} has only {thin[0].words} of the {FEW_WORDS} or more words that it takes to "
            "trust a subgroup. With few words, the one found may be too small."
        )
    # The first position needs no multiplication, so it is right under any numbering.
    later = positions[1:]
    if (
        not checked
        and later
        and all(position.accuracy < NEAR_CHANCE * position.blind_accuracy < 1 for position in later)
    ):
        notes.append(
            "No product is tracked, not even of two tokens. If the model is accurate on its own data, its elements "
            "are numbered otherwise: give the group as its Cayley table, and add the targets to have them checked."
        )
    return notes
