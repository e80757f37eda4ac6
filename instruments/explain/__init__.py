"""From a trained network to a short program, with its proof and the evidence that the network runs it.

`extraction` finds the `program`, and the instruments in `evidence` and `circuits` test the network against it.
An `explanation` holds their readings, puts them into `words`, and writes the files of `export`.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from instruments.core.readings import combine
from instruments.core.subject import Subject
from instruments.explain.circuits.grouping import neuron_circuits
from instruments.explain.evidence.ablation import stage_neurons
from instruments.explain.evidence.attention import stage_attention
from instruments.explain.evidence.fidelity import sieve
from instruments.explain.evidence.interventions import program_interventions
from instruments.explain.evidence.training import stage_progress
from instruments.explain.explanation import Explanation
from instruments.explain.export import Tokens
from instruments.explain.program import Program, Stage, Term

if TYPE_CHECKING:
    from model.protocol import Model

__all__ = ["INSTRUMENTS", "Explanation", "Program", "Stage", "Term", "explain"]

INSTRUMENTS = (sieve, stage_progress, program_interventions, stage_neurons, stage_attention, neuron_circuits)


def explain(
    model_or_logits: Any, group: Any = None, split: Any = None, snapshots: Mapping[int, "Model"] | None = None
) -> Explanation:
    """Find the program that a network runs, prove it, and weigh the evidence that the network runs it.

    model_or_logits: a model, its logits [a, b, c] or [pair, c], or a `Task` from `read_task`.
    group: the group, or the table that the model was trained on. Without it, it is recovered from the answers.
    split: the training pairs, if they are known. The network's own stages are then tested on held-out pairs.
    snapshots: the same network earlier in training, by epoch, to say when each stage was learnt.

    Raises `InputError` if the logits are not finite or have the wrong shape, or if the group is not the model's.

    >>> import numpy as np
    >>> x = np.arange(7)
    >>> found = explain(np.cos(2 * np.pi * (x[:, None, None] + x[:, None] - x) / 7))
    >>> found.proved, found.program
    (True, Program(3 terms, candidates 7 -> 1))
    """
    from instruments.diagnosis import Task, read_task
    from model.answers.relabelling import relabelled

    task = model_or_logits
    if not isinstance(task, Task):
        task = read_task(model_or_logits, group, split, unfinished=True)
    tokens = Tokens(task.left, task.right, task.answers)
    subject = Subject(task.model, task.group, task.split)
    readings = combine(tool.on(subject) for tool in INSTRUMENTS)
    history = {
        epoch: stage_progress.on(Subject(relabelled(snapshot, *tokens), task.group, task.split, final=subject))
        for epoch, snapshot in (snapshots or {}).items()
    }
    return Explanation(task.group, readings, history, tokens, task.notes)
