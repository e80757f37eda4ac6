"""Do the neurons that read one subgroup's cosets do work that other neurons do not?"""

import numpy as np

from instruments.core.controls import require_skill
from instruments.core.instrument import Undefined, instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, column, row
from instruments.core.spectra import Integers
from instruments.core.subject import Subject
from instruments.neurons.cosets import CONCENTRATED, coset_concentration
from instruments.neurons.operands import neuron_energies

ABLATED_CLASSES = 6  # the classes of subgroups with the most energy
ABLATION_DRAWS = 4  # random sets of neurons behind each null
ABLATION_PAIRS = 1024


@instrument(
    Measure(
        "coset_ablation_accuracy",
        "Accuracy without a subgroup's neurons",
        "The accuracy when the neurons that read the most used class of subgroups are held at their means.",
        null="coset_ablation_accuracy_random",
        better="lower",
    ),
    Measure(
        "coset_ablation_accuracy_random",
        "Accuracy without random neurons",
        "The accuracy when as many live neurons, chosen at random, are held at their means.",
    ),
    needs=("neurons", "patching"),
    columns={
        "subgroups": {
            "subgroup_class": "The number of a conjugacy class of subgroups.",
            "order": "The order of its subgroups.",
            "normal": "Whether it is one normal subgroup.",
            "neurons": "How many neurons are concentrated on its cosets.",
            "energy": "Their share of the neurons' energy.",
            "accuracy": "The accuracy when they are held at their means.",
            "accuracy_random": "The accuracy when as many random live neurons are.",
        }
    },
)
def subgroup_ablation(subject: Subject) -> Readings:
    """What accuracy is left when the neurons of one class of subgroups are held at their means?"""
    cosets = coset_concentration.on(subject)
    if not cosets.neurons:
        raise Undefined(cosets.undefined["coset_concentration"])
    require_skill(subject)
    weights, classes = neuron_energies(subject), column(cosets.neurons, "subgroup_class")
    concentrated = (column(cosets.neurons, "coset_concentration", 0) >= CONCENTRATED) & (weights > 0)
    if not concentrated.any():
        raise Undefined("no neuron is concentrated on cosets")

    pairs, rng = subject.scored[:ABLATION_PAIRS], subject.rng("subgroup ablation")
    logits_without = subject.passes.patcher(pairs)

    def accuracy(neurons: Integers) -> float:
        return float((logits_without(neurons).argmax(-1) == subject.products[pairs]).mean())

    shares = np.bincount(classes[concentrated], weights[concentrated])  # [class]
    by_share = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    live, subgroups, table = np.flatnonzero(weights), subject.group.subgroups, []
    for number in by_share[:ABLATED_CLASSES]:
        neurons = np.flatnonzero(concentrated & (classes == number))
        draws = [rng.choice(live, len(neurons), replace=False) for _ in range(ABLATION_DRAWS)]
        table.append(
            row(
                subgroup_class=number,
                order=subgroups.orders[number],
                normal=subgroups.sizes[number] == 1,
                neurons=len(neurons),
                energy=shares[number],
                accuracy=accuracy(neurons),
                accuracy_random=np.mean([accuracy(draw) for draw in draws]),
            )
        )
    return Readings(subgroups=table).record(
        coset_ablation_accuracy=table[0]["accuracy"], coset_ablation_accuracy_random=table[0]["accuracy_random"]
    )
