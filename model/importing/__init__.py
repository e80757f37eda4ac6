"""Networks that were trained elsewhere, from safetensors files or PyTorch state dicts. No code is unpickled."""

import os
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from algebra.verified import InputError
from model.architectures import MLP, Network, Transformer
from model.architectures import transformer as names

MAX_FILE_BYTES = 2**30

Weights = dict[str, Tensor]

# Each weight's axes: heads, width, head size, neurons, order; or ? for any size.
_TRANSFORMER = {
    **{
        names.W_E: "?d",
        names.W_POS: "?d",
        names.W_O: "hkd",
        names.W_IN: "dm",
        names.W_OUT: "md",
        names.W_U: "dn",
    },
    **dict.fromkeys([names.W_Q, names.W_K, names.W_V], "hdk"),
}
_TRANSFORMER_BIASES = {
    **{names.B_O: "d", names.B_IN: "m", names.B_OUT: "d", names.B_U: "n"},
    **dict.fromkeys([names.B_Q, names.B_K, names.B_V], "hk"),
}
_UNUSED = re.compile(r"[xy]_embed|.*attn\.(mask|IGNORE)")
_UNSUPPORTED = {
    r"(^|\.)ln|norm": "LayerNorm",
    r"(blocks|layers|h)\.[1-9]": "a second layer",
    r"gate": "a gated MLP",
    r"rotary": "rotary positions",
}
_PLAIN_CONFIG = {
    "act_fn": "relu",
    "normalization_type": None,
    "use_attn_scale": True,
    "parallel_attn_mlp": False,
}


def read_network(path: str | os.PathLike[str], order: int, activation: str | None = None) -> Network:
    """A one-layer transformer or a one-hidden-layer MLP, for a group of the given order."""
    try:
        tensors, recorded = _read(Path(path))
        return network_from_weights(tensors, order, activation or recorded)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _read(path: Path) -> tuple[Mapping[str, Any], str]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError("the file is over 1 GB, too large for a one-layer network")
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"
    if is_safetensors:
        try:
            with safe_open(path, "pt") as stored:
                quadratic, listed = (stored.metadata() or {}).get("activation") == "quadratic", stored.keys()
                return {name: stored.get_tensor(name) for name in listed}, "quadratic" if quadratic else "relu"
        except SafetensorError as error:
            raise InputError(f"the safetensors file is damaged: {error}") from error
    try:
        with warnings.catch_warnings(action="ignore"):
            saved = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # a foreign file can fail anywhere in the unpickler
        raise InputError(
            "this is neither safetensors nor a PyTorch state dict of plain tensors. A pickled model is code, "
            "and is never loaded: save model.state_dict() instead"
        ) from error
    if not isinstance(saved, Mapping):
        raise InputError(f"the file holds a {type(saved).__name__}, not a state dict")
    for config in (saved[key] for key in ("config", "cfg") if isinstance(saved.get(key), Mapping)):
        for key, plain in _PLAIN_CONFIG.items():
            if config.get(key, plain) != plain:
                raise InputError(f"the model has {key} = {config[key]!r}, which is not supported")
    nested = (saved.get(key) for key in ("model", "state_dict", "model_state_dict"))
    return next((inner for inner in nested if isinstance(inner, Mapping)), saved), "relu"


def network_from_weights(tensors: Mapping[str, Any], order: int, activation: str = "relu") -> Network:
    """The same, from a state dict in memory. Every tensor must be accounted for."""
    given = {re.sub(r"^((module|_orig_mod|model)\.)+", "", str(name)): x for name, x in tensors.items()}
    weights = {name: x for name, x in given.items() if isinstance(x, Tensor) and not _UNUSED.fullmatch(name)}
    if not weights:
        raise InputError("it holds no weights")
    for name, tensor in weights.items():
        for pattern, part in _UNSUPPORTED.items():
            if re.search(pattern, name, re.I):
                raise InputError(
                    f"the model has {part} ({name!r}), which is not supported. From Python, use ModuleModel"
                )
        if tensor.is_sparse or not tensor.is_floating_point() or not tensor.float().isfinite().all():
            raise InputError(f"{name!r} must be a dense tensor of finite floating-point numbers")
    weights = {name: tensor.detach().to("cpu", torch.float32) for name, tensor in weights.items()}
    if any(".attn." in name for name in weights):
        return Transformer(_transformer_weights(weights, order), activation)
    return MLP(_mlp_weights(weights if "W" in weights else _from_linear_layers(weights, order), order), activation)


def _check_shapes(weights: Weights, needed: dict[str, str], optional: dict[str, str]) -> dict[str, int]:
    if missing := sorted(needed.keys() - weights.keys()):
        raise InputError(f"the weight {missing[0]!r} is missing")
    if extra := sorted(weights.keys() - needed.keys() - optional.keys()):
        raise InputError(f"the model has a part that is not supported: {extra[0]!r}")
    sizes: dict[str, int] = {}
    for name, tensor in weights.items():
        axes = (needed | optional)[name]
        fits = tensor.numel() and tensor.ndim == len(axes)
        if not fits or any(
            sizes.setdefault(x, size) != size for x, size in zip(axes, tensor.shape, strict=True) if x != "?"
        ):
            raise InputError(f"{name!r} has shape {list(tensor.shape)}, which does not fit the other weights")
    return sizes


def _require_order(outputs: int, order: int, spare: int) -> None:
    if not order <= outputs <= order + spare:
        raise InputError(f"the network has {outputs} outputs, but the group has order {order}: is it the right group?")


def _transformer_weights(weights: Weights, order: int) -> Weights:
    """An output for "=" and positions beyond the third play no part, and are dropped."""
    _require_order(_check_shapes(weights, _TRANSFORMER, _TRANSFORMER_BIASES)["n"], order, spare=1)
    if len(weights[names.W_E]) != order + 1 or len(weights[names.W_POS]) < 3:
        raise InputError(f'the input must be (a, b, =), over the {order} elements and then "=" as token {order}')
    outputs = {name: weights[name][..., :order] for name in (names.W_U, names.B_U) if name in weights}
    return weights | outputs | {names.W_POS: weights[names.W_POS][:3]}


def _mlp_weights(weights: Weights, order: int) -> Weights:
    embeddings = {"W_E": "nd"} if "W_E" in weights else {"W_x": "nd", "W_y": "nd"}
    sizes = _check_shapes(weights, embeddings | {"W": "cm", "W_U": "mn"}, {"b": "m", "b_U": "n"})
    _require_order(sizes["n"], order, spare=0)
    if sizes["c"] == sizes["d"]:  # the two embeddings are added, not joined
        return weights | {"W": weights["W"].repeat(2, 1)}
    if sizes["c"] != 2 * sizes["d"]:
        raise InputError(f"the hidden layer reads {sizes['c']} features, not the {2 * sizes['d']} of two embeddings")
    return weights


def _from_linear_layers(weights: Weights, order: int) -> Weights:
    """Up to two `nn.Embedding`s, left first by name, and two `nn.Linear`s. With none, the inputs are one-hot."""
    matrices = sorted(name for name, x in weights.items() if name.endswith(".weight") and x.ndim == 2)
    embeddings = [name for name in matrices if re.search("(?<!un)emb", name, re.I)]
    layers = [name for name in matrices if name not in embeddings]
    if len(layers) != 2 or len(embeddings) > 2:
        found = "a second layer, which is not supported" if len(layers) > 2 else "weights of an unknown kind"
        raise InputError(
            f"the model has {found} ({', '.join(map(repr, list(weights)[:6]))}). We read one-layer transformers "
            "under TransformerLens's classic names, and one-hidden-layer MLPs. From Python, use ModuleModel"
        )
    layers.sort(key=lambda name: len(weights[name]) == order)
    renamed = dict(zip(embeddings, ["W_E"] if len(embeddings) == 1 else ["W_x", "W_y"], strict=False))
    for layer, matrix, bias in zip(layers, ("W", "W_U"), ("b", "b_U"), strict=True):
        renamed |= {layer: matrix, layer.removesuffix("weight") + "bias": bias}
    ours = {renamed.get(name, name): x.T if name in layers else x for name, x in weights.items()}
    return ours if embeddings else ours | {"W_E": torch.eye(order)}
