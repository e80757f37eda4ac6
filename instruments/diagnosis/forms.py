"""The ways in which a model's tokens can stand for a group's elements, and the words for them."""

from collections.abc import Iterator

import numpy as np

from algebra.verified import VerifiedGroup
from model.answers.isotopy import Integers, Isotope
from model.answers.recovery import Tokens, distinct_answers

# By whether the left operand, the right operand and the answer are inverted.
_FORMS = {
    (False, False, False): "ab",
    (False, True, False): "ab⁻¹",
    (True, False, False): "a⁻¹b",
    (True, True, True): "ba",
    (False, False, True): "(ab)⁻¹",
    (True, True, False): "(ba)⁻¹",
    (False, True, True): "ba⁻¹",
    (True, False, True): "b⁻¹a",
}
_LISTED = 6  # spare tokens that a note names one by one
_LATIN = 0.75  # a line with this share of distinct answers is a Latin square's but for mistakes; chance gives 0.63


def usual_forms(group: VerifiedGroup, tokens: Tokens) -> Iterator[Isotope]:
    """The tasks ab, ab⁻¹, ba and so on, in the group's own numbering, with ab first."""
    for inverted in _FORMS:
        left, right, answers = (x[group.inverse] if flip else x for x, flip in zip(tokens, inverted, strict=True))
        yield Isotope(group.table, left, right, answers)


def form_of(group: VerifiedGroup, isotope: Isotope) -> str | None:
    """Such as "ab⁻¹", if the tokens are in the order of the group's elements, or of their inverses, on each axis."""
    axes = (isotope.left, isotope.right, isotope.answers)
    for form, usual in zip(_FORMS.values(), usual_forms(group, Tokens(*map(np.sort, axes))), strict=True):
        if all(map(np.array_equal, axes, (usual.left, usual.right, usual.answers), strict=True)):
            return form
    return None


def task_in_words(group: VerifiedGroup, isotope: Isotope) -> str:
    """What a model with these tokens does, to follow "it"."""
    if form := form_of(group, isotope):
        return f"computes {form} in {group.label}"
    if np.array_equal(isotope.left, isotope.right) and np.array_equal(isotope.left, isotope.answers):
        return f"multiplies in {group.label} with the tokens in another order"
    return f"multiplies in {group.label} once its operands and answers are relabelled, each in its own way"


def relabelling_notes(group: VerifiedGroup, isotope: Isotope, operands: int, outputs: int) -> list[str]:
    notes = []
    if form_of(group, isotope) != "ab":
        notes.append(f"The model is read in the group's terms, since it {task_in_words(group, isotope)}.")
    spare_operands = np.setdiff1d(np.arange(operands), isotope.left)
    spare = np.union1d(spare_operands, np.setdiff1d(np.arange(outputs), isotope.answers))
    if len(spare):
        more = f" and {len(spare) - _LISTED} more" if len(spare) > _LISTED else ""
        notes.append(f"Tokens that stand for no element are left out: {', '.join(map(str, spare[:_LISTED]))}{more}.")
    return notes


def why_no_group(table: Integers) -> str:
    """Why no relabelling makes a group's table of this one, to follow a colon."""
    rows, columns = (distinct_answers(lines) / lines.shape[1] for lines in (table, table.T))
    if min(rows.min(), columns.min()) >= _LATIN:
        return "it is a Latin square, or nearly, but no relabelling makes it associative, so it is only a quasigroup's"
    poor = int((rows < _LATIN).sum()), int((columns < _LATIN).sum())
    return (
        f"a group has each answer once in every row and column, and here {poor[0]} of {len(rows)} rows and "
        f"{poor[1]} of {len(columns)} columns repeat many"
    )
