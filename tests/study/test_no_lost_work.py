"""Whatever happens to a study's files or to its plan, finished work is neither lost nor mixed with other work."""

import json
import shutil

import numpy as np
import pytest

from algebra import InputError, load_group
from instruments import battery
from irrepscope import Study
from model import settings
from model.declarations import Setting
from model.training.split import draw_split
from study.analysis.pairs import isomorphism_kinds
from study.analysis.summaries import panel_cells
from study.store.folder import StudyFolder
from tests.helpers import invoke, invoke_json, refusal
from tests.study.conftest import TINY

pytestmark = [pytest.mark.xdist_group("no lost work"), pytest.mark.usefixtures("calls", "no_report")]

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("tiny"))
    study.run("C23", seeds=2, workers=1, **TINY)
    assert all(seed.grokked for seed in study.seeds)
    return study.path


@pytest.fixture
def tiny(original, tmp_path):
    return Study(shutil.copytree(original, tmp_path / "tiny"))


def _files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_new_setting_leaves_stored_seeds_done(tiny, calls, monkeypatch):
    added = Setting("warmup", 100, "A setting of a later release, whose default changes behaviour", before=0)
    monkeypatch.setattr(settings, "_TRAINING", (*settings._TRAINING, added))
    assert tiny.status()["cells"][0]["done"] == 2 and tiny.seeds[0].settings.warmup == 0
    tiny.run()
    assert calls == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda path, other: path.write_text("{"),
        lambda path, other: path.write_text("[]"),
        lambda path, other: path.write_text(path.read_text().replace('"width": 32', '"width": 16')),
        lambda path, other: path.write_text(path.read_text().replace('"seed":', '"of_a_later_release": 1, "seed":')),
        lambda path, other: path.write_text(path.read_text().replace("weights.safetensors", "../../../study.json")),
        lambda path, other: shutil.copy(other, path),
        lambda path, other: path.unlink(),
    ],
)
def test_a_seed_with_a_bad_manifest_is_left_alone(tiny, calls, damage):
    first, second = (seed.path for seed in tiny.seeds)
    damage(first / "manifest.json", second / "manifest.json")
    before = _files(first)
    assert "manifest.json" in invoke("run", "--out", tiny.path, status=1).stderr
    assert _files(first) == before and calls == []
    assert (tiny.status()["cells"][0]["failed"], tiny.cells["analysed"][0]) == (1, 1)


@pytest.mark.parametrize("protocol", ["default", "published"])
def test_a_higher_ceiling_continues_the_seeds_that_were_cut_short(tmp_path, protocol, monkeypatch):
    options = TINY | {"protocol": protocol, "seeds": 1, "train_only": True}
    raised, straight = Study(tmp_path / "raised"), Study(tmp_path / "straight")
    straight.run("C23", epochs=400, **options)
    raised.run("C23", epochs=33, **options)
    assert raised.status()["cells"][0]["censored"] == 1

    monkeypatch.setattr("model.training.run.Run.start", None)  # nothing may begin again
    raised.run("C23", epochs=400, **options)
    (ours,), (theirs,) = raised.seeds, straight.seeds
    assert ours.progress == theirs.progress and ours.grokked and ours.cell == theirs.cell
    assert (ours.path / "weights.safetensors").read_bytes() == (theirs.path / "weights.safetensors").read_bytes()
    assert not (ours.path / "last.safetensors").exists()

    raised.run("C23", epochs=33, **options)  # the first command again, as when a notebook is run from the top
    assert [seed.settings.epochs for seed in raised.seeds] == [400]


def test_a_higher_ceiling_keeps_the_seeds_that_had_finished(tiny, calls):
    before = _files(tiny.path / "cells")
    invoke("run", "--out", tiny.path, "--epochs", 100_000)
    assert calls == [] and _files(tiny.path / "cells") == before
    assert list(tiny.cells["epochs"]) == [100_000] and tiny.table("panel")["seeds"].max() == 2


def test_a_lower_ceiling_never_cuts_off_work(tiny):
    tiny.run("C23", seeds=1, epochs=20, train_only=True, **TINY)
    assert list(zip(tiny.cells["epochs"], tiny.cells["grokked"], strict=True)) == [(60_000, 2), (20, 0)]
    assert tiny.table("panel").set_index("measure").loc["accuracy", "seeds"] == 2


def test_a_seed_with_no_saved_state_is_set_aside_before_it_is_trained_again(tmp_path):
    study = Study(tmp_path)
    study.run("C23", epochs=20, seeds=1, **TINY)
    (study.seeds[0].path / "resume.safetensors").unlink()
    before = _files(study.seeds[0].path)
    assert "trained again" in invoke("run", "--out", tmp_path, "--epochs", 400).stderr
    (kept,) = tmp_path.glob("set-aside/*/*")
    assert _files(kept) == before and study.seeds[0].grokked


def test_only_a_changed_instrument_is_taken_again_and_versions_are_never_pooled(tiny, monkeypatch):
    first, second = tiny.seeds
    (first.path / "weights.safetensors").unlink()
    history, read, taken = first.history, battery.read, set()
    monkeypatch.setattr(battery.INSTRUMENTS["dimension"], "version", 99)
    monkeypatch.setattr(battery, "read", lambda subject, names: taken.update(names) or read(subject, names))
    tiny.measure()
    assert taken == {"dimension"} and first.history == history

    rows = tiny.measurements.query("measure == 'effective_dim'")
    assert list(rows["version"] == 99) == [False, True]
    summary = tiny.summary.set_index("measure")
    assert list(summary.loc["effective_dim", ["seeds", "outdated", "version"]]) == [1, 1, 99]
    assert summary.loc["effective_dim", "value"] == second.readings.values["effective_dim"]
    assert summary.loc["accuracy", "seeds"] == 2


def test_cells_of_two_versions_are_not_contrasted(tiny, monkeypatch):
    for seed in tiny.seeds:
        (seed.path / "weights.safetensors").unlink()
    monkeypatch.setattr(battery.INSTRUMENTS["dimension"], "version", 99)
    tiny.run("C23", seeds=2, weight_decay=0.9, **TINY)
    contrasted = set(tiny.contrasts["measure"])
    assert "occupancy_tv" in contrasted and "effective_dim" not in contrasted


def test_measuring_without_snapshots_keeps_the_history(tiny, monkeypatch):
    seed = tiny.seeds[0]
    history = seed.history
    shutil.rmtree(seed.path / "snapshots")
    for instrument in battery.INSTRUMENTS.values():
        monkeypatch.setattr(instrument, "version", 99)
    tiny.measure()
    assert len(history) > 3 and seed.history == history
    assert set(tiny.measurements.query("measure == 'accuracy'")["version"]) == {99}


@pytest.mark.parametrize("name", ["weights.safetensors", "snapshots/epoch-000020.safetensors"])
@pytest.mark.parametrize("content", ["damaged", LFS_POINTER])
def test_a_damaged_checkpoint_does_not_discard_a_measured_seed(tiny, calls, name, content):
    (tiny.seeds[0].path / name).write_text(content)
    before = _files(tiny.path / "cells")
    assert not tiny.run().problems
    assert calls == [] and _files(tiny.path / "cells") == before and tiny.cells["analysed"][0] == 2


def test_a_damaged_snapshot_is_left_out_of_new_readings(tiny, calls):
    seed = tiny.seeds[0]
    epochs = set(seed.history)
    (seed.path / "snapshots/epoch-000020.safetensors").write_text("damaged")
    (seed.path / "readings.json.gz").unlink()
    assert not tiny.run().problems
    assert calls == ["measure_seed"] and set(seed.history) == epochs - {20}


def test_many_snapshots_are_read_a_few_at_a_time_with_the_same_result(tiny, calls, monkeypatch):
    seed = tiny.seeds[0]
    history = seed.history
    (seed.path / "readings.json.gz").unlink()
    monkeypatch.setattr("study.running.measuring.checkpoints_at_once", lambda cell: 3)
    tiny.measure()
    assert len(calls) > 1 and seed.history == history


def test_unmeasured_weights_are_trained_again_if_damaged_but_not_if_they_can_be_fetched(tiny, calls):
    first, second = (seed.path for seed in tiny.seeds)
    whole = (first / "weights.safetensors").read_bytes()
    for path, content in ((first, "damaged"), (second, LFS_POINTER)):
        (path / "weights.safetensors").write_text(content)
        (path / "readings.json.gz").unlink()
    (problem,) = tiny.run().problems
    assert "git lfs pull" in problem and (second / "weights.safetensors").read_text() == LFS_POINTER
    assert (first / "weights.safetensors").read_bytes() == whole


def test_a_group_that_is_too_small_does_not_stop_the_others(tmp_path):
    result = invoke("run", "V4", "S4", "--epochs", 20, "--architecture", "mlp", "--out", tmp_path / "two", status=1)
    assert "too small" in result.stderr
    assert [(x["label"], x["measured"]) for x in invoke_json("status", tmp_path / "two")["cells"]] == [("S4", 3)]
    assert "from luck" in refusal("run", "C6", "--out", tmp_path / "one")


def test_an_input_error_on_one_seed_does_not_stop_the_others(tiny, monkeypatch):
    def read(subject, names):
        raise InputError("this one cannot be read")

    (tiny.seeds[0].path / "readings.json.gz").unlink()
    monkeypatch.setattr(battery, "read", read)
    problems = tiny.run(seeds=3).problems
    assert len(problems) == 2 and tiny.seeds[2].grokked


@pytest.mark.parametrize("text", [None, '{"format": 1, "cells": []}'])
def test_a_lost_index_is_rebuilt(tiny, calls, text):
    before, index = tiny.measurements.drop(columns="label"), tiny.path / "study.json"
    index.write_text(text) if text else index.unlink()
    assert Study(tiny.path).measurements.drop(columns="label").equals(before)
    invoke("run", "--out", tiny.path)
    assert calls == [] and len(json.loads(index.read_text())["cells"]) == 1


@pytest.mark.parametrize("command", [("report",), ("measure",), ("run", "--out"), ("run", "--dry-run", "--out")])
def test_an_index_with_no_cells(tmp_path, command):
    (tmp_path / "study.json").write_text('{"format": 1, "cells": []}')
    assert "holds no cells" in refusal(*command, tmp_path)
    assert invoke_json("status", tmp_path)["cells"] == []


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2, "cells": [3]}', '{"format": "2"}'])
def test_a_damaged_index_says_how_to_rebuild_it(tiny, text):
    (tiny.path / "study.json").write_text(text)
    assert "rebuilt" in refusal("status", tiny.path)


def test_too_many_seeds_can_be_taken_back(tiny, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("study.running.tasks.train_slice", interrupt)
        invoke("run", "--out", tiny.path, "--seeds", 3000, status=130)
    assert len(tiny.seeds) == 3000
    invoke("run", "--out", tiny.path, "--seeds", 1)
    assert len(tiny.seeds) == 2  # the finished ones stay


def test_splits_are_recorded_and_not_drawn_again(tiny, monkeypatch):
    seed = tiny.seeds[1]
    train = draw_split(seed.group, 1).train
    monkeypatch.setattr("study.store.splits.draw_split", lambda group, seed, fraction: draw_split(group, 99, fraction))
    assert np.array_equal(seed.split.train, train)
    (seed.path / "split.npz").unlink()
    with pytest.raises(InputError, match="draws another split"):
        _ = seed.split


def test_a_relabelled_copy_of_a_group_with_no_id_counts_once_in_the_panel(tmp_path, monkeypatch):
    monkeypatch.setattr(Study, "_work", lambda *_, **__: ())
    assert load_group("C17 x C17").id is None
    Study(tmp_path).run(["C17 x C17", "C289"], relabel=[0, 1], train_only=True)
    folder = StudyFolder(tmp_path)
    cells = folder.cells()
    assert panel_cells(cells, isomorphism_kinds(folder, cells)) == {"default": [cells[0].name, cells[2].name]}
