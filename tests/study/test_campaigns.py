"""Whole commands on a small study that groks in a few hundred epochs."""

import json

import pandas as pd
import pytest
from scipy.stats import false_discovery_control

from irrepscope import Study
from model.training.checkpoints import sha256
from study.running import tasks
from study.store.folder import StudyFolder
from tests.helpers import invoke, invoke_json, refusal
from tests.study.conftest import QUICK, measured, values

pytestmark = pytest.mark.xdist_group("campaigns")


def test_every_number_leads_to_its_checkpoint(finished):
    table = values(finished)
    assert list(table)[:9] == [
        "cell",
        "group",
        "width",
        "protocol",
        "seed",
        "epoch",
        "measure",
        "value",
        "checkpoint_sha256",
    ]
    assert {"grok_epoch", "occupancy_tv", "effective_dim", "occupied_retention", "published.kl"} <= set(
        table["measure"]
    )
    assert not table.duplicated(["cell", "seed", "measure"]).any() and table.notna().all(axis=None)
    for x in table.drop_duplicates("checkpoint_sha256").itertuples():
        seed = finished / "cells" / x.cell / f"seed-{x.seed:03}"
        manifest = json.loads((seed / "manifest.json").read_text())
        name = next(name for name, record in manifest["checkpoints"].items() if record["sha256"] == x.checkpoint_sha256)
        assert sha256((seed / name).read_bytes()) == x.checkpoint_sha256
        assert manifest["checkpoints"][name]["epoch"] == x.epoch and manifest["group"] == x.group
        assert manifest["group_hash"] and manifest["trained_by"] and manifest["settings"]["width"] == x.width


def test_pairs_are_found_certified_and_contrasted(finished):
    contrasts = pd.read_csv(finished / "tables/contrasts.csv")
    assert set(contrasts["verdict"]) == {"indicator-flip", "isomorphic"}
    assert list(contrasts["survives_10"]) == list(contrasts["q"] <= 0.1)
    assert contrasts.loc[contrasts["seeds"] < 5, ["low", "p"]].isna().all(axis=None)
    assert contrasts.query("measure == 'effective_dim' and seeds >= 5")["low"].notna().any()
    row = contrasts[contrasts["measure"] == "effective_dim"].iloc[0]
    wide = values(finished).query("measure == 'effective_dim'").pivot(index="seed", columns="cell", values="value")
    assert row["difference"] == pytest.approx((wide[row["first"]] - wide[row["second"]]).mean())
    certificates = list(finished.glob("certificates/*"))
    assert len(certificates) == 2
    for path in certificates:
        invoke("check", path)


def test_time_to_grok_is_in_the_one_battery(finished):
    tables = [pd.read_csv(finished / f"tables/{name}.csv") for name in ("contrasts", "grok_contrasts")]
    tests = pd.concat([tables[0], tables[1].rename(columns={"sign_p": "p"})]).dropna(subset="p")
    assert tables[1]["q"].notna().any()
    assert tests["q"].to_numpy() == pytest.approx(false_discovery_control(tests["p"]), rel=1e-5)


def test_a_copy_is_not_counted_in_the_panel(finished):
    panel = pd.read_csv(finished / "tables/panel.csv").set_index("measure")
    assert (panel.loc["effective_dim", "cells"], panel.loc["censored", "cells"]) == (2, 3)


def test_status(finished):
    cells = invoke_json("status", finished)["cells"]
    assert [x["done"] + x["censored"] for x in cells] == [7, 7, 7, 2]
    assert (cells[-1]["censored"], cells[-1]["measured"]) == (2, 2)


def test_only_what_is_missing_is_done(study, calls, no_report):
    before = Study(study).measurements
    invoke("run", "--out", study)
    assert calls == []
    (measured(study)[0] / "readings.json.gz").write_bytes(b"damaged")
    invoke("measure", study)
    assert calls == ["measure_seed"]
    pd.testing.assert_frame_equal(Study(study).measurements, before)


def test_a_study_without_its_weights_is_done_and_can_grow(study, calls):
    before = values(study)
    for path in study.rglob("*.safetensors"):
        path.unlink()
    invoke("report", study)
    pd.testing.assert_frame_equal(values(study), before)
    invoke("run", "--out", study, "--seeds", 3, "--train-only")
    assert set(calls) == {"train_slice"}
    assert {path.parent.name for path in study.glob("cells/*/*/*.safetensors")} == {"seed-002"}  # S4 had two


def test_changed_settings_make_a_new_cell(study, calls, tmp_path):
    manifests = {path: path.read_bytes() for path in study.rglob("manifest.json")}
    (config := tmp_path / "other.toml").write_text(QUICK + "weight_decay = 0.5")
    invoke("run", "S4", "--config", config, "--epochs", 30, "--seeds", 1, "--out", study, "--train-only")
    assert len(StudyFolder(study).cells()) == 5
    assert all(path.read_bytes() == data for path, data in manifests.items())
    assert "name their groups" in refusal("run", "--out", study, "--width", 32)


def test_a_failing_seed_is_recorded_and_the_rest_go_on(tmp_path, calls, monkeypatch):
    train_slice, options = tasks.train_slice, ("S4", "--epochs", 20, "--width", 16, "--out", tmp_path)

    def failing(group, runs, *rest):
        if runs[0].seed == 1:
            raise MemoryError
        return train_slice(group, runs, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(tasks, "train_slice", failing)
        invoke("run", *options, status=1)
    status = invoke_json("status", tmp_path)
    assert (status["cells"][0]["failed"], status["cells"][0]["censored"]) == (1, 2)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "MemoryError" in status["failures"][0] and "MemoryError" in page and "none grokked" in page
    invoke("run", *options)
    assert invoke_json("status", tmp_path)["cells"][0]["censored"] == 3


def test_a_diverging_seed_is_recorded(tmp_path, calls):
    (config := tmp_path / "wild.toml").write_text('group = "S4"\nwidth = 16\nlearning_rate = 1e9\nseeds = 1')
    invoke("run", "--config", config, "--out", tmp_path)
    assert "diverged" in invoke("status", tmp_path).stdout


def test_an_option_that_is_given_twice_sweeps_both_values(tmp_path, calls):
    invoke(
        "run", "S4", "--width", 8, "--width", "12,16", "--epochs", 1, "--seeds", 1, "--out", tmp_path, "--train-only"
    )
    assert list(Study(tmp_path).cells["width"]) == [8, 12, 16]


def test_the_batched_device_refills_its_batch(tmp_path, calls, monkeypatch):
    monkeypatch.setattr("model.engines.batched.capacity.batch_capacity", lambda *_: 2)
    invoke("run", "S4", "--epochs", 20, "--width", 16, "--device", "cpu-batched", "--out", tmp_path, "--train-only")
    assert calls.count("train_slice") == 2 and invoke_json("status", tmp_path)["cells"][0]["censored"] == 3


def test_an_mlp_is_trained_and_read(tmp_path, calls):
    (config := tmp_path / "mlp.toml").write_text(QUICK.replace("width = 128", "width = 64"))
    options = ("--architecture", "mlp", "--activation", "quadratic", "--embedding", "separate", "--seeds", 1)
    invoke("run", "C23", "--config", config, *options, "--out", tmp_path)
    assert values(tmp_path).set_index("measure").loc["occupied_retention", "value"] > 0.9
    weights = measured(tmp_path)[0] / "weights.safetensors"
    assert invoke_json("inspect", weights, "--group", "C23")["architecture"] == "MLP (quadratic)"


def test_a_busy_folder_is_refused(study):
    with StudyFolder(study).locked():
        assert "busy" in refusal("run", "--out", study)
        assert invoke_json("status", study)["busy"]


@pytest.mark.parametrize(("preset", "cells"), [("quickstart", 2), ("panel", 28), ("published", 41)])
def test_a_dry_run_of_each_preset(tmp_path, preset, cells):
    result = invoke("run", "--preset", preset, "--out", tmp_path / "new", "--dry-run")
    assert result.stdout.count(" MB\n") + result.stdout.count(" GB\n") == cells
    assert all(word in result.stdout for word in ("Estimated time", "measuring", "Memory"))
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('groups = ["S4"]\nwidht = 64', "'widht'; did you mean 'width'"),
        ('[[cell]]\ngroup = "S4"\nseed = 2', "cell 1: unknown key 'seed'"),
        ('groups = ["S4"]\nwidth = "64"', "whole number"),
        ("groups = [S4]", "not valid TOML"),
        ("", "names no group"),
        ('group = "C2"', "too small"),
        ('group = "D1026"', "up to 1024"),
    ],
)
def test_a_bad_campaign_file(tmp_path, text, cause):
    (config := tmp_path / "bad.toml").write_text(text)
    assert cause in refusal("run", "--config", config, "--out", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_folders_that_are_not_ours(tmp_path, study):
    (tmp_path / "report.html").write_text("mine")
    assert "overwrite" in refusal("run", "S4", "--out", tmp_path)
    assert "not a study folder" in refusal("status", tmp_path / "elsewhere")
    (study / "study.json").write_text('{"format": 3}')
    assert "upgrade" in refusal("report", study)
