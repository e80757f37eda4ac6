"""From what a notebook has at hand to what a figure needs."""

from typing import TYPE_CHECKING, Any, NamedTuple

from algebra.verified import InputError
from instruments.explain import Explanation, explain
from study.figures.style import group_name
from study.seed import Seed

if TYPE_CHECKING:
    from instruments.diagnosis import Task


class Lacking(InputError):
    """The model does not expose what a figure shows."""


class Named(NamedTuple):
    """A network that can be run, and what a figure's title calls it."""

    task: "Task"
    title: str


def seed_title(seed: Seed) -> str:
    return f"{seed.label}, seed {seed.number}"


def network_of(source: Any, group: Any) -> Named:
    """From whatever `inspect` takes or returns, or what `train` returns, with the group if that is known."""
    from instruments.diagnosis import Task
    from study.inspection.results import Inspection
    from study.inspection.sources import open_source

    if isinstance(source, Named):
        return source
    if isinstance(source, Explanation):
        raise InputError("this figure needs the weights, and an Explanation has none: give the seed or the network")
    if isinstance(source, Task | Inspection):
        task = source if isinstance(source, Task) else source.source.task
    else:
        task = open_source(source, group, unfinished=True).task
    return Named(task, seed_title(source) if isinstance(source, Seed) else group_name(task.group))


def explanation_of(source: Any, group: Any) -> tuple[Explanation, str]:
    """With its title. A seed's stored program is used if it has one, so that its weights are not needed."""
    if isinstance(source, Explanation):
        return source, group_name(source.group)
    if isinstance(source, Seed) and (readings := source.readings).program:
        return Explanation(source.group, readings), seed_title(source)
    task, title = network_of(source, group)
    return explain(task), title
