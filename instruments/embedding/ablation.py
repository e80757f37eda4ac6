"""Does a block do causal work?"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from algebra.verified import InputError
from instruments.core.controls import Part, cannot_multiply, correct, margins_lost, run_controls
from instruments.core.readings import PUBLISHED, Readings, rows
from instruments.core.spectra import Floats, block_energies, project
from instruments.core.subject import Subject, instrument
from instruments.occupancy import occupied_blocks
from instruments.published.cell import NECESSARY_EXCESS

Edit = Literal["delete", "average", "shuffle"]

MARGIN_PAIRS = 1024


def remover(subject: Subject, edit: Edit) -> Callable[[Floats], Floats]:
    """The map from a component C of the embedding to the embedding without it."""
    embedding, rng = subject.embedding, subject.rng("shuffle")
    if edit == "delete":
        return lambda component: embedding - component
    if edit == "average":
        return lambda component: embedding - component + component.mean(0)
    if edit == "shuffle":
        return lambda component: embedding - component + rng.permutation(component)
    raise InputError(f"the edit must be delete, average or shuffle, not {edit!r}")


@instrument
def block_ablation(subject: Subject, edit: Edit = "delete") -> Readings:
    """The share of pairs lost with each block, beyond that lost with a random subspace of its rank and size."""
    group, remove = subject.group, remover(subject, edit)
    blocks = group.blocks[1:]
    norms = np.sqrt(block_energies(group, subject.embedding).sum(1))
    edited = subject.predict((remove(project(b.basis, subject.embedding)) for b in blocks), subject.scored)
    controls = run_controls(subject, "ablation", [Part(b.rank, norms[b.index]) for b in blocks], remove)
    damage = (subject.right & ~correct(subject, edited)).mean(1)
    spoilt = subject.right[controls.places] & ~correct(subject, controls.predictions, controls.places)
    columns = {
        "ablation_damage": damage,
        "ablation_control_damage": spoilt.mean(1),
        "ablation_control_scale": controls.scales,
        "ablation_excess": damage - spoilt.mean(1),
    }
    if not (no_skill := cannot_multiply(subject)):
        deleted = (remove(project(block.basis, subject.embedding)) for block in blocks)
        columns["ablation_margin_lost"] = margins_lost(subject, deleted, subject.scored[:MARGIN_PAIRS])
    columns = {name: np.append(np.nan, column) for name, column in columns.items()}  # none for block 0
    occupied, excess = occupied_blocks.on(subject), columns["ablation_excess"]
    readings = Readings(blocks=rows("block", **columns))
    readings.record(**{name: column[occupied[0]] for name, column in columns.items()})
    if no_skill:
        readings.decline(no_skill, "ablation_margin_lost")
    readings.record(PUBLISHED, ablation_excess=excess[1:].max())
    return readings.record(necessary_fraction=np.mean(excess[occupied] > NECESSARY_EXCESS))
