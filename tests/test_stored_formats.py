"""What was stored in format 1 must open, whole, in every later release."""

import shutil

import pandas as pd
import pytest

from algebra import load_group
from algebra.store import entries
from tests.helpers import DATA, invoke, invoke_json


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(DATA / "format-1", tmp_path / "stored")


def test_a_cache_entry(stored, monkeypatch):
    monkeypatch.setenv("IRREPSCOPE_CACHE", str(stored / "cache"))
    monkeypatch.setattr(entries, "build_theory", None)
    monkeypatch.setattr("algebra.verified.find_subgroups", None)
    found = load_group("24,3")
    assert (found.min_faithful_real_dim, len(found.subgroups)) == (4, 7)
    assert "2 of 2" in invoke("cache", "check", "--workers", 1).stdout


def test_a_certificate(stored):
    assert "Verdict: matched" in invoke("check", stored / "certificate.json").stdout


def test_a_study_with_one_seed_finished_and_one_paused(stored):
    folder = stored / "study"
    before = pd.read_csv(folder / "measurements.csv")
    invoke("report", folder)
    pd.testing.assert_frame_equal(pd.read_csv(folder / "measurements.csv"), before)
    assert len(before) > 100 and invoke_json("status", folder)["cells"][0]["paused"] == 1

    lines = invoke("run", "--out", folder, "--workers", 1).stderr
    assert "seed 1" in lines and "seed 0" not in lines and "hash" not in lines
    assert invoke_json("status", folder)["cells"][0]["paused"] == 0
