"""Any module as a model, and TransformerLens's own checkpoints, against the real libraries."""

import pytest
import torch
from torch import nn

from algebra import InputError
from instruments import battery
from model.importing import read_network
from model.planted import coset_circuit, to_mlp
from model.protocol import ModuleModel
from study.inspection.results import inspect
from tests.foreign import all_pairs, fit, save
from tests.helpers import group


def two_tokens(a, b):
    return torch.stack([a, b], 1)


def three_tokens(a, b):
    return torch.stack([a, b, torch.full_like(a, 6)], 1)


def assert_faithful(model, logits):
    """It has the module's logits, and an edit to the embedding is an edit to the inputs and to nothing else."""
    assert torch.allclose(model.run().logits, logits[:, :6], atol=1e-4)
    swap = torch.tensor([1, 0, 2, 3, 5, 4])
    a, b = all_pairs(6)
    assert torch.allclose(
        model.run(embedding=model.embedding[swap]).logits, logits[6 * swap[a] + swap[b], :6], atol=1e-4
    )
    assert torch.allclose(model.run(torch.tensor([7, 20, 3])).logits, logits[[7, 20, 3], :6], atol=1e-4)


class Planted(nn.Module):
    def __init__(self, planted):
        super().__init__()
        self.embed = nn.Embedding.from_pretrained(planted["W_E"])
        self.hidden, self.unembed = nn.Linear(*planted["W"].shape), nn.Linear(*planted["W_U"].shape, bias=False)
        self.hidden.load_state_dict({"weight": planted["W"].T, "bias": planted["b"]})
        self.unembed.load_state_dict({"weight": planted["W_U"].T})

    def forward(self, a, b):
        return self.unembed(self.hidden(torch.cat([self.embed(a), self.embed(b)], -1)).relu_())


def test_a_table_whose_rows_are_not_the_elements_is_no_embedding():
    net = nn.Sequential(nn.Embedding(8, 4), nn.Flatten(), nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 6))
    assert torch.equal(ModuleModel(net, 6, "0", inputs=two_tokens).embedding, net[0].weight[:6])
    for name, inputs in (("2", two_tokens), ("0", lambda a, b: two_tokens(5 - a, 5 - b))):
        with pytest.raises(InputError, match="does not have a row for each element"):
            ModuleModel(net, 6, name, inputs=inputs)


def test_any_module_reads_as_the_same_network_does():
    found = group("S4")
    network = to_mlp(coset_circuit(found, [found.subgroups.members[found.subgroups.orders == 6][0]]))
    module = Planted(network.weights)
    ours = battery.measure(network, found).values
    theirs = battery.measure(ModuleModel(module, 24, "embed", "hidden", "unembed"), found).values
    shared = ("occupancy_tv", "effective_dim", "occupied_retention", "product_share_logits", "coset_concentration")
    assert [theirs[name] for name in shared] == pytest.approx([ours[name] for name in shared], abs=1e-4)
    assert theirs["coset_ablation_accuracy"] < 0.1

    bare = battery.measure(ModuleModel(module, 24, "embed.weight"), found)
    assert bare.values["occupied_retention"] == 1 and "neurons" in bare.undefined["occupancy_tv"]


class Skipping(nn.Module):
    """Neurons beside a direct path, with the unembedding tied to the embedding."""

    def __init__(self, last):
        super().__init__()
        self.embed, self.up, self.down, self.last = nn.Embedding(6, 8), nn.Linear(8, 16), nn.Linear(16, 8), last
        self.idle = nn.Linear(8, 8)

    def forward(self, a, b):
        x = self.embed(a) + 2 * self.embed(b)
        return {"logits": self.last(x + self.down(self.up(x).relu())) @ self.embed.weight.T}


def test_the_neurons_part_of_the_logits_is_theirs_alone_or_absent():
    torch.manual_seed(0)
    module = Skipping(nn.Identity())
    model = ModuleModel(module, 6, "embed", "up", "down")
    found = model.run()
    assert_faithful(model, module(*all_pairs(6))["logits"])
    assert torch.allclose(found.mlp_logits, found.post @ module.down.weight.T @ module.embed.weight.T, atol=1e-4)
    assert (found.logits - found.mlp_logits).abs().max() > 1
    assert ModuleModel(Skipping(nn.LayerNorm(8)), 6, "embed", "up", "down").run().mlp_logits.shape == (36, 0)
    assert ModuleModel(module, 6, "embed", "up").run().mlp_logits.shape == (36, 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((6, "embed", "mlp"), "no submodule 'mlp'; it has embed, up"),
        ((6, "table"), "no table 'table'"),
        ((7, "embed"), "a row for each of 7"),
        ((6, "embed", "idle"), "never calls 'idle'"),
        ((6, "idle"), "never reads"),
        (("S3",), "the number of elements"),
        ((6, nn.Identity()), "by its name"),
        ((6, "embed", "down", "down"), "two sides of the same neurons"),
        ((6, "embed", None, None, two_tokens), "fails on its inputs"),
    ],
)
def test_a_wrong_name_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        ModuleModel(Skipping(nn.Identity()), *arguments)


class Recurrent(nn.Module):
    def __init__(self, batch_first):
        super().__init__()
        self.embed, self.gru, self.head = nn.Embedding(6, 8), nn.GRU(8, 24, batch_first=batch_first), nn.Linear(24, 6)

    def forward(self, tokens):
        states, last = self.gru(self.embed(tokens if self.gru.batch_first else tokens.T))
        return self.head(states), last


@pytest.mark.parametrize("batch_first", [True, False])
def test_a_gru(batch_first):
    torch.manual_seed(0)
    module = Recurrent(batch_first)
    logits, last = module(two_tokens(*all_pairs(6)))
    model = ModuleModel(module, 6, "embed", "gru", "head", two_tokens)
    assert_faithful(model, logits[:, -1] if batch_first else logits[-1])
    assert torch.allclose(model.run().pre, last[0], atol=1e-5)
    assert torch.allclose(model.run(torch.arange(2)).post, last[0, :2], atol=1e-5)  # as many pairs as positions


def test_of_a_layer_that_is_used_twice_only_the_last_use_is_patched():
    torch.manual_seed(0)
    twice = nn.Linear(6, 6)
    module = nn.Sequential(nn.Embedding(6, 3), nn.Flatten(), twice, twice)
    module.register_forward_pre_hook(lambda *_: seen.clear())
    twice.register_forward_hook(lambda _, arguments, __: seen.append(arguments[0]))
    seen = []
    ModuleModel(module, 6, "0", readout="3", inputs=two_tokens).logits_given(torch.zeros(36, 6), torch.arange(36))
    assert [bool(x.any()) for x in seen] == [True, False]


def test_a_hugging_face_model_over_every_layer_to_its_report(tmp_path):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    no_dropout = dict.fromkeys(["resid_pdrop", "embd_pdrop", "attn_pdrop"], 0)
    config = transformers.GPT2Config(
        vocab_size=7, n_positions=3, n_embd=32, n_layer=2, n_head=4, initializer_range=0.2, **no_dropout
    )
    module = transformers.GPT2LMHeadModel(config)
    logits = fit(module, group("S3").table, lambda a, b: module(three_tokens(a, b)).logits[:, -1], 80, 0.005)
    sites = ("transformer.wte", "transformer.h.*.mlp.c_fc", "transformer.h.*.mlp.c_proj")
    model = ModuleModel(module, 6, *sites, inputs=lambda a, b: {"input_ids": three_tokens(a, b)})
    assert_faithful(model, logits)
    found = model.run()
    assert found.pre.shape == (36, 2 * 128) and found.mlp_logits.shape == (36, 0)
    assert torch.allclose(found.post, nn.functional.gelu(found.pre, approximate="tanh"), atol=1e-5)

    # Silencing the first layer's neurons lets the second layer's respond.
    def silence_last_position(_, arguments):
        return torch.cat([arguments[0][:, :-1], 0 * arguments[0][:, -1:]], 1)

    module.transformer.h[0].mlp.c_proj.register_forward_pre_hook(silence_last_position)
    silenced = module(three_tokens(*all_pairs(6))).logits[:, -1, :6]
    post = torch.cat([0 * found.post[:, :128], found.post[:, 128:]], 1)
    assert torch.allclose(model.logits_given(post, torch.arange(36)), silenced, atol=1e-4)

    inspection = inspect(model)
    assert inspection.group.id == (6, 1) and len(inspection.tables["neurons"]) == 256
    assert "GPT2LMHeadModel" in inspection.write(tmp_path).read_text(encoding="utf-8")


@pytest.mark.parametrize(("layers", "norm", "activation"), [(1, None, "relu"), (2, "LN", "gelu_new")])
def test_transformer_lens(tmp_path, layers, norm, activation):
    lens = pytest.importorskip("transformer_lens")
    torch.manual_seed(0)
    sizes = {"d_model": 16, "d_head": 4, "n_heads": 4, "d_mlp": 48, "n_ctx": 3, "d_vocab": 7, "d_vocab_out": 6}
    config = lens.TransformerBridgeConfig(n_layers=layers, normalization_type=norm, act_fn=activation, seed=0, **sizes)
    bridge = lens.TransformerBridge.boot_native(config, device="cpu")
    logits = fit(bridge, group("S3").table, lambda a, b: bridge(three_tokens(a, b))[:, -1], 120, 0.01)

    model = ModuleModel(bridge, 6, "embed", "blocks.*.mlp.hook_pre", "blocks.*.mlp.hook_post", three_tokens)
    assert_faithful(model, logits)
    network = read_network(save(tmp_path, {"model": bridge.state_dict(), "config": bridge.cfg}))
    for ours, theirs in zip(network.run(), model.run(), strict=True):
        assert ours.shape == theirs.shape and torch.allclose(ours, theirs, atol=2e-3)

    # Without the config, not even the number of heads is in the file.
    for weights in (bridge.state_dict(), bridge.tl_parameters(), dict(bridge.named_parameters())):
        bare = read_network(save(tmp_path, weights), activation=network.activation)
        assert torch.allclose(bare.run().logits, logits, atol=2e-3)
