"""Which group does this model multiply in, and with which tokens? If not in the given one, why not?"""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from algebra.verified import InputError, VerifiedGroup, group_from_table
from instruments import MAX_ORDER
from instruments.diagnosis.forms import form_of, relabelling_notes, task_in_words, usual_forms, why_no_group
from instruments.diagnosis.task import Task, split_in_group, training_positions
from model.answers.isotopy import ACCURATE, Integers, Isotope
from model.answers.recovery import MAX_TOKENS, Tokens, answer_table, element_tokens, recover_group
from model.answers.relabelling import relabelled
from model.protocol import LogitsModel, Model, logit_cube
from model.training.split import Split

__all__ = ["Task", "read_task", "require_right_table"]

MEMORISED = 0.99  # a model with this accuracy on its training pairs was trained on this table


def read_task(
    model_or_logits: Any,
    group: VerifiedGroup | ArrayLike | None = None,
    split: Split | ArrayLike | None = None,
    unfinished: bool = False,
    numbered: bool = False,
) -> Task:
    """Find what a model computes, and present it as multiplication in a group.

    model_or_logits: a `Model`, or logits [a, b, c] or [pair, c].
    group: None, to recover it from the model's answers. Or a group, whose elements the model may number in any way.
        Or the table [a, b] that the model was trained on, which may be any relabelling of a group's.
    split: the training pairs, as a `Split` or an array [pair, 2], in the model's tokens.
    unfinished: accept a model that has not learnt the task, if the group is given.
    numbered: the group's table is the very one that the model was trained on, so a disagreement is an error.

    Raises `InputError`, with the cause, if the answers are no group's or contradict the given one.

    >>> tokens = np.arange(7)
    >>> print(read_task(np.eye(7)[(tokens[:, None] - tokens) % 7]))
    <Task: SmallGroup(7,1) (inferred), accuracy 100.00%>
    The group was inferred from the model's own answers.
    The model is read in the group's terms, since it computes ab⁻¹ in SmallGroup(7,1).
    """
    answers = _Answers(model_or_logits, split)
    inferred, notes = group is None, []
    if group is None:
        group, isotope = _inferred(answers)
        wrong = round((1 - answers.accuracy(isotope)) * group.order**2)
        corrected = f", of which {wrong:,} had to be corrected" if wrong else ""
        notes.append(f"The group was inferred from the model's own answers{corrected}.")
    elif isinstance(group, VerifiedGroup):
        isotope = _confirmed(answers, group, None, unfinished, numbered)
    else:
        group, in_table = _group_of_table(checked_table(group))
        isotope = _confirmed(answers, group, in_table, unfinished, numbered=True)
    notes += relabelling_notes(group, isotope, max(answers.table.shape), answers.outputs)
    return Task(
        group,
        answers.model_for(isotope),
        isotope.left,
        isotope.right,
        isotope.answers,
        inferred,
        answers.accuracy(isotope),
        tuple(notes),
        None if answers.trained is None else split_in_group(group, isotope, answers.trained, answers.table.shape),
    )


def require_right_table(
    network: Model, group: VerifiedGroup, split: Split | None = None, unfinished: bool = False
) -> float:
    """The accuracy on all pairs, if the network multiplies in this very table. Otherwise `InputError` says why not.

    An `unfinished` network may be inaccurate, but not because of a wrong table.
    """
    task = read_task(network, group, split, unfinished, numbered=True)
    if task.model is not network:
        raise InputError("the network has tokens that stand for no element: measure read_task(network, group).model")
    return task.accuracy


class _Answers:
    """A model or its logits, with its answer to every pair of tokens and the pairs that it was trained on."""

    def __init__(self, source: Any, split: Split | ArrayLike | None) -> None:
        self._source = source if hasattr(source, "run") else logit_cube(source)
        tokens = len(self._source) if isinstance(self._source, np.ndarray) else len(self._source.embedding)
        if tokens > MAX_TOKENS:
            raise InputError(f"the instruments read groups of order up to {MAX_ORDER}, not {tokens}")
        if isinstance(self._source, np.ndarray):
            self.table, self.outputs = self._source.argmax(-1), self._source.shape[-1]
        else:
            self.table, self.outputs = answer_table(source), source.run(torch.arange(1)).logits.shape[-1]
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

    def has_tokens_of(self, isotope: Isotope) -> bool:
        sizes = (*self.table.shape, self.outputs)
        return all(
            x.max() < size for x, size in zip((isotope.left, isotope.right, isotope.answers), sizes, strict=True)
        )

    def model_for(self, isotope: Isotope) -> Model:
        tokens = (isotope.left, isotope.right, isotope.answers)
        cube = self._source.logits if isinstance(self._source, LogitsModel) else self._source
        if not isinstance(cube, np.ndarray):
            return relabelled(cube, *tokens)
        if not all(np.array_equal(x, np.arange(size)) for x, size in zip(tokens, cube.shape, strict=True)):
            return LogitsModel(cube[np.ix_(*tokens)])
        return self._source if isinstance(self._source, LogitsModel) else LogitsModel(cube)


def _inferred(answers: _Answers) -> tuple[VerifiedGroup, Isotope]:
    isotope = recover_group(answers.table)
    advice = "If it has not learnt its task yet, give --group and --unfinished"
    if isotope is None:
        raise InputError(f"the model's table of answers is no group's: {why_no_group(answers.table)}. {advice}")
    group = group_from_table(isotope.table)
    if answers.accuracy(isotope) < ACCURATE:
        raise InputError(
            f"the model's answers agree with a table of {group.label} on only {answers.accuracy(isotope):.1%} of "
            f"the pairs, and it takes {ACCURATE:.0%} to be sure of the group. {advice}"
        )
    return group, isotope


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


def _group_of_table(table: Integers) -> tuple[VerifiedGroup, Isotope]:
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


def _confirmed(
    answers: _Answers, group: VerifiedGroup, in_table: Isotope | None, unfinished: bool, numbered: bool
) -> Isotope:
    """The tokens of a given group. `in_table` has them as a given table does, if that is not the group's own."""
    claimed = in_table or Isotope(group.table, *[group.elements] * 3)
    # The model may have spare tokens before its elements, which the group's table does not count.
    token_sets = [tokens for tokens in element_tokens(answers.table) if len(tokens.left) == group.order]
    readings = [claimed] if answers.has_tokens_of(claimed) else []
    readings += [_moved(claimed, tokens) for tokens in token_sets]
    readings = [x for x in readings if answers.has_tokens_of(x)]
    best = max(readings, key=answers.accuracy, default=None)
    accuracy = 0.0 if best is None else answers.accuracy(best)
    if best is not None and (accuracy == 1 or (answers.has_memorised(best) and accuracy < ACCURATE)):
        return best

    scores = f"the network scores {accuracy:.1%} on this table"
    rival = _rival(answers, group, token_sets, accuracy)
    if rival is not None:
        own, isotope = rival
        if own is group and not numbered:
            best, accuracy = isotope, answers.accuracy(isotope)
        elif own.order != group.order:
            raise InputError(
                f"the network has {answers.outputs} outputs and {task_in_words(own, isotope)}, but the given group "
                f"has order {group.order}. Leave out --group to read it as it is"
            )
        elif own is group and (form_of(group, claimed), form_of(group, isotope)) == ("ab", "ba"):
            better = f"{answers.accuracy(isotope):.1%} with rows and columns exchanged"
            raise InputError(f"the table is transposed: {scores}, and {better}")
        else:
            does = f"it {task_in_words(own, isotope)}"
            does = does if own is group else f"its own answers are the table of {own.label}"
            raise InputError(
                f"the table is wrong: {scores}, and {does}. Give the Cayley table that it was trained on, or leave "
                "out --group"
            )
    if best is None or (accuracy < ACCURATE and len(answers.table) > max(best.left) + 2):
        raise InputError(
            f"the network has {answers.outputs} outputs and {len(answers.table)} tokens for an operand, but the group "
            f"has order {group.order}: is it the right group?"
        )
    if not (unfinished or accuracy >= ACCURATE or answers.has_memorised(best)):
        raise InputError(
            f"{scores}. Either the table is wrong, or the model has a part that its weights do not show, such as "
            "LayerNorm, or it has not learnt the task. In the last case, measure it with --unfinished"
        )
    return best


def _moved(isotope: Isotope, tokens: Tokens) -> Isotope:
    """The same task, with the lowest token on each axis replaced by the lowest of `tokens`, and so on."""
    axes = (isotope.left, isotope.right, isotope.answers)
    return Isotope(isotope.table, *(new[old.argsort().argsort()] for old, new in zip(axes, tokens, strict=True)))


def _rival(
    answers: _Answers, group: VerifiedGroup, token_sets: list[Tokens], accuracy: float
) -> tuple[VerifiedGroup, Isotope] | None:
    """Another task that explains most of what look like mistakes. Its group is `group` itself, if isomorphic."""
    half_the_mistakes = (1 + accuracy) / 2
    forms = [form for tokens in token_sets for form in usual_forms(group, tokens) if answers.has_tokens_of(form)]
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
