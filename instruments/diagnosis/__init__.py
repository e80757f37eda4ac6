"""Which group does this model multiply in, and with which tokens? If not in the given one, why not?"""

from typing import Any

from numpy.typing import ArrayLike

from algebra.verified import InputError, VerifiedGroup, group_from_table
from instruments.diagnosis.answers import Answers
from instruments.diagnosis.forms import relabelling_notes, why_no_group
from instruments.diagnosis.given import checked_table, confirmed, group_of_table
from instruments.diagnosis.task import Task, split_in_group
from model.answers.isotopy import ACCURATE, Isotope
from model.answers.recovery import recover_group
from model.protocol import Model
from model.training.split import Split

__all__ = ["Task", "checked_table", "read_task", "require_right_table"]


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

    >>> import numpy as np
    >>> tokens = np.arange(7)
    >>> print(read_task(np.eye(7)[(tokens[:, None] - tokens) % 7]))
    <Task: SmallGroup(7,1) (inferred), accuracy 100.00%>
    The group was inferred from the model's own answers.
    The model is read in the group's terms, since it computes ab⁻¹ in SmallGroup(7,1).
    """
    answers = Answers(model_or_logits, split)
    inferred, notes = group is None, []
    if group is None:
        group, isotope = _inferred(answers)
        wrong = round((1 - answers.accuracy(isotope)) * group.order**2)
        corrected = f", of which {wrong:,} had to be corrected" if wrong else ""
        notes.append(f"The group was inferred from the model's own answers{corrected}.")
    elif isinstance(group, VerifiedGroup):
        in_order = Isotope(group.table, group.elements, group.elements, group.elements)
        isotope = confirmed(answers, group, in_order, unfinished, numbered)
    else:
        group, in_table = group_of_table(checked_table(group))
        isotope = confirmed(answers, group, in_table, unfinished, numbered=True)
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


def _inferred(answers: Answers) -> tuple[VerifiedGroup, Isotope]:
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
