"""What was stored in format 1 must open, whole, in every later release."""

import gzip
import json
import shutil

import numpy as np
import pandas as pd
import pytest

from algebra import InputError, load_group
from algebra.store import entries
from irrepscope import Study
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


def _by_measure(table):
    return table.sort_values("measure", ignore_index=True)


def test_a_study_with_one_seed_finished_and_one_paused(stored):
    folder = stored / "study"
    before = pd.read_csv(folder / "measurements.csv")
    invoke("report", folder)
    after = pd.read_csv(folder / "measurements.csv")[list(before)]
    pd.testing.assert_frame_equal(_by_measure(after), _by_measure(before))
    assert len(before) > 100 and invoke_json("status", folder)["cells"][0]["paused"] == 1

    lines = invoke("run", "--out", folder, "--workers", 1).stderr
    assert "seed 1" in lines and "seed 0" not in lines and "hash" not in lines
    assert invoke_json("status", folder)["cells"][0]["paused"] == 0
    assert not (folder / "set-aside").exists()
    assert json.loads((folder / "study.json").read_text())["format"] == 2  # which keeps the first release out


def test_a_format_1_seed_keeps_its_history_and_is_read_again_only_where_an_instrument_changed(stored):
    study = Study(stored / "study")
    seed, names = study.seeds[0], {"readout", "occupied_set"}
    old = json.loads(gzip.decompress((seed.path / "readings.json.gz").read_bytes()))
    assert seed.readings.values == old["values"] and seed.readings.undefined == old["undefined"]
    assert all(row.items() <= ours.items() for row, ours in zip(old["blocks"], seed.readings.blocks, strict=True))
    assert {epoch: x.values for epoch, x in seed.history.items()} == {x["epoch"]: x["values"] for x in old["history"]}

    study.measure(workers=1)
    parts = json.loads(gzip.decompress((seed.path / "readings.json.gz").read_bytes()))["checkpoints"]
    unchanged = {name for name in names if parts["weights.safetensors"]["parts"][name]["code"] == old["code"]}
    assert unchanged == {"occupied_set"}


def test_a_format_1_split_is_refused_if_numpy_draws_another(stored, monkeypatch):
    seed = Study(stored / "study").seeds[0]
    assert len(seed.split.train) == round(0.8 * 13**2)
    monkeypatch.setattr(np.random, "default_rng", lambda seed: np.random.Generator(np.random.Philox(seed)))
    with pytest.raises(InputError, match="draws another split"):
        _ = seed.split
