"""The evidence in words: fit, interventions, neurons, circuits and training."""

from itertools import groupby
from typing import TYPE_CHECKING

from instruments.core.readings import Row
from instruments.explain.words.phrases import count, listed, numbered, percent

if TYPE_CHECKING:
    from instruments.explain.explanation import Explanation

LISTED_CIRCUITS = 4
FEW_ERRORS = 0.001  # of the pairs. A network with more may be living on what it has memorised
FEW_CHANGES = 0.01  # of the pairs. A share of fewer answers than this would be noise


def evidence_sentences(found: "Explanation") -> list[str]:
    values = found.readings.values
    said = [
        f"The program has R² {found.r2:.2f} on the centred logits, where the irreps' characters have "
        f"{values['program_character_r2']:.2f}.",
        f"It gives the network's answer on {percent(found.agreement)} of the pairs.",
    ]
    if values["program_network_errors"] == 1:
        gives = "gives" if values["program_error_agreement"] else "does not give"
        said.append(f"It {gives} the network's one wrong answer.")
    elif values["program_network_errors"]:
        errors = count(values["program_network_errors"], "wrong answer")
        said.append(f"Of the network's {errors}, it gives {percent(values['program_error_agreement'])}.")
    if not values["stages_held_out"] and values["program_network_errors"] > FEW_ERRORS * found.group.order**2:
        said.append("No training pairs were given, so what the network has only memorised counts towards its stages.")
    if found.missing:  # the rest would only show again that the program is incomplete
        return said
    changed = max((cells.get("answers_changed", 0) for cells in found.all_stages), default=0)
    if "interventions_predicted" in values and changed < FEW_CHANGES:
        said.append(
            f"Shuffling one irrep of the embedding changes under {FEW_CHANGES:.0%} of the answers: too few to test on."
        )
    elif "interventions_predicted" in values:
        said.append(
            "When one irrep of the embedding is shuffled among the elements, the program predicts "
            f"{percent(values['interventions_predicted'])} of the changed answers, and the characters "
            f"{percent(values['interventions_predicted_characters'])}."
        )
    if "stage_purity" in values:
        said += _neuron_sentences(found)
    elif reason := found.readings.undefined.get("stage_purity"):
        said.append(f"Neurons were not tested, since {reason}.")
    return said


def _neuron_sentences(found: "Explanation") -> list[str]:
    said, stages = [], found.all_stages
    if len(stages) > 1:
        sizes = listed([cells["neurons"] for cells in stages])
        purity = percent(found.readings.values["stage_purity"])
        said.append(f"The stages have {sizes} neurons, and {purity} of what a neuron writes goes to its own stage.")
        if ablated := [cells for cells in stages if "ablated_order" in cells]:
            orders = listed([cells["ablated_order"] for cells in ablated])
            hits = sum(cells["ablation_predicted"] for cells in ablated)
            which = "each stage" if len(ablated) == len(stages) else numbered("stage", [x["stage"] for x in ablated])
            said.append(
                f"With the neurons of {which} held at their means in turn, the errors lie in subgroups of order "
                f"{orders}; the program predicts {hits} of these {len(ablated)} subgroups exactly."
            )
    shares = [percent(round(cells["attention_share"], 2)) for cells in stages if "attention_share" in cells]
    if not shares:
        said.append(
            "Attention's share of the products is measured only in one layer over (a, b, =), with no LayerNorm."
        )
    elif set(shares) == {"0%"}:
        said.append("These products are all formed by the activation function, and none by attention.")
    else:
        whose = "the stages' products" if len(shares) > 1 else "the product"
        said.append(f"Attention forms {listed(shares)} of {whose}, and the activation function forms the rest.")
    return said


def circuit_sentences(found: "Explanation") -> list[str]:
    values, group = found.readings.values, found.group
    if "rho_set_ideal_accuracy" not in values:
        return []
    circuits = [x for x in found.circuits if x["kind"] == "rho-set" and group.blocks[x["block"]].degree > 1]
    circuits.sort(key=lambda cells: -cells["energy"])
    named = [
        f"{count(cells['neurons'], 'neuron')} in irrep {group.blocks[cells['block']].name}, on the {cells['points']} "
        f"cosets of {cells['reads_a']} (order {group.order // cells['points']})"
        for cells in circuits[:LISTED_CIRCUITS]
    ]
    named += [f"{len(circuits) - LISTED_CIRCUITS} more"] if circuits[LISTED_CIRCUITS:] else []
    return [
        f"{percent(values['rho_set_share'])} of the neurons' energy is in {count(len(circuits), 'ρ-set circuit')}:",
        "; ".join(named) + ".",
        f"With ideal circuits in their place the accuracy is {percent(values['rho_set_ideal_accuracy'])}, and with "
        f"nothing in their place {percent(values['rho_set_removed_accuracy'])}.",
    ]


def training_sentences(found: "Explanation") -> list[str]:
    timed = [cells for cells in found.all_stages if "learnt_by" in cells]
    parts = [
        f"{numbered('stage', [cells['stage'] for cells in stages])} {when}"
        for when, stages in groupby(timed, key=_when)
    ]
    return [f"When the network learnt each: {'; '.join(parts)}."] if parts else []


def _when(cells: Row) -> str:
    after, by = cells["learnt_after"], cells["learnt_by"]
    if not cells["learnt"]:
        return "never" if by is None else f"by epoch {by:,}, but lost it again"
    if by is None:
        return f"after epoch {after:,}"
    return f"by epoch {by:,}" if after is None else f"between epochs {after:,} and {by:,}"
