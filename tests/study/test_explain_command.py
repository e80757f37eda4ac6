"""`study explain`, from a file to a checked program."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from irrepscope import Explanation, InputError, LogitsModel, Settings, Study, explain, train
from tests.helpers import invoke, invoke_json, refusal
from tests.sieves import logits_of, planted

pytestmark = pytest.mark.xdist_group("campaigns")


@pytest.fixture
def logits(tmp_path):
    np.save(tmp_path / "logits.npy", logits_of(planted("Q8").network).reshape(64, 8))
    return tmp_path / "logits.npy"


def test_logits_become_a_program_that_is_checked_and_runs(logits, tmp_path, capsys):
    out = tmp_path / "out"
    found = invoke_json("study", "explain", logits, "--out", out)
    assert (found["id"], found["terms"], found["proved"], found["agreement"]) == ([8, 4], 10, True, 1)
    assert [(len(x["blocks"]), x["terms"], x["candidates"]) for x in found["stages"]] == [
        (1, 1, 4),
        (1, 1, 2),
        (1, 8, 1),
    ]
    assert "8 > 4 > 2 > 1" in invoke("verify", "check", out / "program.json").stdout
    runpy.run_path(out / "run_program.py", run_name="__main__")
    assert capsys.readouterr().out == "Right on 64 of 64 pairs.\n"
    printed = invoke("study", "explain", logits, "--group", "Q8", "--out", out).stdout
    assert "runs a sieve of 3 stages" in printed and "verify check" in printed


def test_a_file_of_the_users_is_not_overwritten(logits, tmp_path):
    (tmp_path / "program.json").write_text('{"mine": 1}')
    assert "would be lost" in refusal("study", "explain", logits, "--out", tmp_path)
    assert (tmp_path / "program.json").read_text() == '{"mine": 1}'


def test_noise_has_no_program_and_bad_logits_are_refused(logits):
    noise = np.random.default_rng(0).standard_normal((8, 8, 8))
    np.save(logits, noise)
    assert "No faithful program" in invoke("study", "explain", logits, "--group", "Q8").stdout
    noise[1, 2, 3] = np.nan
    np.save(logits, noise)
    assert "(1, 2)" in refusal("study", "explain", logits)
    np.save(logits, np.zeros((7, 8)))
    assert "shape" in refusal("study", "explain", logits)


@pytest.mark.parametrize(("name", "orders"), [("A5_T_seed1", {3, 5}), ("S5_MLP_seed1", {12, 20, 24})])
def test_outside_models_are_proved_and_their_circuits_named(shared, name, orders):
    folder = shared / "outside" / name
    arguments = folder / "weights.safetensors", "--group", folder / "cayley.csv", "--activation", "relu"
    found = invoke_json("study", "explain", *arguments)
    assert found["proved"] and found["measures"]["rho_set_ideal_accuracy"] == 1
    assert orders <= {x["orders"][0] for x in found["circuits"] if x["kind"] == "rho-set"}


def test_a_stored_seed_is_explained_with_or_without_its_weights(study):
    seed = next(seed for seed in Study(study).seeds if seed.grokked)
    found = invoke_json("study", "explain", seed.path)
    assert found["faithful"] and found["stages"][0]["learnt_by"] < seed.progress.epoch
    for path in seed.path.rglob("*.safetensors"):
        path.unlink()
    stored = invoke_json("study", "explain", seed.path)
    assert "weights are not in its folder" in stored["notes"][0]
    assert stored["summary"] == found["summary"]
    for key in ("subgroup", "terms", "learnt_by"):
        assert [cells[key] for cells in stored["stages"]] == [cells[key] for cells in found["stages"]]


def test_python_explains_a_seed_a_file_or_a_network_as_the_command_does(finished, logits):
    seed = next(seed for seed in Study(finished).seeds if seed.grokked)
    assert explain(seed).to_json() == invoke_json("study", "explain", seed.path)
    network = planted("Q8").network
    for found in (explain(logits), explain(network, "Q8"), explain(network, (8, 4))):
        assert found.proved and found.group.id == (8, 4)
    trained = train(found.group, Settings(architecture="mlp", width=4, epochs=1))
    assert explain(trained, "Q8").readings.values["stages_held_out"] == 1
    with pytest.raises(InputError, match="an element must be a whole number from 0 to 7, not 8"):
        found.program(0, 8)
    with pytest.raises(InputError, match="of type OrderedDict"):
        explain(torch.nn.Linear(2, 2).state_dict())
    with pytest.raises(InputError, match="did you mean 'activation'"):
        explain(network, activaton="relu")
    with pytest.raises(InputError, match="choose a seed"):
        explain(Study(finished))
    with pytest.raises(InputError, match="the network first"):
        explain(seed.group, seed.network)


def test_a_study_or_a_cell_is_refused_with_one_of_its_seeds(finished):
    for folder in (finished, next(finished.glob("cells/*"))):
        suggested = Path(refusal("study", "explain", folder).split("such as ")[1])
        assert suggested.is_relative_to(folder) and (suggested / "manifest.json").is_file()


def test_a_damaged_file_does_not_stop_a_seed_from_being_explained(study):
    seed = next(seed for seed in Study(study).seeds if seed.grokked)
    summary = Explanation(seed.group, seed.readings).summary
    (seed.path / "snapshots/epoch-000020.safetensors").write_text("damaged")
    found = explain(seed)
    assert found.summary == summary and found.notes == ("Unreadable snapshots are left out, by epoch: 20.",)
    assert set(seed.snapshots) - set(found.history) == {20}
    (seed.path / seed.network_name).write_text("version https://git-lfs.github.com/spec/v1")
    assert explain(seed).summary == summary and "a Git LFS pointer" in explain(seed).notes[0]
    assert "git lfs pull" in refusal("study", "inspect", seed.path)


def test_probabilities_are_not_taken_for_logits(logits):
    scores = torch.from_numpy(np.load(logits))
    scores = scores / scores.std()
    assert len(explain(scores.log_softmax(-1)).terms) == 10
    with pytest.raises(InputError, match="before the softmax"):
        explain(scores.softmax(-1))
    with pytest.raises(InputError, match="before the softmax"):
        explain(LogitsModel(scores.softmax(-1)))
