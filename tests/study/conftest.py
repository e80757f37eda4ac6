"""A small finished study, which groks in a few hundred epochs, and a way to see what work a command does."""

import shutil

import pandas as pd
import pytest

from study.running.jobs import Task
from tests.helpers import invoke

# Rounding differs between processors, and so do the times to grok. These settings leave room: most seeds take
# under 500 epochs, where at width 64 many reach the ceiling.
QUICK = "width = 128\nlearning_rate = 0.01\ntrain_fraction = 0.9\nsettle = 100\nepochs = 1500\n"
CAMPAIGN = (
    QUICK
    + """
replication = true
seeds = 7
groups = ["32,46", [32, 47]]
[[cell]]
group = "32,46"
relabel = 1
[[cell]]
group = "S4"
epochs = 30
seeds = 2
"""
)
# A few seeds of this grok in about a second.
TINY = {"architecture": "mlp", "activation": "quadratic", "width": 32, "learning_rate": 0.01, "settle": 100}


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "campaign.toml").write_text(CAMPAIGN)
    result = invoke("run", "--config", folder / "campaign.toml", "--out", folder / "out", "--workers", 1)
    assert result.stdout.endswith(f"Report: {folder / 'out/report.html'}\n")
    return folder / "out"


@pytest.fixture
def study(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "out")


@pytest.fixture
def calls(monkeypatch):
    """Run tasks in this process, and list the names of their functions."""
    made = []

    def listed(prepare, **options):
        call = prepare()
        made.append(call.func.__name__)
        return Task(lambda: call, **options)

    monkeypatch.setattr("study.running.campaign.default_workers", lambda cells: 1)
    for module in ("running.training", "running.measuring", "replication.auditing"):
        monkeypatch.setattr(f"study.{module}.Task", listed)
    return made


@pytest.fixture
def no_report(monkeypatch):
    """Drawing the figures takes most of a small run's time."""
    monkeypatch.setattr("study.api.Study._write_report", lambda self: "")


def measured(folder):
    return sorted(path.parent for path in folder.glob("cells/*/*/readings.json.gz") if "24_12" not in str(path))


def values(folder):
    return pd.read_csv(folder / "measurements.csv")
