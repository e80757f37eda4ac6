"""`explain` for all that a user may have at hand: a seed, a file, logits or a model."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from instruments import explain as explaining
from instruments.explain import Explanation
from study.seed import Seed, stored_seed

if TYPE_CHECKING:
    from model.protocol import Model


def explain(
    source: Any, group: Any = None, split: Any = None, snapshots: Mapping[int, "Model"] | None = None, **options: Any
) -> Explanation:
    """Find the program that a network runs, prove it, and weigh the evidence that the network runs it.

    source: a network or any `Model`; logits [a, b, c] or [pair, c], or their .npy file; a file of weights; or a
        seed or its folder, which supplies the group, the split and the snapshots.
    group: a group, its name, or the table that the model was trained on. Without it, it is recovered from the answers.
    split: the training pairs, if they are known. The network's own stages are then tested on held-out pairs.
    snapshots: the same network earlier in training, by epoch, to say when each stage was learnt.
    options: those of `inspect`, such as `activation`.

    Raises `InputError` if the logits are not finite or have the wrong shape, or if the group is not the model's.

    >>> import numpy as np
    >>> x = np.arange(7)
    >>> found = explain(np.cos(2 * np.pi * (x[:, None, None] + x[:, None] - x) / 7))
    >>> found.proved, found.program
    (True, Program(3 terms, candidates 7 -> 1))
    """
    seed = _whole_seed(source)
    if seed and (condition := seed.network_condition) != "whole" and seed.readings.program:
        state = "are not in its folder" if condition == "missing" else f"are {condition}"
        note = f"The seed's weights {state}, so this is the program that was stored with its readings."
        return Explanation(seed.group, seed.readings, seed.history, notes=[note])

    from instruments.diagnosis import Task
    from study.inspection.sources import open_source

    if isinstance(source, Task):
        return explaining.explain(source, snapshots=snapshots)
    # A network that has not learnt its task is told which stages it lacks.
    task = open_source(source, group, **{"train_pairs": split, **options, "unfinished": True}).task
    if seed and snapshots is None:
        snapshots = seed.whole_snapshots
        if lost := [f"{epoch:,}" for epoch in seed.snapshots if epoch not in snapshots]:
            task = replace(
                task, notes=(*task.notes, f"Unreadable snapshots are left out, by epoch: {'; '.join(lost)}.")
            )
    return explaining.explain(task, snapshots=snapshots)


def _whole_seed(source: Any) -> Seed | None:
    """The seed that is meant as a whole. One file of its weights is not."""
    if isinstance(source, str | os.PathLike) and os.path.isdir(folder := os.path.expanduser(source)):
        return stored_seed(folder)
    return source if isinstance(source, Seed) else None
