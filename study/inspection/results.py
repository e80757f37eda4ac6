"""One model, read by every instrument."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from algebra.verified import VerifiedGroup
from instruments import battery
from instruments.core.measures import Measure
from instruments.core.readings import TABLES, Readings
from instruments.core.size import EDIT_PAIRS
from instruments.explain import Explanation
from instruments.explain.export import Tokens
from model.training.loop import one_core
from study.inspection.sources import Source, open_source
from study.store.version import code_version

if TYPE_CHECKING:
    import pandas as pd


class Headline(NamedTuple):
    """A measure that summaries show, with its value and its null, or the reason why it has none."""

    measure: Measure
    value: float | None
    null: float | None
    reason: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Inspection:
    """Every reading of one model. Get one from `inspect`.

    source: the model, its group, and the dictionary between its tokens and the group's elements.
    readings: the measures and tables, as plain data.
    """

    source: Source
    readings: Readings

    def __repr__(self) -> str:
        lines = [f"<Inspection of {self.heading}", f"accuracy {self.accuracy:.2%}"]
        if occupied := [block["name"] for block in self.readings.blocks if block["occupied"]]:
            lines[-1] += f"; occupied blocks: {', '.join(occupied[:8])}{', ...' if len(occupied) > 8 else ''}"
        if self.explanation:
            lines.append(self.explanation.summary)
        tables = ", ".join(name for name in TABLES if getattr(self.readings, name))
        return "\n  ".join([*lines, *self.notes, f"{len(self.readings.values)} measurements; tables: {tables}>"])

    @property
    def heading(self) -> str:
        inferred = " (inferred)" if self.source.task.inferred else ""
        return (
            f"{self.source.name}: {self.source.description} on {self.group.label}{inferred}, order {self.group.order}"
        )

    @property
    def group(self) -> VerifiedGroup:
        return self.source.task.group

    @property
    def accuracy(self) -> float:
        """On all pairs."""
        return self.source.task.accuracy

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what was inferred, assumed or left out in reading the model."""
        return self.source.task.notes

    @property
    def scored_on(self) -> str:
        """The pairs on which edits to the model are scored."""
        if self.source.split is not None:
            return f"the {len(self.source.split.clean):,} clean test pairs"
        sample = f"a random {EDIT_PAIRS:,} of " if self.group.order**2 > EDIT_PAIRS else ""
        return f"{sample}all pairs, since no split was given"

    @cached_property
    def explanation(self) -> Explanation | None:
        """The algorithm: the model's program and the evidence for it, if one could be extracted."""
        if self.readings.program is None:
            return None
        task = self.source.task
        return Explanation(self.group, self.readings, tokens=Tokens(task.left, task.right, task.answers))

    @property
    def headlines(self) -> list[Headline]:
        values, undefined = self.readings.values, self.readings.undefined
        return [
            Headline(
                x, values.get(x.name), values.get(x.null) if isinstance(x.null, str) else x.null, undefined.get(x.name)
            )
            for x in battery.declared_measures(self.group.order).values()
            if x.headline
        ]

    @property
    def measurements(self) -> "pd.DataFrame":
        """A row for each measure that could be taken, with the columns `measure` and `value`."""
        return self.tables["measurements"]

    @cached_property
    def tables(self) -> dict[str, "pd.DataFrame"]:
        """`measurements`, `blocks`, `neurons` and the instruments' other tables, by name."""
        import pandas as pd

        measurements = pd.DataFrame(self.readings.values.items(), columns=["measure", "value"])
        return {"measurements": measurements} | {name: pd.DataFrame(getattr(self.readings, name)) for name in TABLES}

    def to_json(self) -> dict[str, Any]:
        """Plain data: what `study inspect --json` prints."""
        task, readings = self.source.task, asdict(self.readings)
        return {
            "weights": self.source.name,
            "checkpoint_sha256": self.source.sha256,
            "architecture": self.source.description,
            "group": self.group.label,
            "id": self.group.id and list(self.group.id),
            "order": self.group.order,
            "group_hash": self.group.hash,
            "inferred": task.inferred,
            "tokens": {"left": task.left.tolist(), "right": task.right.tolist(), "answers": task.answers.tolist()},
            "notes": list(self.notes),
            "code": code_version(),
            "accuracy": self.accuracy,
            "scored_on": self.scored_on,
            "algorithm": self.explanation and self.explanation.summary,
            "measures": readings.pop("values"),
            **readings,
        }

    def write(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report, its figures, the tables and inspection.json to a folder. Returns the report's path."""
        from study.report.inspection import write_inspection

        return write_inspection(self, Path(folder))


def inspect(
    source: Any, group: Any = None, *, progress: Callable[[float, str], None] | None = None, **options: Any
) -> Inspection:
    """Run every instrument on one model. Those that need more than the model exposes decline, with the reason.

    source: a seed or its folder, a file of weights, logits [a, b, c] or [pair, c] or their .npy file, or any
        `Model`, such as a `ModuleModel`.
    group: a group, or the table that the model was trained on. Without it, it is recovered from the model's answers.
    progress: is called now and then with the share of the work that is done, and the running instrument's name.
    options: those of `open_source`, such as `activation` and `train_pairs`.

    Raises `InputError` if the model cannot be read for certain, or does not multiply in the group.

    >>> import numpy as np
    >>> x = np.arange(7)
    >>> inspect(np.cos(2 * np.pi * (x[:, None, None] + x[:, None] - x) / 7)).group
    <VerifiedGroup SmallGroup(7,1)>
    """
    with one_core():
        opened = open_source(source, group, **options)
        # The controls' draws follow the seed, so that a stored seed reads here as it does in its study.
        seed = opened.seed.number if opened.seed else options.get("split_seed") or 0
        return Inspection(
            opened, battery.measure_alone(opened.task.model, opened.task.group, opened.split, seed, progress)
        )
