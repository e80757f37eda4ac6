"""The 286 seeds that the first release stored, in format 1, must open whole. They are read from git's history."""

import io
import subprocess
import zipfile

import pytest

from study.analysis.tables import analyse
from study.store.folder import StudyFolder
from tests.helpers import ROOT

FIRST_RELEASE = "d048f60"
FOLDER = "results/study"


@pytest.fixture
def first_campaign(tmp_path):
    command = ["git", "archive", "--format=zip", FIRST_RELEASE, FOLDER]
    try:
        archive = subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout
    except FileNotFoundError, subprocess.CalledProcessError:
        pytest.skip(f"this needs git, and a history that holds commit {FIRST_RELEASE}")
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path)
    return StudyFolder(tmp_path / FOLDER)


def test_it_opens_whole_with_the_figures_that_the_first_release_gave(first_campaign):
    tables = analyse(first_campaign).tables
    assert tables["seeds"]["state"].value_counts().to_dict() == {"done": 280, "censored": 6}
    assert (len(tables["cells"]), len(tables["cell_summary"]), len(tables["contrasts"])) == (31, 6801, 268)
    panel = tables["panel"].query("arm == 'default'").set_index("measure")
    assert panel.loc["occupied_retention", "value"] == pytest.approx(0.989, abs=5e-4)
    published = panel.loc["published.retention_average", ["value", "low", "high"]]
    assert list(published) == pytest.approx([0.103, 0.064, 0.159], abs=5e-4)
    contrast = tables["contrasts"].query("second == '64_80_w128' and measure == 'occupancy_tv'").iloc[0]
    assert (contrast["difference"], contrast["p"]) == pytest.approx((-0.01002748, 0.41667917))
