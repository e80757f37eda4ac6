"""Rebuild docs/findings.md, the docs' figures and the stored tables: python -m results.findings"""

from functools import partial
from pathlib import Path

from irrepscope import Study, figures
from results.findings.campaign import Campaign
from results.findings.page import page
from study.analysis.tables import write_tables
from study.report import reading_figures
from study.report.html import svg
from study.store.folder import StudyFolder

RESULTS = Path(__file__).parents[1]
DOCS = RESULTS.parent / "docs"
PAIR = ["64_74_w128", "64_80_w128"]


def main() -> None:
    folder = StudyFolder(RESULTS / "campaign")
    campaign = Campaign(folder, write_tables(folder))
    pair = {name: table[table["cell"].isin(PAIR)] for name, table in campaign.tables.items() if "cell" in table}
    drawings = {
        "sieve": partial(figures.sieve, Study(folder.path).seeds.where("64,65")[1]),  # the README's seed
        "retention": partial(reading_figures.retention_curves, pair),
    }
    for name, draw in drawings.items():
        (DOCS / "figures" / f"{name}.svg").write_bytes(svg(draw) or b"")
    (DOCS / "findings.md").write_text(page(campaign), encoding="utf-8")


if __name__ == "__main__":
    main()
