"""The published block ablation, whose control subtracts a random component of the block's rank and norm."""

import numpy as np

from instruments.core.controls import Part, damage, run_controls
from instruments.core.instrument import instrument
from instruments.core.measures import PUBLISHED, Measure
from instruments.core.readings import Readings, rows
from instruments.core.spectra import block_energies
from instruments.core.subject import Subject
from instruments.embedding.ablation import deletion_damage


@instrument(
    Measure(
        "published.ablation_excess",
        "Ablation excess, published",
        "The most, over all blocks, by which deleting a block from the embedding does more damage than subtracting "
        "a random part of the same rank and size.",
        null=0.0,
        better="higher",
    ),
    reading="published",
    needs=("embedding",),
    columns={
        "blocks": {
            "published.ablation_control_damage": "The damage done by a random part of the block's rank and size.",
            "published.ablation_control_scale": "The mean factor that gave the random part the block's size.",
            "published.ablation_excess": "The damage done by deleting the block, less that of the random part.",
        }
    },
)
def published_ablation(subject: Subject) -> Readings:
    """What is lost when a block is deleted, beyond what is lost with a random part of its rank and size?"""
    norms = np.sqrt(block_energies(subject.group, subject.embedding).sum(1))
    parts = [Part(block.rank, norms[block.index]) for block in subject.group.blocks[1:]]
    controls = run_controls(subject, "ablation", parts, base=subject.embedding, sign=-1)
    control_damage = damage(subject, controls.predictions, controls.places)
    excess = deletion_damage.on(subject) - control_damage
    columns = {"control_damage": control_damage, "control_scale": controls.scales, "excess": excess}
    # Block 0 is never deleted.
    table = rows("block", **{f"{PUBLISHED}ablation_{name}": np.append(np.nan, x) for name, x in columns.items()})
    return Readings(blocks=table).record(PUBLISHED, ablation_excess=excess.max())
