"""What the report keeps of each seed. No weights are read."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from instruments import explain
from instruments.core.readings import Readings
from instruments.explain import Explanation
from model.training.progress import Progress, Scores
from study.analysis.records import Tables
from study.figures.program import votes
from study.report import sparks
from study.seed import Seed
from study.store.folder import StudyFolder
from study.store.readings import SeedReadings, joined

# A line of an explanation that only continues the one before it: any but a stage's heading or one of its irreps.
_WRAPPED = re.compile(r"(?<!\n)\n(?!\n|Stage \d| {4}\S) *")


class Algorithm(NamedTuple):
    """An Explanation, cut down to what the page and the findings use."""

    account: str
    summary: str
    paragraphs: list[str]
    candidates: tuple[int, ...]  # at the start, and after each stage
    lacking: tuple[int, int] | None  # the candidates before and after the first cut that the network lacks
    frequencies: list[int]  # in a cyclic group
    terms: int
    r2: float
    proved: bool
    rows: list[tuple[Any, dict[str, str]]]  # each vote of the sieve's picture, with its bars
    axis: str

    @classmethod
    def of(cls, found: Explanation) -> Algorithm:
        picture, is_cyclic = votes(found), found.group.frequencies is not None
        lacking = [(cells["candidates_before"], cells["candidates"]) for cells in found.missing]
        return cls(
            found.account,
            found.summary,
            paragraphs(found)[1:],
            (found.group.order, *(stage.candidates for stage in found.program.stages)),
            lacking[0] if lacking else None,
            sorted(k for cells in found.stages for k in cells["frequencies"]) if is_cyclic else [],
            len(found.program.terms),
            found.r2,
            found.proved,
            [(row, sparks.bars(row.scores, row.colours)) for row in picture.rows],
            picture.axis,
        )


def paragraphs(found: Explanation) -> list[str]:
    """Its text, left for the browser to wrap."""
    return _WRAPPED.sub(" ", str(found)).split("\n\n")


@dataclass(frozen=True)
class SeedView:
    seed: Seed
    anchor: str
    outcome: str  # grokked, censored, diverged or running
    analysed: bool  # it counts in its cell's summaries
    progress: Progress
    values: dict[str, float]
    occupied: list[tuple[str, float]]
    is_cyclic: bool
    algorithm: Algorithm | None

    @property
    def last(self) -> Scores | None:
        return Scores(*self.progress.curve[-1][1:]) if self.progress.curve else None

    @property
    def curves(self) -> sparks.Curves | None:
        return sparks.curves(self.progress.curve)

    @property
    def kind(self) -> str:
        """What colours its button."""
        if self.outcome != "grokked":
            return self.outcome
        return "unexplained" if self.algorithm and self.algorithm.account == "none" else "grokked"


def seed_views(folder: StudyFolder, tables: Tables) -> dict[str, list[SeedView]]:
    """By the cell's label."""
    labels = tables["cells"].set_index("cell")["label"]
    outcomes = tables["seeds"].set_index(["cell", "seed"])["outcome"].to_dict()
    views: dict[str, list[SeedView]] = {}
    for place, cell in enumerate(folder.cells()):
        group, label = folder.group(cell), labels[cell.name]
        for stored, manifest in folder.manifests(cell).items():
            outcome = outcomes[cell.name, stored.seed]
            parts = None if outcome == "running" else SeedReadings(stored, manifest)
            readings = joined(parts.final.values()) if parts else Readings()
            algorithm = None
            if parts and readings.program and _program_is_current(parts):
                history = {epoch: joined(found.values()) for epoch, found in parts.history.items()}
                algorithm = Algorithm.of(Explanation(group, readings, history))
            view = SeedView(
                Seed(folder, stored, label),
                f"seed-{place}-{stored.seed}",
                outcome,
                bool(parts and parts.measured and manifest.analysed),
                manifest.progress,
                readings.values,
                sparks.occupied_shares(readings.blocks),
                group.frequencies is not None,
                algorithm,
            )
            views.setdefault(label, []).append(view)
    return views


def _program_is_current(parts: SeedReadings) -> bool:
    """An older instrument's readings may mean something else, so they are not put into today's words."""
    return all(parts.final[x.name]["version"] >= x.version for x in explain.INSTRUMENTS if x.name in parts.final)
