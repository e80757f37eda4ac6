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
    """Run the instruments of this package on a model, on its logits, or on a `Task` from `read_task`.

    This is the work behind `irrepscope.explain`, which describes the arguments, and also takes seeds and files.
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
