"""A stored campaign, and the figures that the page may quote from it."""

from typing import Any

import pandas as pd

from algebra.verified import VerifiedGroup
from study.analysis.records import Row
from study.analysis.tables import Analysis
from study.figures.numbers import interval, number
from study.replication.figures import published_figures
from study.store.folder import StudyFolder


class Campaign:
    """A cell goes by the name of its folder. A figure that does not exist is an error, never a blank."""

    def __init__(self, folder: StudyFolder, analysis: Analysis) -> None:
        self.folder, self.tables = folder, analysis.tables
        self.cells = {cell.name: cell for cell in folder.cells()}
        self.panel_cells = {name: self.cells[name] for name in analysis.panels["default"]}
        self.shared = {name: theirs for name, cell in self.panel_cells.items() if (theirs := published_figures(cell))}

    def group(self, cell: str) -> VerifiedGroup:
        return self.folder.group(self.cells[cell])

    def label(self, cell: str) -> str:
        """Its group's id, and whatever sets it apart from the panel's cell of that group."""
        found = self.cells[cell]
        notes = {
            "relabelled": found.relabel,
            "MLP": found.settings.architecture == "mlp",
            "two layers": found.settings.layers == 2,
            f"published protocol, {found.settings.loss} loss": found.settings.protocol == "published",
        }
        return ", ".join([found.group.removeprefix("SmallGroup"), *(note for note, holds in notes.items() if holds)])

    def in_order(self) -> list[str]:
        return sorted(self.cells, key=lambda cell: (self.group(cell).id, self.label(cell)))

    def row(self, table: str, **keys: Any) -> Row:
        frame = self.tables[table]
        found = frame[(frame[list(keys)] == list(keys.values())).all(axis=1)].to_dict("records")
        if len(found) != 1:
            raise LookupError(f"the table {table} has {len(found)} rows for {keys}, and the page needs one")
        return found[0]

    def has(self, cell: str, measure: str) -> bool:
        """Was the measure defined for any of the cell's grokked seeds?"""
        summary = self.tables["cell_summary"]
        return bool(((summary["cell"] == cell) & (summary["measure"] == measure)).any())

    def mean(self, cell: str, measure: str) -> float:
        return self.row("cell_summary", cell=cell, measure=measure)["value"]

    def cell(self, cell: str, measure: str, ends: bool = True) -> str:
        """A cell's mean, with its interval if `ends`."""
        return _shown(self.row("cell_summary", cell=cell, measure=measure), ends)

    def panel(self, measure: str, ends: bool = True) -> str:
        """The median over the panel's cells."""
        return _shown(self.panel_row(measure), ends)

    def panel_row(self, measure: str) -> Row:
        return self.row("panel", arm="default", measure=measure)

    def contrast(self, second: str, measure: str) -> str:
        return _shown(self.row("contrasts", second=second, measure=measure), True, "difference")

    def q(self, second: str, measure: str) -> str:
        """That contrast's q in the battery."""
        return f"q = {self.row('contrasts', second=second, measure=measure)['q']:.2g}"

    def published(self, cell: str, measure: str) -> str:
        """The figure of Stefanou (2026) for the same group and width."""
        return number(published_figures(self.cells[cell])[measure])

    def excludes_published(self, cell: str, measure: str) -> bool:
        """Does the cell have an interval, and the published figure lie outside it?"""
        found = self.row("cell_summary", cell=cell, measure=measure)
        theirs = published_figures(self.cells[cell])[measure]
        return theirs < found["low"] or theirs > found["high"]

    def beside(self, measure: str) -> pd.DataFrame:
        """For each panel cell in which both studies took the measure: our seeds, our mean and theirs."""
        rows = {
            name: {"seeds": self.cells[name].seeds, "ours": self.mean(name, measure), "theirs": theirs[measure]}
            for name, theirs in self.shared.items()
            if self.has(name, measure) and measure in theirs
        }
        return pd.DataFrame.from_dict(rows, orient="index").eval("gap = ours - theirs")

    def censoring(self) -> Row:
        """Over the panel cells that both studies have: our seeds, those censored, and how many their rates predict."""
        cells = self.tables["cells"].set_index("cell").loc[list(self.shared)]
        predicted = sum(cells["seeds"][name] * (1 - theirs["grokked_fraction"]) for name, theirs in self.shared.items())
        return {"seeds": cells["seeds"].sum(), "censored": cells["censored"].sum(), "predicted": round(predicted)}


def _shown(found: Row, ends: bool, key: str = "value") -> str:
    return interval(found[key], found["low"], found["high"]) if ends else number(found[key])
