"""When is each stage learnt?"""

from collections.abc import Mapping
from typing import NamedTuple

from instruments.core.instrument import instrument
from instruments.core.measures import Measure
from instruments.core.readings import Readings, Row, row
from instruments.core.subject import Subject
from instruments.explain.extraction.logits import scored_logits
from instruments.explain.extraction.search import extracted
from instruments.explain.extraction.stages import LEARNT, Cut


@instrument(
    Measure(
        "stages_learnt",
        "Stages learnt",
        "How many stages of the seed's final program the network has learnt, by the `learnt` column.",
    ),
    Measure("stages_held_out", "Stages tested on held-out pairs", "1 if the scored pairs were not trained on."),
    moments=("analysed", "snapshots"),
    columns={
        "stages": {
            "network_accuracy": "The share of the scored pairs on which the network's best answer, among the "
            "candidates that the earlier stages should leave, is one that this stage should keep.",
            "chance": "What guessing would score.",
            "learnt": f"Whether the network's accuracy is {LEARNT:.0%} of the way from chance to perfection.",
        }
    },
)
def stage_progress(subject: Subject) -> Readings:
    """Ask the network to make each cut of the program that its seed ends with. It takes one short forward pass."""
    stages = extracted.on(subject.reference).program.stages
    pairs, logits = scored_logits.on(subject)
    table = []
    for number, stage in enumerate(stages, start=1):
        cut = Cut(subject.group, stage.before, stage.after)
        accuracy = cut.made_by_logits(logits, pairs).mean()
        table.append(
            row(stage=number, network_accuracy=accuracy, chance=1 / cut.choices, learnt=cut.is_learnt(accuracy))
        )
    learnt = sum(cells["learnt"] for cells in table)
    return Readings(stages=table).record(stages_learnt=learnt, stages_held_out=subject.split is not None)


class Learnt(NamedTuple):
    """When a stage was learnt for good: after the epoch `after`, and by the epoch `by`.

    `after` is None if it was there at the first snapshot. `by` is None if it was not there at the last.
    """

    stage: int
    after: int | None
    by: int | None


def when_learnt(history: Mapping[int, Readings]) -> list[Learnt]:
    """For each stage, from the readings of `stage_progress` at each epoch."""
    tables: dict[int, list[Row]] = {epoch: history[epoch].stages for epoch in sorted(history) if history[epoch].stages}
    found = []
    for number, cells in enumerate(zip(*tables.values(), strict=True), start=1):
        after = max((epoch for epoch, at in zip(tables, cells, strict=True) if not at["learnt"]), default=None)
        found.append(Learnt(number, after, next((epoch for epoch in tables if after is None or epoch > after), None)))
    return found
