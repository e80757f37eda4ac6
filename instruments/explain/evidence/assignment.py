"""Giving each neuron to the stage that it writes to."""

from typing import NamedTuple

import numpy as np

from instruments.core.instrument import Undefined, shared
from instruments.core.spectra import Floats, Integers, block_energies
from instruments.core.subject import Subject
from instruments.explain.circuits.cosets import unit
from instruments.explain.evidence.neurons import is_one_layer, read_neurons
from instruments.explain.extraction.search import found_program

LIVE = 0.01  # of what the mean neuron adds to the logits; weight decay leaves the others as noise
PROBE_PAIRS = 32  # in a deeper network each neuron takes a forward pass of its own, on this many pairs
NO_STAGE = -1


class Assignment(NamedTuple):
    stage: Integers  # [neuron]: the place of the stage that it writes most to, or NO_STAGE if it is not live
    purity: float  # the share of what the neurons write that goes to their own stages

    def of_stage(self, place: int) -> Integers:
        return np.flatnonzero(self.stage == place)


@shared
def assignment(subject: Subject) -> Assignment:
    """Every block belongs to the first stage after which it cannot tell the candidates apart."""
    stages, by_block = found_program(subject).stages, _written(subject)
    by_stage = np.zeros((len(stages), by_block.shape[1]))
    for block in subject.group.blocks[1:]:
        place = next(place for place, stage in enumerate(stages) if block.kernel[stage.after].all())
        by_stage[place] += by_block[block.index]
    energy = by_stage.sum(0)
    if not energy.any():
        raise Undefined("no neuron adds anything to the logits")
    stage = np.where(energy > LIVE * energy.mean(), by_stage.argmax(0), NO_STAGE)
    return Assignment(stage, float(by_stage.max(0).sum() / energy.sum()))


def _written(subject: Subject) -> Floats:
    """[block, neuron]: the energy, as a function of c, that the logits lose when the neuron is held at its mean."""
    group = subject.group
    if is_one_layer(subject):
        neurons = read_neurons.on(subject)
        return block_energies(group, unit(neurons.writes)) * neurons.energy
    logits_without = subject.passes.patcher(subject.scored[:PROBE_PAIRS])
    intact = logits_without(np.array([], dtype=int)).astype(float)
    lost = (intact - logits_without(np.array([neuron])) for neuron in range(subject.widths["post"]))
    return np.column_stack([block_energies(group, change.T).sum(1) for change in lost])
