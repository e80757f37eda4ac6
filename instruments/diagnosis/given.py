"""Checking a model against the group or table that the user has given, and saying how they disagree."""

import numpy as np
from numpy.typing import ArrayLike

from algebra.verified import InputError, VerifiedGroup, group_from_table
from instruments.diagnosis.answers import Answers
from instruments.diagnosis.forms import form_of, task_in_words, usual_forms, why_no_group
from model.answers.isotopy import ACCURATE, Integers, Isotope
from model.answers.recovery import MAX_TOKENS, Tokens, element_tokens, recover_group

_UNPROVEN_SPARE = 1  # tokens beyond the group's that are believed spare when the answers are too poor to show it


def checked_table(given: ArrayLike) -> Integers:
    """A table [a, b] of answers, which need not be a group's."""
    refusal = InputError("the group must come from load_group, or be a table [a, b] of whole numbers, counted from 0")
    try:
        table = np.asarray(given)
    except ValueError as error:
        raise refusal from error
    if table.ndim != 2 or not table.size or table.dtype.kind not in "iu":
        raise refusal
    if table.min() < 0 or max(table.max(), *table.shape) > MAX_TOKENS:
        raise refusal
    return table.astype(np.intp)


def group_of_table(table: Integers) -> tuple[VerifiedGroup, Isotope]:
    isotope = recover_group(table)
    if isotope is None:
        raise InputError(f"the given table is no group's: {why_no_group(table)}")
    if isotope.agreement(table) < 1:
        expected = isotope.answers[isotope.table]
        wrong = np.argwhere(table[np.ix_(isotope.left, isotope.right)] != expected)
        g, h = wrong[0]
        raise InputError(
            f"the given table is no group's, but differs from one in {len(wrong):,} of its cells. Counted from 0, "
            f"row {isotope.left[g]} and column {isotope.right[h]} should hold {expected[g, h]}"
        )
    return group_from_table(isotope.table), isotope


def confirmed(answers: Answers, group: VerifiedGroup, claimed: Isotope, unfinished: bool, numbered: bool) -> Isotope:
    """The model's tokens for a group's elements. Unless they are `numbered`, they may be other than those `claimed`."""
    # The model may have spare tokens before its elements, which the group's table does not count.
    token_sets = [tokens for tokens in element_tokens(answers.table) if len(tokens.left) == group.order]
    readings = [claimed, *(_moved(claimed, tokens) for tokens in token_sets)]
    best = max(filter(answers.fits, readings), key=answers.accuracy, default=None)
    accuracy = 0.0 if best is None else answers.accuracy(best)
    if best is not None and (accuracy == 1 or (accuracy < ACCURATE and answers.has_memorised(best))):
        return best

    if rival := _rival(answers, group, token_sets, accuracy):
        own, best = rival
        if own is not group or numbered:
            raise _disagreement(answers, group, claimed, accuracy, own, best)
        accuracy = answers.accuracy(best)
    if best is None or (accuracy < ACCURATE and len(answers.table) > best.left.max() + 1 + _UNPROVEN_SPARE):
        raise InputError(
            f"the network has {answers.outputs} outputs and {len(answers.table)} tokens for an operand, but the group "
            f"has order {group.order}: is it the right group?"
        )
    if not (unfinished or accuracy >= ACCURATE or answers.has_memorised(best)):
        raise InputError(
            f"the network scores {accuracy:.1%} on this table. Either the table is wrong, or the model has a part that "
            "its weights do not show, or it has not learnt the task. In the last case, measure it with --unfinished"
        )
    return best


def _disagreement(
    answers: Answers, group: VerifiedGroup, claimed: Isotope, accuracy: float, own: VerifiedGroup, found: Isotope
) -> InputError:
    """The model scores `accuracy` on the claimed table, and does much better on the one that was found."""
    if own.order != group.order:
        return InputError(
            f"the network has {answers.outputs} outputs and {task_in_words(own, found)}, but the given group has "
            f"order {group.order}. Leave out --group to read it as it is"
        )
    scores = f"the network scores {accuracy:.1%} on this table"
    if own is group and (form_of(group, claimed), form_of(group, found)) == ("ab", "ba"):
        better = f"{answers.accuracy(found):.1%} with rows and columns exchanged"
        return InputError(f"the table is transposed: {scores}, and {better}")
    does = f"it {task_in_words(own, found)}" if own is group else f"its own answers are the table of {own.label}"
    return InputError(
        f"the table is wrong: {scores}, and {does}. Give the Cayley table that it was trained on, or leave out --group"
    )


def _moved(isotope: Isotope, tokens: Tokens) -> Isotope:
    """The same task, with the lowest token on each axis replaced by the lowest of `tokens`, and so on."""
    axes = (isotope.left, isotope.right, isotope.answers)
    return Isotope(isotope.table, *(new[old.argsort().argsort()] for old, new in zip(axes, tokens, strict=True)))


def _rival(
    answers: Answers, group: VerifiedGroup, token_sets: list[Tokens], accuracy: float
) -> tuple[VerifiedGroup, Isotope] | None:
    """Another task that explains most of what look like mistakes. Its group is `group` itself, if isomorphic."""
    half_the_mistakes = (1 + accuracy) / 2
    forms = [form for tokens in token_sets for form in usual_forms(group, tokens) if answers.fits(form)]
    form = max(forms, key=answers.accuracy, default=None)
    if form is not None and answers.accuracy(form) <= half_the_mistakes:
        form = None
    to_beat = half_the_mistakes if form is None else (1 + answers.accuracy(form)) / 2
    found = recover_group(answers.table) if to_beat < 1 else None
    if found is not None and answers.accuracy(found) > max(to_beat, ACCURATE):
        own = group_from_table(found.table)
        images = own.isomorphism_to(group)
        return (own, found) if images is None else (group, found.renumbered(images))
    return None if form is None else (group, form)
