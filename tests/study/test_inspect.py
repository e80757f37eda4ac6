import json
import pickle

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from algebra import InputError, load_group
from instruments import battery
from instruments.occupancy import occupied_set
from instruments.product.readout import readout
from model.architectures import transformer as names
from model.importing import read_network
from model.planted import coset_circuit, irrep_circuit, to_mlp, to_transformer
from model.planted.controls import untrained
from model.protocol import ModuleModel
from model.settings import Settings
from model.training.loop import train
from model.training.split import draw_split
from study.inspection.training_pairs import read_split
from tests.helpers import group, invoke, invoke_json, refusal

OUTSIDE = ["A5_T_seed1", "C113_T_seed1", "D59_T_seed1", "D61_MLP_seed1", "S5_MLP_seed1", "S5_T_seed1"]


@pytest.mark.parametrize("name", OUTSIDE)
def test_the_models_of_chughtai_chan_and_nanda(shared, name):
    folder = shared / "outside" / name
    expected, found = json.loads((folder / "expected.json").read_text()), load_group(folder / "cayley.csv")
    network = read_network(folder / "weights.safetensors", found.order)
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


def _save(tmp_path, weights, name="weights.safetensors"):
    save_file({key: x.contiguous() for key, x in weights.items()}, tmp_path / name)
    return tmp_path / name


def _table(tmp_path, table):
    np.savetxt(tmp_path / "table.csv", table, "%d", ",")
    return tmp_path / "table.csv"


@pytest.fixture(scope="module")
def circuit():
    found = group("S4")
    return coset_circuit(found, [found.subgroups.members[found.subgroups.orders == 6][0]])


@pytest.fixture
def weights(circuit):
    return dict(to_transformer(circuit).weights)


def test_summary_json_and_report(tmp_path, weights):
    path = _save(tmp_path, weights, "<i>&.safetensors")
    found = invoke_json("inspect", path, "--group", "S4", "--out", tmp_path / "out")
    assert found["accuracy"] == 1 and "all pairs" in found["scored_on"]
    assert [(x["degree"], x["indicator"], x["rank"]) for x in found["blocks"] if x["occupied"]] == [(3, 1, 9)]
    assert sum(x["embedding_energy"] for x in found["blocks"]) == pytest.approx(1)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "&lt;i&gt;&amp;" in page and "<i>" not in page and page.count("<img") == 5
    assert "scored on all pairs" in invoke("inspect", path, "--group", "S4").stdout


def test_a_report_never_replaces_someone_elses(tmp_path, weights):
    (tmp_path / "report.html").write_text("mine")
    assert "overwrite" in refusal("inspect", _save(tmp_path, weights), "--group", "S4", "--out", tmp_path)


def test_tokens_in_another_order(tmp_path, weights):
    new = np.random.default_rng(0).permutation(24)
    old = np.argsort(new)
    moved = weights | {names.W_E: weights[names.W_E][[*old, 24]], names.W_U: weights[names.W_U][:, old]}
    path = _save(tmp_path, moved)
    assert invoke_json("inspect", path, "--group", _table(tmp_path, group("S4").relabelled_table(new)))["accuracy"] == 1
    assert "tokens in another order" in refusal("inspect", path, "--group", "S4")


def test_a_wrong_table_is_named(tmp_path, weights):
    path = _save(tmp_path, weights)
    assert "transposed" in refusal("inspect", path, "--group", _table(tmp_path, group("S4").table.T), "--unfinished")
    assert "table of SmallGroup(24,12)" in refusal("inspect", path, "--group", "SL(2,3)")
    assert "24 outputs" in refusal("inspect", path, "--group", "A5")


def test_a_wrong_activation_is_named(tmp_path):
    settings = Settings(
        architecture="mlp", width=32, activation="quadratic", epochs=300, learning_rate=0.01, train_fraction=0.9
    )
    path = _save(tmp_path, train(group("S4"), settings).network.weights)
    assert "--activation quadratic" in refusal("inspect", path, "--group", "S4")
    assert invoke_json("inspect", path, "--group", "S4", "--activation", "quadratic")["accuracy"] > 0.9


def test_a_table_that_mostly_agrees_is_still_wrong(tmp_path):
    dihedral = group("8,3")
    path = _save(tmp_path, to_mlp(irrep_circuit(dihedral, [4])).weights)
    assert "table is wrong" in refusal("inspect", path, "--group", "8,4", "--unfinished")


def test_an_inaccurate_network_is_measured_only_on_request(tmp_path):
    path = _save(tmp_path, untrained(group("A4")).network.weights)
    assert "--unfinished" in refusal("inspect", path, "--group", "A4")
    assert invoke_json("inspect", path, "--group", "A4", "--unfinished")["accuracy"] < 0.3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"blocks.0.ln1.w": torch.ones(4)}, "LayerNorm"),
        ({"ln_final.w": torch.ones(4)}, "LayerNorm"),
        ({"blocks.1.attn.W_Q": torch.ones(4)}, "second layer"),
        ({"blocks.0.attn.sink": torch.ones(4)}, "sink"),
        ({names.W_K: torch.ones(2, 2)}, "shape"),
        ({names.B_U: torch.full((24,), torch.nan)}, "finite"),
    ],
)
def test_an_unsupported_part_is_named(tmp_path, weights, change, cause):
    assert cause in refusal("inspect", _save(tmp_path, weights | change), "--group", "S4")


def test_state_dicts(tmp_path, weights):
    path, wrapped = tmp_path / "model.pt", {f"module.{name}": x.double() for name, x in weights.items()}
    torch.save({"model": wrapped, "epoch": 3}, path)
    assert torch.equal(read_network(path, 24).weights[names.W_IN], weights[names.W_IN])
    torch.save({"model": wrapped, "config": {"normalization_type": "LNPre"}}, path)
    assert "LNPre" in refusal("inspect", path, "--group", "S4")


class _Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_code_is_never_unpickled(tmp_path, weights):
    path = tmp_path / "model.pt"
    torch.save({"weights": _Marker(tmp_path / "ran")}, path)
    assert "never loaded" in refusal("inspect", path, "--group", "S4")
    for data in (pickle.dumps(_Marker(tmp_path / "ran")), b"", b"text", _save(tmp_path, weights).read_bytes()[:-5]):
        path.write_bytes(data)
        assert "model.pt" in refusal("inspect", path, "--group", "S4")
    assert not (tmp_path / "ran").exists()


def test_a_split_from_a_file(tmp_path, weights):
    path, pairs, split = _save(tmp_path, weights), tmp_path / "train.csv", draw_split(group("S4"), 0)
    pairs.write_text("Training pairs\r\na;b\r\n" + "".join(f"{x // 24};{x % 24}\r\n\r\n" for x in split.train))
    found = invoke_json("inspect", path, "--group", "S4", "--train-pairs", pairs)
    assert found == invoke_json("inspect", path, "--group", "S4", "--split-seed", 0)
    assert found["measures"]["scored_pairs"] == len(split.clean)
    pairs.write_text("B,note,A\n1,first one,2")
    assert read_split(pairs, group("S4")).train.tolist() == [49]
    for text in ("1,2\n24,3", "a,b\nNaN,3\n1,2", "\nn/a,3\n1,2"):
        pairs.write_text(text)
        assert "line 2" in refusal("inspect", path, "--group", "S4", "--train-pairs", pairs)


class _Module(nn.Module):
    def __init__(self, planted):
        super().__init__()
        self.embed = nn.Embedding.from_pretrained(planted["W_E"])
        self.hidden, self.unembed = nn.Linear(*planted["W"].shape), nn.Linear(*planted["W_U"].shape, bias=False)
        self.hidden.load_state_dict({"weight": planted["W"].T, "bias": planted["b"]})
        self.unembed.load_state_dict({"weight": planted["W_U"].T})

    def forward(self, a, b):
        return self.unembed(self.hidden(torch.cat([self.embed(a), self.embed(b)], -1)).relu_())


def test_any_module_reads_as_the_same_network_does(tmp_path, circuit):
    network = to_mlp(circuit)
    module = _Module(network.weights)
    ours = battery.measure(network, group("S4")).values
    theirs = battery.measure(ModuleModel(module, 24, "embed", "hidden", "unembed"), group("S4")).values
    shared = ("occupancy_tv", "effective_dim", "occupied_retention", "product_share_post", "coset_concentration")
    assert [theirs[name] for name in shared] == pytest.approx([ours[name] for name in shared], abs=1e-4)
    assert theirs["coset_ablation_accuracy"] < 0.1

    bare = battery.measure(ModuleModel(module, 24, "embed"), group("S4"))
    assert bare.values["occupied_retention"] == 1 and "pre-activations" in bare.undefined["occupancy_tv"]
    with pytest.raises(InputError, match="no submodule 'mlp'"):
        ModuleModel(module, 24, "embed", "mlp")

    saved = read_network(_save(tmp_path, module.state_dict()), 24)
    assert torch.allclose(saved.run().logits, network.run().logits, atol=1e-4)


@pytest.mark.parametrize("zeroed", [names.W_E, names.W_IN, names.W_OUT, names.W_U])
def test_a_degenerate_network_gets_reasons_and_no_nan(tmp_path, zeroed):
    weights = untrained(group("A4")).network.weights
    path = _save(tmp_path, weights | {zeroed: 0 * weights[zeroed]})
    assert invoke_json("inspect", path, "--group", "A4", "--unfinished", "--out", tmp_path / "out")["undefined"]
    invoke("inspect", path, "--group", "A4", "--unfinished")
