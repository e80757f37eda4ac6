"""From what a notebook has at hand to what a figure needs."""

import os
from typing import TYPE_CHECKING, Any, NamedTuple

from algebra import load_group
from algebra.verified import InputError
from instruments.explain import Explanation, explain
from study.figures.style import group_name
from study.seed import Seed

if TYPE_CHECKING:
    from instruments.diagnosis import Task


class Named(NamedTuple):
    """A network that can be run, and what a figure's title calls it."""

    task: "Task"
    title: str


def seed_title(seed: Seed) -> str:
    return f"{seed.label}, seed {seed.number}"


def network_of(source: Any, group: Any) -> Named:
    """From a Seed, a Task, the path of a seed or of weights, or a model with its group if that is known."""
    from instruments.diagnosis import Task, read_task
    from model.training.loop import Outcome
    from study.api import Study
    from study.inspection.sources import open_source

    if isinstance(source, Study | list):
        raise InputError("this figure is of one network: choose a seed, such as study.seeds[0]")
    if isinstance(source, Explanation):
        raise InputError("this figure needs the weights, and an Explanation has none: give the seed or the network")
    if isinstance(source, Outcome):
        source = source.network
    if isinstance(source, Seed):
        return Named(read_task(source.network, source.group, unfinished=True), seed_title(source))
    if isinstance(source, str | os.PathLike):
        task = open_source(source, group, unfinished=True).task
    elif isinstance(source, Task):
        task = source
    else:
        task = read_task(source, load_group(group) if isinstance(group, str) else group, unfinished=True)
    return Named(task, group_name(task.group))


def explanation_of(source: Any, group: Any) -> tuple[Explanation, str]:
    """With its title. A seed's stored program is used if it has one, so that its weights are not needed."""
    if isinstance(source, Explanation):
        return source, group_name(source.group)
    if isinstance(source, Seed) and (readings := source.readings).program:
        return Explanation(source.group, readings), seed_title(source)
    task, title = network_of(source, group)
    return explain(task), title
