"""Does a block do causal work?

Deleting a block takes away what it says, and also leaves the embedding weaker. The control does the second
without the first: it shrinks the whole centred embedding evenly. Deleting a random subspace would not serve,
because that mixes each element's row with the others', and such noise harms a network even where nothing is lost.
"""

from collections.abc import Iterator

import numpy as np

from instruments.core.controls import NECESSARY_EXCESS, cannot_multiply, damage, margins_lost, restricted
from instruments.core.instrument import instrument, shared
from instruments.core.measures import Measure
from instruments.core.readings import Readings, rows
from instruments.core.spectra import Floats, block_energies, ranks
from instruments.core.subject import Subject
from instruments.occupancy import occupied_blocks

# Of the energy. In a tiny group one block has most of the rank, and its control would itself be a deletion.
MOST_WEAKENING = 0.5
MARGIN_PAIRS = 1024  # a mean of leads settles on far fewer pairs than a share of errors does


def deletions(subject: Subject) -> Iterator[Floats]:
    """The embedding without each non-trivial block in turn."""
    for block in subject.group.blocks[1:]:
        yield subject.embedding - restricted(subject, [block.index])


@shared
def deletion_damage(subject: Subject) -> Floats:
    """[non-trivial block]: the share of pairs that its deletion turns from right to wrong."""
    return damage(subject, subject.predict(deletions(subject), subject.edit_pairs))


def control_scales(subject: Subject) -> Floats:
    """[non-trivial block]: the factor by which its control shrinks the centred embedding.

    A random subspace of rank r holds r / (n - 1) of the energy on average, and the control takes that much. It
    takes no more than the block holds, and no more than `MOST_WEAKENING`.
    """
    energies = block_energies(subject.group, subject.centred_embedding).sum(1)[1:]
    own_shares = energies / (energies.sum() or 1.0)
    random_shares = ranks(subject.group)[1:] / (subject.group.order - 1)
    return np.sqrt(1 - np.minimum(own_shares, random_shares).clip(max=MOST_WEAKENING))


@instrument(
    Measure(
        "ablation_damage",
        "Ablation damage",
        "The share of pairs that go from right to wrong when the most occupied block is deleted from the embedding.",
        null="ablation_control_damage",
        better="higher",
    ),
    Measure(
        "ablation_control_damage",
        "Ablation damage, control",
        "The share of pairs that go from right to wrong when the whole embedding is weakened evenly instead, by the "
        "energy that a random subspace of that block's rank would hold.",
    ),
    Measure(
        "ablation_control_scale",
        "Ablation control's scale",
        "The factor by which that control multiplies the centred embedding.",
    ),
    Measure(
        "ablation_excess",
        "Ablation excess",
        "The damage done by deleting the most occupied block, less that of its control: positive if the network "
        "needs the block, and near 0 if it can spare it.",
        null=0.0,
        better="higher",
        headline=True,
    ),
    Measure(
        "ablation_margin_lost",
        "Margin lost with the top block",
        "The share of the right logit's lead over the mean logit that is lost with the most occupied block, which "
        "shows a block's work even where other blocks can make up for it.",
        null=0.0,
        better="higher",
    ),
    Measure(
        "necessary_fraction",
        "Necessary fraction",
        "The share of the occupied blocks whose ablation excess is above 0.05.",
        null=0.0,
        better="higher",
        question="Necessary fraction",
    ),
    version=2,
    needs=("embedding",),
    columns={
        "blocks": {
            "ablation_damage": "The share of pairs that go from right to wrong when the block is deleted.",
            "ablation_control_damage": "The same share under the block's control.",
            "ablation_control_scale": "The factor by which that control multiplies the centred embedding.",
            "ablation_excess": "The block's damage less that of its control.",
            "ablation_margin_lost": "The share of the right logit's lead that is lost with the block.",
        }
    },
)
def block_ablation(subject: Subject) -> Readings:
    """What is lost when a block is deleted from the embedding, beyond what a weaker embedding would lose?"""
    scales, mean = control_scales(subject), restricted(subject, [0])
    (weakened,) = subject.passes.predict_along(mean, [(subject.centred_embedding, scales)], subject.edit_pairs)
    own_damage = deletion_damage.on(subject)
    control_damage = damage(subject, weakened)
    columns = {
        "ablation_damage": own_damage,
        "ablation_control_damage": control_damage,
        "ablation_control_scale": scales,
        "ablation_excess": own_damage - control_damage,
    }
    readings = Readings()
    if no_skill := cannot_multiply(subject):
        readings.decline(no_skill, "ablation_margin_lost")
    else:
        columns["ablation_margin_lost"] = margins_lost(subject, deletions(subject), subject.edit_pairs[:MARGIN_PAIRS])

    columns = {name: np.append(np.nan, column) for name, column in columns.items()}  # block 0 is never deleted
    readings.blocks = rows("block", **columns)
    occupied = occupied_blocks.on(subject)
    readings.record(**{name: column[occupied[0]] for name, column in columns.items()})
    return readings.record(necessary_fraction=np.mean(columns["ablation_excess"][occupied] > NECESSARY_EXCESS))
