"""Where is each stage's product formed: by attention, or by the activation function?"""

import numpy as np

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, row
from instruments.core.subject import Subject
from instruments.explain.evidence.neurons import read_neurons
from instruments.explain.extraction.search import NO_LATE_STAGE, found_program


@instrument(
    Measure(
        "attention_share",
        "Attention's share",
        "The share of a stage's product that is formed before the activation function, averaged over the stages. In "
        "a one-layer transformer only attention can do that.",
        null=0.0,
        question="Attention's share of the product",
    ),
    Measure(
        "attention_share_late",
        "Attention's share, late",
        "The same, over the stages that use a block of degree above 1.",
        null=0.0,
        question="Attention's share in late stages",
    ),
    needs=("neurons", "patching"),
    columns={"stages": {"attention_share": "The share of its product that is formed before the activation function."}},
)
def stage_attention(subject: Subject) -> Readings:
    """Split each neuron into a straight line in its pre-activation, and the bend that is left.

    A straight line cannot multiply, so whatever of a main term reaches the logits along the lines, or along the
    residual stream, was formed earlier. The rest is formed by the bends.
    """
    program, formed = found_program(subject), read_neurons.on(subject).formed
    table, every, late = [], [], []
    for number, (stage, (whole, from_bends)) in enumerate(zip(program.stages, formed.T, strict=True), start=1):
        share = 1 - from_bends / whole if stage.main_terms else np.nan
        table.append(row(stage=number, attention_share=share))
        if stage.main_terms:
            every.append(share)
            if any(subject.group.blocks[block].degree > 1 for block in stage.blocks):
                late.append(share)
    readings = Readings(stages=table).record(attention_share=np.mean(every))
    if not late:
        return readings.decline(NO_LATE_STAGE, "attention_share_late")
    return readings.record(attention_share_late=np.mean(late))
