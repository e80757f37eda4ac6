"""What `inspect` and `explain` are given: a seed's folder, a file of weights, an array of logits or a model."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from algebra import load_group
from algebra.verified import InputError, VerifiedGroup
from instruments.diagnosis import Task, read_task
from model.importing import read_network
from model.training.split import Split
from study.inspection.training_pairs import read_split


@dataclass(frozen=True, eq=False)
class Source:
    """A model that is ready to be measured."""

    task: Task
    split: Split | None
    seed: Any = None


def open_source(
    path: str | os.PathLike[str],
    group: Any = None,
    activation: Any = None,
    train_pairs: Any = None,
    unfinished: bool = False,
) -> Source:
    """Read a file of weights or of logits."""
    path = Path(path)
    if group is not None and not isinstance(group, VerifiedGroup):
        group = load_group(group)
    if path.suffix.lower() == ".npy":
        model = np.load(path, mmap_mode="r")
    elif group is None:
        raise InputError("give --group")
    else:
        model = read_network(path, group.order, activation)
    split = read_split(Path(train_pairs), group) if train_pairs else None
    task = read_task(model, group, split, unfinished)
    return Source(task, task.split)
