"""The plain forward passes, held to torch.nn and to TransformerLens; and the folds, held to the plain passes."""

import hashlib
import math
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch
from safetensors import safe_open
from torch import nn

from algebra import InputError
from model.architectures import ARCHITECTURES, MLP, Network, Transformer, register
from model.architectures.nonlinearities import NONLINEARITIES
from model.architectures.stored import stored_network
from model.declarations import Setting
from model.engines.tables import pair_stage
from model.export import to_transformer_lens
from model.settings import Settings
from model.training.checkpoints import encode_weights
from model.training.loop import network_from_flat, train
from model.weights import initial_weights, named, weight_shapes
from tests.helpers import group

ORDER, WIDTH, HEADS = 5, 8, 2
TOKENS = torch.cartesian_prod(torch.arange(ORDER), torch.arange(ORDER), torch.tensor([ORDER]))
DEEP = Settings(width=WIDTH, heads=HEADS, layers=3, norm="layer", activation="gelu")


def _random(settings, biases=True):
    """A network whose weights are all random, LayerNorm's included."""
    shapes = weight_shapes(settings, ORDER)
    if biases and settings.architecture == "mlp":
        shapes |= {"b": (2 * WIDTH,), "b_U": (ORDER,)}
    elif biases:
        shapes["unembed.b_U"] = (ORDER,)
        for block in (f"blocks.{layer}" for layer in range(settings.layers)):
            shapes |= {f"{block}.attn.b_{part}": (HEADS, WIDTH // HEADS) for part in "QKV"}
            shapes |= {f"{block}.attn.b_O": (WIDTH,), f"{block}.mlp.b_in": (2 * WIDTH,), f"{block}.mlp.b_out": (WIDTH,)}
    random = torch.Generator().manual_seed(0)
    weights = {name: torch.randn(shape, generator=random) / 2 for name, shape in shapes.items()}
    return settings.network_class(weights, settings.activation)


def _torch_layer(w, block):
    layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, 0, "gelu", batch_first=True, norm_first=True)
    state = {
        "self_attn.in_proj_weight": torch.cat([w[f"{block}.attn.W_{part}"].mT.flatten(0, 1) for part in "QKV"]),
        "self_attn.in_proj_bias": torch.cat([w[f"{block}.attn.b_{part}"].flatten() for part in "QKV"]),
    }
    for theirs, matrix, bias in [
        ("self_attn.out_proj", w[f"{block}.attn.W_O"].flatten(0, 1).T, "attn.b_O"),
        ("linear1", w[f"{block}.mlp.W_in"].T, "mlp.b_in"),
        ("linear2", w[f"{block}.mlp.W_out"].T, "mlp.b_out"),
        ("norm1", w[f"{block}.ln1.w"], "ln1.b"),
        ("norm2", w[f"{block}.ln2.w"], "ln2.b"),
    ]:
        state |= {f"{theirs}.weight": matrix, f"{theirs}.bias": w[f"{block}.{bias}"]}
    layer.load_state_dict(state)
    return layer


def test_a_deep_transformer_is_torchs_own():
    network = _random(DEEP)
    w = network.weights
    x = w["embed.W_E"][TOKENS] + w["pos_embed.W_pos"]
    for layer in range(3):
        x = _torch_layer(w, f"blocks.{layer}")(x, nn.Transformer.generate_square_subsequent_mask(3))
    x = nn.functional.layer_norm(x[:, -1], [WIDTH], w["ln_final.w"], w["ln_final.b"])
    torch.testing.assert_close(network.run().logits, x @ w["unembed.W_U"] + w["unembed.b_U"])


@pytest.mark.parametrize("activation", ["gelu", "gelu_tanh", "silu"])
def test_a_deep_transformer_and_its_activations_are_transformer_lenss(activation):
    pytest.importorskip("transformer_lens")
    network = _random(DEEP.replace(activation=activation), biases=activation != "silu")
    logits, cache = to_transformer_lens(network).run_with_cache(TOKENS)
    for name, ours in network.activations().items():
        place, _, last = name.rpartition(".")
        theirs = logits[:, -1] if name == "logits" else cache[f"{place}.hook_{last}"]
        positions = 2 if last == "pattern" else 1  # the axis of which the last layer computes only the end
        torch.testing.assert_close(ours, theirs.narrow(positions, -ours.shape[positions], ours.shape[positions]))


def test_what_transformer_lens_would_compute_otherwise_is_not_exported():
    weights = _random(DEEP).weights
    for network in (Transformer(weights, "quadratic"), type("Variant", (Transformer,), {})(weights)):
        with pytest.raises(InputError, match="TransformerLens"):
            to_transformer_lens(network)


def test_an_mlp_is_its_formula():
    network = _random(Settings(architecture="mlp", width=WIDTH, embedding="separate", activation="quadratic"))
    w = network.weights
    pre = torch.cat([w["W_x"][TOKENS[:, 0]], w["W_y"][TOKENS[:, 1]]], dim=1) @ w["W"] + w["b"]
    torch.testing.assert_close(network.activations().logits, pre**2 @ w["W_U"] + w["b_U"])


@pytest.mark.parametrize("activation", NONLINEARITIES)
@pytest.mark.parametrize("architecture", [{"heads": HEADS}, {"architecture": "mlp"}], ids=str)
def test_a_fold_gives_what_the_plain_pass_does(architecture, activation):
    network = _random(Settings(width=WIDTH, activation=activation, **architecture))
    folded, plain = network.run(), network.activations()
    for site, name in zip(("pre", "post"), (name for name in plain if name.endswith((".pre", ".post"))), strict=True):
        torch.testing.assert_close(getattr(folded, site), plain[name].flatten(1))
    torch.testing.assert_close(folded.logits, plain.logits)


def test_each_activation_is_its_formula():
    x = -1.5
    expected = {
        "relu": 0,
        "quadratic": x * x,
        "gelu": x * (1 + math.erf(x / math.sqrt(2))) / 2,
        "gelu_tanh": x * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2,
        "silu": x / (1 + math.exp(-x)),
    }
    assert {name: f(torch.tensor(x)).item() for name, f in NONLINEARITIES.items()} == pytest.approx(expected, abs=1e-6)


def test_an_unknown_activation_is_never_run():
    network = _random(Settings(architecture="mlp", width=WIDTH))
    for attempt in (lambda: MLP(network.weights, "tanh"), lambda: pair_stage(network.fold(), "tanh")):
        with pytest.raises(InputError, match="tanh"):
            attempt()


@pytest.mark.parametrize("changes", [{"layers": 1}, {"norm": "none"}])
def test_a_network_without_a_fold_is_still_a_model(changes):
    settings = DEEP.replace(**changes)
    network, pairs = _random(settings), torch.tensor([7, 1])
    with pytest.raises(InputError, match="one plain layer"):
        network.fold()
    found, last = network.run(pairs), network.activations([1, 0], [2, 1])
    assert found.mlp_logits.shape == (2, 0)
    for site in ("pre", "post"):
        by_layer = [last[f"blocks.{layer}.mlp.{site}"][:, -1] for layer in range(settings.layers)]
        assert torch.equal(getattr(found, site), torch.cat(by_layer, dim=1))
    stack = torch.stack([network.embedding, network.embedding.flip(0)])
    expected = torch.stack([found.logits, network.run(ORDER**2 - 1 - pairs).logits])
    torch.testing.assert_close(network.run(pairs, stack).logits, expected)


@pytest.mark.parametrize(
    ("values", "digest"),
    [
        ({}, "8c98c5e05fa5"),
        ({"width": 24, "heads": 3, "neurons": 7}, "e5aa9b1d1b6c"),
        ({"architecture": "mlp"}, "dedc30faf203"),
        ({"architecture": "mlp", "embedding": "separate", "width": 9}, "2945337fc3e5"),
    ],
)
def test_initial_weights_and_their_names_are_those_of_the_first_release(values, digest):
    settings = Settings(**values)
    data = initial_weights(settings, 24, 3).tobytes() + repr(weight_shapes(settings, 24)).encode()
    assert hashlib.sha256(data).hexdigest().startswith(digest)


def test_layer_norm_starts_as_the_identity():
    weights = named(initial_weights(DEEP, ORDER, 0), weight_shapes(DEEP, ORDER))
    starts = [(name[-1], *np.unique(x)) for name, x in weights.items() if "ln" in name]
    assert starts == [("w", 1), ("b", 0)] * 7


def _read_alone(path):
    with safe_open(path, "pt") as stored:
        return stored_network(safetensors.torch.load_file(path), stored.metadata())


def test_saved_weights_are_read_back_alone(tmp_path):
    flat, path = initial_weights(DEEP, ORDER, 0), tmp_path / "weights.safetensors"
    (data,) = {encode_weights(DEEP.replace(epochs=epochs), ORDER, flat) for epochs in range(1, 9)}
    path.write_bytes(data)
    assert torch.equal(_read_alone(path).run().logits, network_from_flat(DEEP, ORDER, flat).run().logits)
    assert stored_network(safetensors.torch.load(data), {"activation": "relu"}) is None
    path.write_bytes(data.replace(b'"layers":"3"', b'"layers":"2"'))
    with pytest.raises(InputError, match=r"blocks\.2.*does not fit"):
        _read_alone(path)


class Bilinear(Network):
    name = "bilinear"
    declared = (Setting("gain", 1.0, "A factor on the logits", above=0),)

    @classmethod
    def shapes(cls, settings, order):
        return {"left": (order, settings.width), "right": (order, settings.width), "W_U": (settings.width, order)}

    @property
    def embedding(self):
        return torch.cat([self.weights["left"], self.weights["right"]], dim=1)

    def forward(self, embedding, a, b, site):
        left, right = embedding.chunk(2, dim=1)
        return self.own_settings["gain"] * site("post", left[a] * right[b]) @ self.weights["W_U"]


@pytest.fixture
def registered():
    yield register(Bilinear)
    ARCHITECTURES.pop("bilinear", None)


def test_a_users_architecture_groks_and_is_stored_and_travels(registered, tmp_path):
    settings = Settings(architecture="bilinear", gain=2, width=48, learning_rate=0.02, weight_decay=0.3, settle=0)
    outcome = train(group("C17"), settings.replace(epochs=1500))
    assert outcome.progress.status == "grokked"
    assert outcome.network.activations(pairs=outcome.split.clean).accuracy(group("C17")) == 1

    path = tmp_path / "weights.safetensors"
    path.write_bytes(encode_weights(settings, 17, initial_weights(settings, 17, 0)))
    assert _read_alone(path).own_settings == {"gain": 2}
    sent = pickle.dumps(settings)
    del ARCHITECTURES["bilinear"]
    with pytest.raises(InputError, match="not registered"):
        _read_alone(path)
    assert pickle.loads(sent).network_class is Bilinear


def test_names_that_are_taken_are_refused(registered, monkeypatch):
    monkeypatch.setattr(Bilinear, "declared", (Setting("epochs", 3, ""),))
    with pytest.raises(InputError, match="taken"):
        Settings(architecture="bilinear")
    with pytest.raises(InputError, match="built-in"):
        register(type("Mine", (Transformer,), {}))


def test_a_network_prints_in_a_line():
    assert repr(_random(DEEP)) == "<3-layer transformer with LayerNorm (gelu) for order 5, 1,933 weights>"
