"""Rebuild docs/findings.md, its figures and the study's tables from results/study: python -m results.findings

The numbers come from the readings. The words around them are in findings.template.md, so read those again
whenever the campaign has grown.
"""

from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from study.analysis.records import Tables
from study.analysis.tables import Analysis, write_tables
from study.figures.numbers import interval, number
from study.replication.figures import published_figures
from study.report import reading_figures
from study.report.html import svg
from study.store.folder import StudyFolder

RESULTS = Path(__file__).parent
DOCS = RESULTS.parent / "docs"
PAIR = ["64_74_w128", "64_80_w128"]


class Figures:
    """What the page may quote. A figure that does not exist is an error, never a blank."""

    def __init__(self, folder: StudyFolder, tables: Tables, panel: list[str]) -> None:
        cells = folder.cells()
        self._published = {cell.name: published_figures(cell) for cell in cells}
        self._panel = panel
        self._tables = tables

    def row(self, table: str, **keys: str) -> Any:
        frame = self._tables[table]
        (found,) = frame[(frame[list(keys)] == list(keys.values())).all(axis=1)].to_dict("records")
        return found

    def _shown(self, found: Any, ends: bool, key: str = "value") -> str:
        return interval(found[key], found["low"], found["high"]) if ends else number(found[key])

    def cell(self, cell: str, measure: str, ends: bool = True) -> str:
        return self._shown(self.row("cell_summary", cell=cell, measure=measure), ends)

    def panel(self, measure: str, ends: bool = True) -> str:
        return self._shown(self.row("panel", arm="default", measure=measure), ends)

    def contrast(self, second: str, measure: str) -> str:
        return self._shown(self.row("contrasts", second=second, measure=measure), True, "difference")

    def published(self, cell: str, measure: str) -> str:
        return number(self._published[cell][measure])

    def beside(self, measure: str) -> str:
        """Three table cells: how many panel cells both studies measured, and each study's median over them."""
        summary = self._tables["cell_summary"]
        ours = summary[summary["measure"] == measure].set_index("cell")["value"]
        shared = [c for c in self._panel if c in ours and measure in self._published[c]]
        both = [(ours[c], self._published[c][measure]) for c in shared]
        return " | ".join([str(len(both)), *map(number, np.median(both, axis=0))])

    def censored(self) -> str:
        """How many of the panel's seeds never grokked, and how many the published rates predict."""
        cells = self._tables["cells"].set_index("cell").loc[self._panel]
        expected = sum(cells["seeds"][c] * (1 - self._published[c]["grokked_fraction"]) for c in self._panel)
        return f"{cells['censored'].sum()} of {cells['seeds'].sum()}, where the published rates predict {expected:.0f}"


def page(folder: StudyFolder, analysis: Analysis) -> str:
    text = (RESULTS / "findings.template.md").read_text(encoding="utf-8")
    template = jinja2.Template(text, undefined=jinja2.StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    figures = Figures(folder, analysis.tables, analysis.panels["default"])
    return template.render(f=figures, tables=analysis.tables, number=number, interval=interval)


def main() -> None:
    folder = StudyFolder(RESULTS / "study")
    analysis = write_tables(folder)
    pair = {name: table[table["cell"].isin(PAIR)] for name, table in analysis.tables.items() if "cell" in table}
    (DOCS / "figures").mkdir(exist_ok=True)
    for name, draw in (("retention", reading_figures.retention_curves), ("product", reading_figures.product_shares)):
        (DOCS / "figures" / f"{name}.svg").write_bytes(svg(partial(draw, pair)) or b"")
    (DOCS / "findings.md").write_text(page(folder, analysis), encoding="utf-8")


if __name__ == "__main__":
    main()
