"""The campaign in results/study, which the first release stored in format 1, and the page that is made from it."""

import pytest

from results import findings
from study.analysis.tables import analyse
from study.store.folder import StudyFolder
from tests.helpers import ROOT

pytestmark = pytest.mark.xdist_group("results")

FOLDER = StudyFolder(ROOT / "results/study")


@pytest.fixture(scope="module")
def analysis():
    return analyse(FOLDER)


def test_it_opens_whole_with_the_figures_that_the_first_release_gave(analysis):
    tables = analysis.tables
    assert tables["seeds"]["state"].value_counts().to_dict() == {"done": 280, "censored": 6}
    assert (len(tables["cells"]), len(tables["cell_summary"]), len(tables["contrasts"])) == (31, 6801, 268)
    panel = tables["panel"].query("arm == 'default'").set_index("measure")
    assert panel.loc["occupied_retention", "value"] == pytest.approx(0.989, abs=5e-4)
    published = panel.loc["published.retention_average", ["value", "low", "high"]]
    assert list(published) == pytest.approx([0.103, 0.064, 0.159], abs=5e-4)
    contrast = tables["contrasts"].query("second == '64_80_w128' and measure == 'occupancy_tv'").iloc[0]
    assert (contrast["difference"], contrast["p"]) == pytest.approx((-0.01002748, 0.41667917))


def test_the_findings_are_current(analysis):
    assert findings.page(FOLDER, analysis) == (ROOT / "docs/findings.md").read_text(encoding="utf-8")
