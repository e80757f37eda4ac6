"""Checkpoints as people save them: each is read as the very network that was saved, or refused with the cause."""

import argparse
import enum
import json
import pickle
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from algebra import InputError
from model.importing import read_network
from model.planted.controls import untrained
from study.inspection.sources import open_source
from tests.foreign import MLPS, mlp, save, transformer, with_columns
from tests.helpers import group


def assert_same(network, logits):
    found = network.run().logits
    assert found.shape[0] == found.shape[1] ** 2
    assert torch.allclose(found, logits[:, : found.shape[1]], atol=2e-3)


def refused(path, *arguments, **options):
    with pytest.raises(InputError) as caught:
        read_network(path, *arguments, **options)
    cause, *advice = str(caught.value).splitlines()
    assert path.name in cause and "numpy.save" in advice[-1]
    return cause


@pytest.mark.parametrize("kind", [kind for kind in MLPS if kind != "sides with other names"])
def test_an_mlp_is_recognised_from_its_shapes(tmp_path, kind):
    weights, logits = mlp(kind, "C6" if kind == "summed" else "S3")
    prefixed = {f"ensemble.perms.{name}": x for name, x in weights.items()}
    assert_same(read_network(save(tmp_path, prefixed), activation="relu"), logits)


def test_a_table_settles_which_operand_is_which(tmp_path):
    weights, logits = mlp("sides with other names")
    path = save(tmp_path, weights)
    task = open_source(path, group("S3").table, "relu").task
    assert_same(task.model, logits)
    assert "'u' takes the left operand" in task.notes[0]
    assert "'k' takes the left operand" in open_source(path, None, "relu").task.notes[0]


def test_tensors_that_were_not_learnt_are_passed_over_and_others_are_not(tmp_path):
    weights, logits = mlp("joined one-hots")
    basis = torch.linalg.qr(torch.randn(6, 6, generator=torch.Generator().manual_seed(0)))[0]
    assert_same(read_network(save(tmp_path, weights | {"fourier": basis, "steps": torch.arange(3)}), 6, "relu"), logits)
    assert "second layer" in refused(save(tmp_path, weights | {"skip.weight": 0.01 * torch.rand(6, 12)}), 6, "relu")
    assert "'temperature'" in refused(save(tmp_path, weights | {"temperature": torch.tensor(2.0)}), 6, "relu")
    assert "'gain'" in refused(
        save(tmp_path, mlp("sides with other names")[0] | {"gain": torch.rand(32) / 99}), 6, "relu"
    )
    pruned = weights | {"fc1.weight_mask": torch.rand(32, 12) < 0.9}
    assert "weight_mask" in refused(save(tmp_path, pruned), 6, "relu")
    assert "BatchNorm" in refused(save(tmp_path, weights | {"n.running_mean": torch.rand(32)}), 6, "relu")


def test_an_axis_for_the_seed(tmp_path):
    weights, logits = mlp("square bare parameters")
    assert_same(read_network(save(tmp_path, {name: x[None] for name, x in weights.items()}), 6, "relu"), logits)
    several = {name: torch.stack([x, x, x]) for name, x in weights.items()}
    assert "leading axis of 3" in refused(save(tmp_path, several), 6, "relu")


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("C7", "a b", 7, 7),
        ("C7", "a 7 b 8", 9, 9),
        ("C7", "7 a b", 8, 8),
        ("C7", "a b 7", 12, 12),  # a padded vocabulary
        ("S3", "a b 0", 7, 6, 1),
        ("S3", "a 1 b 0", 8, 8, 2),
    ],
    ids=str,
)
@pytest.mark.parametrize("turn", [dict, with_columns])
def test_a_transformer_with_any_input_and_axes(tmp_path, arguments, turn):
    weights, logits = transformer(*arguments)
    prefixed = {f"agent.core.{name}": x for name, x in turn(weights).items()}
    assert_same(read_network(save(tmp_path, prefixed), activation="relu"), logits)


def test_the_tokens_are_the_files_own(tmp_path):
    path = save(tmp_path, transformer("S3", "a 1 b 0", 8, 8, 2)[0])
    source = open_source(path, "S3", "relu", [[2, 3], [7, 2]])
    assert source.task.left.tolist() == source.task.answers.tolist() == [2, 3, 4, 5, 6, 7]
    assert source.split.train.tolist() == [1, 30]


def test_a_zero_is_left_out(tmp_path):
    weights, logits = transformer("ab")
    for order in (None, 6):
        assert_same(
            read_network(save(tmp_path, weights), order, "relu"), logits.view(7, 7, 7)[1:, 1:, 1:].flatten(0, 1)
        )
    assert "7 outputs" in refused(tmp_path / "weights.pt", 5, "relu")


def test_inputs_that_cannot_be_told_apart_are_asked_about(tmp_path):
    weights, _ = transformer("C7", "a 7 b 8", 9, 9)
    table = weights["embed.W_E"].clone()
    table[7] = 0.9 * table[8] + 0.1 * table[7]
    path = save(tmp_path, weights | {"embed.W_E": table})
    question = refused(path, 7, "relu", attention="softmax")
    assert '--tokens "a 7 b 8"' in question and '--tokens "a 8 b 7"' in question
    assert read_network(path, 7, "relu", tokens="a, 8, b, 7", attention="softmax").template == ("a", 8, "b", 7)
    assert "more tokens or positions" in refused(path, 7, "relu", tokens="a 9 b")
    assert "a, b and numbers" in refused(path, 7, "relu", tokens="a + b =")


def test_the_activation_is_never_guessed(tmp_path):
    weights, logits = mlp("sequential", activation="gelu")
    path = save(tmp_path, weights)
    question = refused(path, 6)
    assert "100.0% with relu" in question and "100.0% with gelu" in question and "--activation" in question
    assert_same(read_network(path, 6, "gelu"), logits)
    assert "one of relu" in refused(path, 6, "tanh")


def test_a_wrong_activation_is_named(tmp_path):
    path = save(tmp_path, mlp("sequential", activation="quadratic")[0])
    assert "100.0% with --activation quadratic" in refused(path, 6, "relu")


def test_a_given_activation_stands_if_another_is_only_somewhat_better(tmp_path):
    weights, _ = mlp("joined one-hots", "S3", "gelu")
    logits = {name: read_network(save(tmp_path, weights), 6, name).run().logits for name in ("gelu", "silu")}
    # A bias on one answer, which the margins of one activation survive better than those of the other.
    for push in torch.arange(1, 20, 0.1):
        bias = push * torch.eye(6)[0]
        scores = {
            name: ((x + bias).argmax(1).numpy() == group("S3").table.ravel()).mean() for name, x in logits.items()
        }
        if scores["silu"] < 0.9 < scores["gelu"]:
            break
    path = save(tmp_path, weights | {"fc2.bias": weights["fc2.bias"] + bias})
    assert "Check the activation" in open_source(path, "S3", "silu", unfinished=True).task.notes[1]
    with pytest.raises(InputError, match=r"--unfinished\. Check the activation"):
        open_source(path, "S3", "silu")


@pytest.mark.parametrize(
    ("unusual", "answer"),
    [
        ({"scale": 1}, {"attention_scale": 1}),
        ({"scale": 8}, {"attention_scale": 8}),
        ({"constant": True}, {"attention": "constant"}),
        ({"norm": True, "seed": 1}, {"norm": "layer"}),
    ],
    ids=str,
)
def test_unusual_attention_or_normalisation_is_asked_about(tmp_path, unusual, answer):
    weights, logits = transformer(**unusual)
    path = save(tmp_path, weights)
    ((name, value),) = answer.items()
    assert f"--{name.replace('_', '-')} {value}" in refused(path, 7, "relu")
    assert_same(read_network(path, 7, "relu", **answer), logits)


def test_attention_that_has_decayed_away_is_asked_about_whatever_the_loss(tmp_path):
    weights, _ = transformer(constant=True)
    idle = {name: 0 * x if name.endswith("W_K") else x for name, x in weights.items()}
    # Logits so faint that the loss is the same under every reading.
    assert "--attention constant" in refused(
        save(tmp_path, idle | {"unembed.W_U": 1e-3 * idle["unembed.W_U"]}), 7, "relu"
    )


class Kind(enum.Enum):
    RELU = "ReLU"


@dataclass
class Settings:
    act_type: object
    attn_scale: object


@dataclass(slots=True)
class SlottedSettings:
    act_fn: str
    attn_scale: float


class AttributeDict(dict):
    pass


@pytest.mark.parametrize(
    "beside",
    [
        {"config": {"ACT_FN": "ReLU", "Attn_Scale": 8, "attn_scores_soft_cap": -1.0, "max_grad_norm": 1.0}},
        {"cfg": Settings(Kind.RELU, np.float32(8)), "accuracy": np.float64(1), "losses": np.zeros(3)},
        {"cfg": SlottedSettings("relu", 8.0)},
        {"args": argparse.Namespace(activation=nn.ReLU(), attentionScale=8.0, attn_dropout=0.1)},
        {"hyper_parameters": AttributeDict(model={"act": torch.nn.functional.relu, "attn_scale": np.int64(8)})},
        {"activation": "relu", "hparams": {"attn_scale": torch.tensor(8.0)}, "log": defaultdict(list, loss=[1.0])},
    ],
)
def test_a_stored_config_is_honoured(tmp_path, beside):
    weights, logits = transformer(scale=8)
    path = save(tmp_path, {"state_dict": weights, "grad_norm": 0.1, **beside})
    assert_same(read_network(path), logits)
    assert "given as gelu, but the file says relu" in refused(path, 7, "gelu")


def test_unscaled_attention_and_a_config_in_safetensors(tmp_path):
    weights, logits = transformer(scale=1)
    config = json.dumps({"act_fn": "relu", "use_attn_scale": False, "attn_scale": -1})
    save_file(weights, tmp_path / "w.safetensors", {"config": config})
    assert_same(read_network(tmp_path / "w.safetensors"), logits)


@pytest.mark.parametrize(
    "field",
    [
        {"act_type": "SoLU"},
        {"activation": nn.Tanh()},
        {"attn_scores_soft_cap": 30.0},
        {"Output_Logits_Soft_Cap": 30.0},
        {"positional_embedding_type": "shortformer"},
        {"normalization_type": "RMSPre"},
        {"parallel_attn_mlp": True},
        {"attn_coeff": 0.5},
        {"residual": False},
        {"logit_scale": 2.0},
        {"eps": 1e-2, "normalization_type": "LNPre"},
    ],
    ids=lambda field: next(iter(field)),
)
def test_a_field_that_cannot_be_honoured_is_refused_by_name(tmp_path, field):
    path = save(tmp_path, {"model": transformer()[0], "hyper_parameters": field})
    assert f"{next(iter(field))} = " in refused(path, 7, "relu")


def test_where_the_weights_lie_in_a_file(tmp_path):
    weights, logits = mlp("sequential")
    early = {name: 0.1 * x for name, x in weights.items()}
    optimiser = {"state": {0: {"exp_avg": torch.rand(4, 4), "exp_avg_sq": torch.rand(4, 4)}}}
    for contents in (
        {"checkpoints": [early], "model": {f"module.{name}": x.double() for name, x in weights.items()}},
        {"run": {"final": weights}, "optimizer": optimiser},
        {"nets": [early, weights]},
        {"by_epoch": {100: weights, 0: early}},
        {"net": weights, "train_logits": torch.rand(4, 4), "test_logits": torch.rand(4, 4)},
        (weights, 150),
    ):
        assert_same(read_network(save(tmp_path, contents), 6, "relu"), logits)
    assert "'before', 'after'" in refused(save(tmp_path, {"before": early, "after": weights}), 6, "relu")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"blocks.0.ln1.w": torch.ones(16)}, "RMSNorm"),
        ({"blocks.0.norm1.weight": torch.ones(16)}, "LayerNorm"),
        ({"blocks.1.attn.W_Q": torch.ones(2, 16, 8)}, "second layer lacks"),
        ({"blocks.0.mlp.W_gate": torch.ones(16, 48)}, "gated"),
        ({"blocks.0.attn.sink": torch.ones(4)}, "sink"),
        ({"blocks.0.attn.W_K": torch.ones(2, 2)}, "'blocks.0.attn.W_K' has shape"),
        ({"unembed.W_U": torch.ones(15, 7)}, "'unembed.W_U' has shape"),
        ({"unembed.b_U": torch.full((7,), torch.nan)}, "finite"),
        ({"blocks.0.attn.mask": torch.eye(3)}, "not a causal mask"),
        ({"ema.embed.W_E": torch.ones(8, 16)}, "save one network"),
    ],
)
def test_an_unsupported_part_is_named(tmp_path, change, cause):
    assert cause in refused(save(tmp_path, transformer()[0] | change), 7, "relu")


def test_an_untrained_network_is_read_by_convention(tmp_path):
    network = untrained(group("A4")).network
    assert_same(read_network(save(tmp_path, dict(network.weights)), 12, "relu"), network.run().logits)


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_in_a_file_is_run(tmp_path):
    weights, logits = mlp("sequential")
    marker = Marker(tmp_path / "ran")
    assert_same(read_network(save(tmp_path, {"model": weights, "extra": marker}), 6, "relu"), logits)
    assert "never loaded" in refused(save(tmp_path, {"weights": marker}), 6, "relu")
    assert "never loaded" in refused(save(tmp_path, nn.Sequential(nn.Linear(12, 8), nn.Linear(8, 6))), 6, "relu")
    save_file(weights, path := tmp_path / "model.safetensors")
    for data in (path.read_bytes()[:-5], pickle.dumps(marker), b"", b"text"):
        path.write_bytes(data)
        refused(path, 6, "relu")
    assert not (tmp_path / "ran").exists()
    path.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "git lfs pull" in refused(path, 6, "relu")
