"""`inspect`, from the command line and from Python, on every kind of source."""

import io
import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

from algebra import InputError, load_group
from cli_shared.progress import progress_bar
from instruments.occupancy import occupied_set
from instruments.product.readout import readout
from model.architectures import transformer as names
from model.importing import read_network
from model.planted import coset_circuit, irrep_circuit, to_mlp, to_transformer
from model.planted.controls import untrained
from model.training.split import draw_split
from study.inspection.results import inspect
from study.inspection.sources import open_source
from study.inspection.training_pairs import read_pairs
from tests import foreign
from tests.helpers import group, invoke, invoke_json, refusal

OUTSIDE = ["A5_T_seed1", "C113_T_seed1", "D59_T_seed1", "D61_MLP_seed1", "S5_MLP_seed1", "S5_T_seed1"]
CHECKPOINTS = """clock_two_tokens gelu_mlp instance_axis lens_attn_scale lens_demo_config_object list_of_snapshots
modulelist_layers multiplication_with_zero nanda_c113 operator_token pizza_constant_attention summed_embedding
summed_onehot_square two_input_linears"""


@pytest.mark.parametrize("name", OUTSIDE)
def test_the_models_of_chughtai_chan_and_nanda(shared, name):
    folder = shared / "outside" / name
    expected, found = json.loads((folder / "expected.json").read_text()), load_group(folder / "cayley.csv")
    network = read_network(folder / "weights.safetensors", found.order, "relu")
    assert list(found.id) == expected["group"]["small_group_id"]
    for probe in expected["measured"]["logit_probes"]:
        logits = network.run(torch.tensor([probe["a"] * found.order + probe["b"]])).logits[0, :8]
        assert logits.tolist() == pytest.approx(probe["first_8_logits"], abs=2e-4)

    blocks, key = occupied_set(network, found).blocks, set()
    characters = np.array([sum(found.irreps[x].character.real for x in block.irreps) for block in found.blocks])
    for irrep in expected["key_representations"]:
        (block,) = np.flatnonzero(np.abs(characters - irrep["character"]).max(1) < 1e-4)
        energies = irrep["centred_energy_fraction"]
        assert blocks[block]["embedding_energy"] == pytest.approx(
            energies.get("left_effective") or energies["embed"], abs=1e-5
        )
        key |= {block} if irrep["authors_label"] in expected["key_reps_recomputed"] else set()
    assert {cells["block"] for cells in readout(network, found).blocks if cells["key_irrep"]} == key
    assert sum(cells["embedding_energy"] for cells in blocks if cells["occupied"] and cells["block"] in key) > 0.85


@pytest.mark.parametrize("name", CHECKPOINTS.split())
def test_checkpoints_as_people_save_them(shared, name):
    folder = shared / "checkpoints" / name
    expected = json.loads((folder / "expected.json").read_text())
    given = folder / "cayley.csv" if expected["group"] == "cayley.csv" else expected["group"]
    arguments, options = (folder / "weights.pt", given, expected["activation"]), {}
    if "constant_attention" in name:
        with pytest.raises(InputError, match="--attention constant"):
            open_source(*arguments)
        options = {"attention": "constant"}
    task, n = open_source(*arguments, **options).task, expected["order"]
    a, b = torch.tensor(expected["pairs"]).T
    assert task.group.table[a, b].tolist() == expected["products"]
    assert task.accuracy == pytest.approx(expected["accuracy"])
    assert torch.allclose(task.model.run(a * n + b).logits, torch.tensor(expected["logits"])[:, :n], atol=2e-4)


def _save(tmp_path, weights, name="weights.safetensors"):
    save_file({key: x.contiguous() for key, x in weights.items()}, tmp_path / name, {"activation": "relu"})
    return tmp_path / name


def _table(tmp_path, table):
    np.savetxt(tmp_path / "table.csv", table, "%d", ",")
    return tmp_path / "table.csv"


@pytest.fixture(scope="module")
def weights():
    found = group("S4")
    return dict(to_transformer(coset_circuit(found, [found.subgroups.members[found.subgroups.orders == 6][0]])).weights)


def test_summary_json_and_report(tmp_path, weights):
    path = _save(tmp_path, weights, "<i>&.safetensors")
    found = invoke_json("inspect", path, "--group", "S4", "--out", tmp_path / "out")
    assert found["accuracy"] == 1 and "all pairs" in found["scored_on"] and found["id"] == [24, 12]
    assert [(x["degree"], x["indicator"], x["rank"]) for x in found["blocks"] if x["occupied"]] == [(3, 1, 9)]
    assert sum(x["embedding_energy"] for x in found["blocks"]) == pytest.approx(1)
    assert json.loads((tmp_path / "out/inspection.json").read_text()) == found
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;&amp;" in page and "<i>" not in page and page.count("<img") == 9 and "The algorithm" in page
    summary = invoke("inspect", path).stdout
    assert "scored on all pairs" in summary and "SmallGroup(24,12) (inferred)" in summary
    assert found["algorithm"] in " ".join(summary.split())


def test_logits_alone_from_a_file_and_from_python(tmp_path):
    x = np.arange(7)
    logits = np.cos(2 * np.pi * (x[:, None, None] - x[:, None] - x) / 7)  # a - b
    np.save(tmp_path / "logits.npy", logits.reshape(49, 7))
    printed = invoke_json("inspect", tmp_path / "logits.npy", "--out", tmp_path / "out")
    assert printed["id"] == [7, 1] and printed["inferred"] and printed["tokens"]["right"] == [0, 6, 5, 4, 3, 2, 1]
    assert printed["measures"]["readout_r2_characters"] == pytest.approx(1)
    assert "no embedding" in printed["undefined"]["occupied_retention"]
    assert "ab⁻¹" in invoke("inspect", tmp_path / "logits.npy", "--group", _table(tmp_path, logits.argmax(-1))).stdout

    steps = []
    found = inspect(torch.tensor(logits), progress=lambda done, _: steps.append(done))
    assert found.to_json().keys() == printed.keys() and found.to_json()["tokens"] == printed["tokens"]
    assert dict(found.measurements.to_numpy()) == pytest.approx(printed["measures"], abs=1e-4)
    assert found.tables["blocks"].query("occupied")["frequency"].tolist() == [1]
    assert steps == sorted(steps) and steps[-1] == 1 and len(repr(found).splitlines()) < 8

    (tmp_path / "logits.npy").write_text("1,2,3")
    assert "numpy.save" in refusal("inspect", tmp_path / "logits.npy")


def test_a_transformer_with_other_inputs_gets_every_reading(tmp_path):
    usual, unusual = (foreign.transformer(*arguments)[0] for arguments in ((), ("C7", "a b", 7, 7)))
    found = [inspect(foreign.save(tmp_path, x), activation="relu").readings for x in (usual, unusual)]
    lacking = [{name for name, why in x.undefined.items() if "expose" in why or "patch" in why} for x in found]
    assert lacking == [set(), set()] and "product_share_logits" in found[1].values


def test_a_progress_bar_is_drawn_on_a_terminal_only(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", terminal := Terminal())
    with progress_bar("reading") as progress:
        progress(0.5, "occupancy")
    assert "50%" in terminal.getvalue() and "occupancy" in terminal.getvalue()
    monkeypatch.setattr("sys.stderr", io.StringIO())
    with progress_bar("reading") as progress:
        assert progress is None


def test_a_report_never_replaces_someone_elses(tmp_path, weights):
    (tmp_path / "report.html").write_text("mine")
    assert "overwrite" in refusal("inspect", _save(tmp_path, weights), "--group", "S4", "--out", tmp_path)
    with pytest.raises(InputError, match="overwrite"):
        inspect(np.eye(6)[group("S3").table]).write(tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_tokens_in_another_order(tmp_path, weights):
    new = np.random.default_rng(0).permutation(24)
    old = np.argsort(new)
    moved = weights | {names.W_E: weights[names.W_E][[*old, 24]], names.W_U: weights[names.W_U][:, old]}
    path = _save(tmp_path, moved)
    assert not open_source(path, _table(tmp_path, group("S4").relabelled_table(new))).task.relabelled
    assert "tokens in another order" in open_source(path, "S4").task.notes[-1]
    assert "tokens in another order" in refusal("inspect", path, "--group", _table(tmp_path, group("S4").table))


def test_a_wrong_table_is_named_and_the_way_in_is_shown(tmp_path, weights):
    path = _save(tmp_path, weights)
    assert "transposed" in refusal("inspect", path, "--group", _table(tmp_path, group("S4").table.T), "--unfinished")
    assert "table of SmallGroup(24,12)" in refusal("inspect", path, "--group", "SL(2,3)")
    assert "24 outputs" in refusal("inspect", path, "--group", "A5")
    assert 'numpy.save("logits.npy"' in invoke("inspect", path, "--group", "A5", status=2).stderr


def test_a_table_that_mostly_agrees_is_still_wrong(tmp_path):
    path = _save(tmp_path, to_mlp(irrep_circuit(group("8,3"), [4])).weights)
    assert "table is wrong" in refusal("inspect", path, "--group", "8,4", "--unfinished")


def test_an_inaccurate_network_is_measured_only_on_request(tmp_path):
    path = _save(tmp_path, untrained(group("A4")).network.weights)
    assert "--unfinished" in refusal("inspect", path, "--group", "A4")
    assert "give --group" in refusal("inspect", path, "--unfinished")
    assert invoke_json("inspect", path, "--group", "A4", "--unfinished")["accuracy"] < 0.3


@pytest.mark.parametrize("zeroed", [names.W_E, names.W_IN, names.W_OUT, names.W_U])
def test_a_degenerate_network_gets_reasons_and_no_nan(tmp_path, zeroed):
    intact = untrained(group("A4")).network
    path = _save(tmp_path, intact.weights | {zeroed: 0 * intact.weights[zeroed]})
    found = invoke_json("inspect", path, "--group", "A4", "--unfinished", "--out", tmp_path / "out")
    # Some measures are undefined for any network of this group, so only those that the edit takes away count.
    lost = inspect(intact, "A4", unfinished=True).readings.values.keys() - found["measures"].keys()
    assert lost and all(found["undefined"].get(name) for name in lost)
    invoke("inspect", path, "--group", "A4", "--unfinished")


def test_a_seed_is_read_by_its_manifest(tmp_path):
    options = ("--architecture", "mlp", "--activation", "quadratic", "--train-fraction", 0.6, "--width", 8)
    invoke("run", "C13", *options, "--epochs", 40, "--seeds", 1, "--workers", 1, "--out", tmp_path / "study")
    (folder,) = (tmp_path / "study").glob("cells/*/seed-000")
    weights = folder / open_source(folder).seed.network_name
    seed = open_source(folder).seed
    fraction = 0.6
    for path in (folder, weights, folder / "snapshots/epoch-000020.safetensors"):
        for options in ({}, {"split_seed": 0}, {"group": "C13", "activation": "quadratic", "train_pairs": seed.split}):
            source = open_source(path, **options)
            assert np.array_equal(source.split.train, draw_split(group("C13"), 0, fraction).train)
    assert torch.equal(source.task.model.weights["W"], seed.snapshots[20].weights["W"])
    assert invoke_json("inspect", folder)["measures"]["scored_pairs"] == len(seed.split.clean)
    for option, value in (("--split-seed", 1), ("--group", "A4"), ("--activation", "relu"), ("--train-fraction", 0.8)):
        assert "manifest" in refusal("inspect", weights, option, value)
    assert "not a seed's folder" in refusal("inspect", folder / "snapshots")

    alone = shutil.copy(weights, tmp_path)
    assert "assumed to train on 80%" in open_source(alone, "C13", unfinished=True, split_seed=0).task.notes[-1]
    told = open_source(alone, "C13", unfinished=True, split_seed=0, train_fraction=fraction)
    assert np.array_equal(told.split.train, seed.split.train) and "assumed" not in " ".join(told.task.notes)


TOKENS = np.arange(12)
SORTED = np.column_stack(np.divmod(draw_split(group("A4"), 0).train, 12))
WITHOUT_0_1 = SORTED[(SORTED != [0, 1]).any(1)]


def _lines(pairs, form):
    return "".join(form.format(*pair) for pair in pairs)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("pairs.csv", lambda path, x: pd.DataFrame(x).to_csv(path, index=False)),
        ("pairs.csv", lambda path, x: pd.DataFrame(x).to_csv(path)),
        ("pairs.csv", lambda path, x: pd.DataFrame(x).to_csv(path, header=False)),
        ("pairs.csv", lambda path, x: pd.DataFrame({"B": x[:, 1], "note": "x y", "A": x[:, 0]}).to_csv(path)),
        ("pairs.csv", lambda path, x: path.write_text("Training pairs\r\na;b\r\n" + _lines(x, "{};{}\r\n\r\n"))),
        ("pairs.txt", lambda path, x: path.write_text(_lines(x, "({}, {})\n"))),
        ("pairs.csv", lambda path, x: path.write_text(pd.DataFrame(x.astype(float)).to_csv().replace("\n", ",\n"))),
        ("pairs.txt", np.savetxt),
        ("pairs.json", lambda path, x: path.write_text(json.dumps(x.tolist()))),
        ("pairs.json", lambda path, x: path.write_text(json.dumps({"test": [[0, 1]], "Train": x.tolist()}))),
        *(
            ("pairs.json", lambda path, x, orient=orient: pd.DataFrame(x).to_json(path, orient=orient))
            for orient in ("columns", "records", "split", "values", "table")
        ),
        ("pairs.npy", np.save),
        ("pairs.npy", lambda path, x: np.save(path, x.T)),
        ("pairs.npy", lambda path, x: np.save(path, np.column_stack([x, np.full(len(x), 12)]))),
        ("pairs.npy", lambda path, x: np.save(path, x @ [12, 1])),
        ("pairs.npy", lambda path, x: np.save(path, np.isin(np.arange(144), x @ [12, 1]).reshape(12, 12))),
        ("pairs.npz", lambda path, x: np.savez(path, train=x, test=x[:1])),
    ],
)
def test_training_pairs_as_people_save_them(tmp_path, name, write):
    for pairs in (np.vstack([[0, 0], [0, 1], WITHOUT_0_1[WITHOUT_0_1.any(1)]]), WITHOUT_0_1[::-1]):
        write(tmp_path / name, pairs)
        assert sorted(read_pairs(tmp_path / name, TOKENS).rows.tolist()) == sorted(pairs.tolist())


def test_a_first_line_of_0_1_is_never_settled_in_silence(tmp_path):
    for text, count, note in (("0,1\n0,0\n0,3", 2, "as pandas' default"), ("0,1\n0,2\n0,3", 3, "as a pair")):
        (tmp_path / "pairs.csv").write_text(text)
        found = read_pairs(tmp_path / "pairs.csv", TOKENS)
        assert len(found.rows) == count and note in found.notes[0]


@pytest.mark.parametrize("name", ["pairs_pandas_header.csv", "pairs_pandas_index.csv"])
def test_pasted_pairs(shared, name):
    rows = read_pairs(shared / "pasted" / name, TOKENS).rows
    assert len(rows) == len(np.unique(rows, axis=0)) == 115


def test_a_split_from_a_file(tmp_path, weights):
    path, pairs, split = _save(tmp_path, weights), tmp_path / "train.csv", draw_split(group("S4"), 0)
    pairs.write_text("".join(f"{x // 24},{x % 24},{group('S4').table.flat[x]}\n" for x in split.train))
    found = invoke_json("inspect", path, "--group", "S4", "--train-pairs", pairs)
    assert found == invoke_json("inspect", path, "--group", "S4", "--split-seed", 0, "--train-fraction", 0.8)
    assert found["measures"]["scored_pairs"] == len(split.clean)
    for text in ("1,2\n24,3", "a,b\nNaN,3\n1,2", "\nn/a,3\n1,2", "0,5,5\n0,3,4"):
        pairs.write_text(text)
        assert "line 2" in refusal("inspect", path, "--group", "S4", "--train-pairs", pairs)
    for text in ("[[1, 2], [3]]", "[[1, 2.5]]", "[1, 2, 3, 4]", '{"p": 1}', "[[1, 2]", "[]", "null"):
        (tmp_path / "train.json").write_text(text)
        assert "train.json" in refusal("inspect", path, "--group", "S4", "--train-pairs", tmp_path / "train.json")
