"""Do the neurons sort themselves by stage, and does losing a stage do what the program says?"""

import numpy as np

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, row
from instruments.core.subject import Subject
from instruments.errors import error_subgroup
from instruments.explain.evidence.assignment import assignment
from instruments.explain.extraction.logits import SCORED_PAIRS
from instruments.explain.extraction.search import extracted
from instruments.explain.program import Scorer, lead

TIED = 0.1  # scores that differ by less than this share of the usual lead may differ by rounding alone
_FAINT = 1e-4  # logits that differ by less are tied, as they are in a network whose weights were written down


@instrument(
    Measure(
        "stage_purity",
        "Neurons' purity by stage",
        "The share of what a neuron writes to the logits that belongs to its own stage, averaged by energy.",
    ),
    Measure(
        "stage_ablations_predicted",
        "Ablations predicted",
        "The share of the stages whose neurons, held at their means, leave errors in just the subgroup that the "
        "program leaves without the stage's terms.",
    ),
    needs=("neurons", "patching"),
    columns={
        "stages": {
            "neurons": "The live neurons that write more to this stage than to any other.",
            "ablated_accuracy": "The network's accuracy on the scored pairs, with those neurons held at their means.",
            "ablated_subgroup": "Generators of the least subgroup that then holds its errors.",
            "ablated_order": "The order of that subgroup.",
            "predicted_accuracy": "The program's accuracy without the stage's terms.",
            "predicted_order": "The order of the least subgroup that then holds the program's errors.",
            "ablation_predicted": "Whether the two subgroups are the same.",
        }
    },
)
def stage_neurons(subject: Subject) -> Readings:
    """Give each neuron to the stage that it writes to, and take each stage out of the network and of the program."""
    group, program, assigned = subject.group, extracted.on(subject).program, assignment.on(subject)
    pairs = subject.scored[:SCORED_PAIRS]
    truth, logits_without = subject.products[pairs], subject.passes.patcher(pairs)
    tie_breaks = subject.rng("ties").random((len(pairs), group.order))
    near = TIED * np.median(lead(Scorer.of(program.terms, group.order).scores(pairs))) or 1
    table = []
    for place, stage in enumerate(program.stages):
        own = assigned.of_stage(place)
        cells = row(stage=place + 1, neurons=len(own))
        if stage.main_terms and len(own):
            others = Scorer.of([term for term in program.terms if term not in stage.terms], group.order)
            answers = (logits_without(own) + _FAINT * tie_breaks).argmax(1)
            expected = (others.scores(pairs) + near * tie_breaks).argmax(1)
            found, predicted = error_subgroup(group, truth, answers), error_subgroup(group, truth, expected)
            cells |= row(
                ablated_accuracy=(answers == truth).mean(),
                ablated_subgroup=group.subgroup_generators(found.members),
                ablated_order=found.order,
                predicted_accuracy=(expected == truth).mean(),
                predicted_order=predicted.order,
                ablation_predicted=(found.members == predicted.members).all(),
            )
        table.append(cells)

    verdicts = [cells["ablation_predicted"] for cells in table if "ablation_predicted" in cells]
    readings = Readings(stages=table).record(stage_purity=assigned.purity)
    if not verdicts:
        return readings.decline("no neuron writes to a stage of the program", "stage_ablations_predicted")
    return readings.record(stage_ablations_predicted=np.mean(verdicts))
