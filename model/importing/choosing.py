"""Choosing among a file's layouts by how well each does the task, and asking about what that cannot settle.

Accuracy can show that a reading is wrong, but not that it is right: a GELU network is often as accurate under ReLU.
So the activation is never chosen by score. Attention and normalisation follow TransformerLens's conventions, which
the names of the weights imply, and are asked about whenever the weights speak against those.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import torch

from algebra.verified import InputError
from model.answers.isotopy import ACCURATE, Integers
from model.architectures.network import site_kind
from model.architectures.nonlinearities import NONLINEARITIES
from model.importing.choices import Choices, option
from model.importing.layouts import Layout
from model.importing.scoring import Score, Yardstick, find_task, task_of_table

_CLEAR_GAP = 0.01  # of accuracy; a smaller one may be a few borderline pairs
_WIDE_GAP = 0.2  # of accuracy, which tells even two inaccurate networks apart
# Training puts the true network near a minimum of the loss. On 47 small and grokked networks, no false reading had a
# loss under 1/1.4 of the true one's, and a false input that was as accurate had at least 4.6 times the loss.
_LOWER_LOSS = 3
_IDLE_ATTENTION = 1e-4  # a pattern that is uniform to within this comes from queries and keys that have decayed away
_LISTED = 4  # layouts that a question shows


class Chosen(NamedTuple):
    layout: Layout
    yardstick: Yardstick | None  # None if the network multiplies in no group, and no table was given
    notes: list[str]
    doubt: str | None = None  # about the activation that the user gave


def choose(
    layouts_for: Callable[[int | None], list[Layout]],
    choices: Choices,
    order: int | None,
    table: Integers | None,
    recorded: bool,
) -> Chosen:
    """`layouts_for` takes the first token after the elements, where that is known.

    `table` is the task, if the user has given it. `recorded` says that the file itself names the activation.
    """
    layouts = layouts_for(order)
    yardstick, working = _yardstick(layouts, choices, table)
    if yardstick is None:
        if choices.activation is None:
            raise _activation_question("under none does it multiply in a group")
        layout = _only_layout([x for x in layouts if x.usual] or layouts)
        return Chosen(layout, None, _notes(layout))

    # Any token of a padded vocabulary may do well enough for "=" to reveal the task, which says where to look for it.
    layouts = layouts_for(int(yardstick.task.left.max()) + 1)
    scores = {layout: yardstick.score(layout, working) for layout in layouts}
    best = max(layouts, key=lambda layout: scores[layout].rank)
    doubt = None if recorded else _check_activation(yardstick, best, choices, working)
    if working != choices:
        _check_conventions(yardstick, best, choices)
        scores = {layout: yardstick.score(layout, choices) for layout in layouts}
    layout = _best_layout(yardstick, scores, choices)
    _check_conventions(yardstick, layout, choices)
    if layout.mirrored is not None and table is not None:
        given = Yardstick(task_of_table(table))
        if _more_accurate(given.score(layout.mirrored, choices), given.score(layout, choices)):
            layout = layout.mirrored
    return Chosen(layout, yardstick, _notes(layout), doubt)


def _yardstick(layouts: list[Layout], choices: Choices, table: Integers | None) -> tuple[Yardstick | None, Choices]:
    """The task to score on, and choices under which some layout does it. Those are `choices` if they will do."""
    activations = [replace(choices, activation=name) for name in NONLINEARITIES if name != choices.activation]
    first = [choices] if choices.activation else activations
    others = [replace(first[0], **unusual) for unusual in layouts[0].hidden] + (
        activations if choices.activation else []
    )
    given = None if table is None else Yardstick(task_of_table(table))
    if given is not None and given.score(layouts[0], first[0]).accuracy >= ACCURATE:
        return given, first[0]
    for variants in (first[:1], first[1:], others):
        if found := find_task((layout, variant) for variant in variants for layout in layouts):
            return Yardstick(found[0]), found[1]
    return given, first[0]


def _more_accurate(one: Score, other: Score) -> bool:
    gap = one.accuracy - other.accuracy
    return gap >= _WIDE_GAP or (one.accuracy >= ACCURATE and gap >= _CLEAR_GAP and gap >= other.mistakes / 2)


def _fits_better(one: Score, other: Score) -> bool:
    """Is it more accurate, or as accurate with a clearly lower loss?"""
    as_accurate = one.accuracy >= max(ACCURATE, other.accuracy - _CLEAR_GAP)
    return _more_accurate(one, other) or (as_accurate and one.loss * _LOWER_LOSS < other.loss)


def _activation_question(evidence: str) -> InputError:
    return InputError(
        f"the file does not record its activation, and weights cannot reveal it: {evidence}. Give --activation, "
        f"as one of {', '.join(NONLINEARITIES)}"
    )


def _check_activation(yardstick: Yardstick, layout: Layout, choices: Choices, working: Choices) -> str | None:
    """Ask for the activation, refuse one that is plainly wrong, or say that another scores better."""
    scores = {name: yardstick.score(layout, replace(working, activation=name)) for name in NONLINEARITIES}
    if choices.activation is None:
        raise _activation_question(
            "it scores " + ", ".join(f"{x.accuracy:.1%} with {name}" for name, x in scores.items())
        )
    best, own = max(scores, key=lambda name: scores[name].accuracy), scores[choices.activation]
    if scores[best].accuracy < ACCURATE or not _more_accurate(scores[best], own):
        return None
    both = f"scores {own.accuracy:.1%}, and {scores[best].accuracy:.1%} with {option('activation', best)}"
    # A half-trained network can gain from a wrong activation: one with ReLU went from 86% to 98% when squared.
    if scores[best].mistakes <= _CLEAR_GAP and scores[best].accuracy - own.accuracy >= _WIDE_GAP:
        raise InputError(f"the activation is wrong: the network {both}")
    return f"Check the activation: the network {both}."


def _check_conventions(yardstick: Yardstick, layout: Layout, choices: Choices) -> None:
    """Ask about attention or normalisation, if the conventional reading is not plainly the best one."""
    own = yardstick.score(layout, choices)
    scored = [(unusual, yardstick.score(layout, replace(choices, **unusual))) for unusual in layout.hidden]

    def is_rival(unusual: dict[str, Any], score: Score) -> bool:
        if score.accuracy < ACCURATE:
            return False
        return _fits_better(score, own) or ("attention" in unusual and _attention_is_idle(layout, choices))

    if rival := next((unusual for unusual, score in scored if is_rival(unusual, score)), None):
        about_norm = "norm" in rival
        subject, usual = ("normalisation", {"norm": "none"}) if about_norm else ("attention", {"attention": "softmax"})
        answers = [(usual, own), *((x, score) for x, score in scored if ("norm" in x) == about_norm)]
        raise InputError(
            f"the file does not record its {subject}, and the weights speak against the usual kind: it scores "
            f"{_alternatives(answers)}. Give the one that it was trained with"
        )


@torch.inference_mode()
def _attention_is_idle(layout: Layout, choices: Choices) -> bool:
    """Weight decay erases the queries and keys of a network that never uses them."""
    patterns = []

    def keep_patterns(name: str, value: torch.Tensor) -> torch.Tensor:
        if site_kind(name) == "pattern":
            patterns.append(value[:, :, -1])
        return value

    network, tokens = layout.build(choices), torch.arange(len(layout.operands))
    network.forward(network.embedding, tokens, tokens.roll(1), keep_patterns)
    return all(float(pattern.max() - pattern.min()) < _IDLE_ATTENTION for pattern in patterns)


def _alternatives(answers: list[tuple[dict[str, Any], Score]]) -> str:
    def one(stated: dict[str, Any], score: Score) -> str:
        return f"{score.accuracy:.1%} (loss {score.loss:.1g}) with {' '.join(option(*x) for x in stated.items())}"

    return ", ".join(one(*answer) for answer in answers)


def _best_layout(yardstick: Yardstick, scores: dict[Layout, Score], choices: Choices) -> Layout:
    def beaten(layout: Layout) -> bool:
        outscores = _more_accurate if layout.usual else _fits_better
        return any(outscores(other, scores[layout]) for other in scores.values())

    standing = [layout for layout in scores if not beaten(layout)] or list(scores)
    unrivalled = [x for x in standing if x.usual and not any(_fits_better(scores[y], scores[x]) for y in standing)]
    distinct: dict[tuple[float, str], Layout] = {}  # layouts with the same scores are the same network
    for layout in sorted(unrivalled or standing, key=lambda x: scores[x].rank, reverse=True):
        distinct.setdefault((scores[layout].accuracy, f"{scores[layout].loss:.3g}"), layout)
    rivals = list(distinct.values())
    if (
        len(rivals) > 1
        and len({str(x.settles) for x in rivals}) == len(rivals)
        and scores[rivals[0]].accuracy >= ACCURATE
    ):
        answers = [(x.settles, scores[x]) for x in rivals[:_LISTED]]
        raise InputError(
            f"the weights fit several networks: it scores {_alternatives(answers)}. Give the one that was trained"
        )
    return _only_layout(rivals)


def _only_layout(layouts: list[Layout]) -> Layout:
    if len(layouts) == 1:
        return layouts[0]
    open_choices = [name for name in layouts[0].settles if len({x.settles[name] for x in layouts}) > 1]
    advice = f". Try {' '.join(option(name, layouts[0].settles[name]) for name in open_choices)}, or whatever is right"
    raise InputError(
        f"the weights fit {len(layouts)} networks, such as {layouts[0].description}, and no one of these multiplies "
        f"clearly best. It may have a second layer or a part that its weights do not show, or not "
        "have learnt its task" + (advice if open_choices else "")
    )


def _notes(layout: Layout) -> list[str]:
    notes = [f"The weights are read as {layout.description}."]
    if any("norm" not in unusual for unusual in layout.hidden):
        notes.append(
            "The file does not record its attention. It is taken to be a softmax of scores divided by the root of the "
            "head size, as its names imply: otherwise give --attention or --attention-scale."
        )
    return notes
