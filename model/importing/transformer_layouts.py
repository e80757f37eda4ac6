"""The ways in which named tensors could be a transformer: which way each one faces, and what the input is."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import permutations, product
from typing import Any

import numpy as np
import torch
from torch import Tensor

from algebra.verified import InputError
from model.answers.isotopy import Integers
from model.answers.recovery import MAX_TOKENS
from model.architectures import Transformer
from model.architectures.transformer import B_U, NORM_EPSILON, W_E, W_POS, W_Q, W_U
from model.importing.choices import Choices, Config, Template
from model.importing.files import Weights
from model.importing.foreign_transformer import ForeignTransformer
from model.importing.layouts import Layout, listed
from model.importing.transformer_names import classic_names

# Each weight's axes as TransformerLens has them, by the last word of its name: token, position, width, head, size of a
# head, neuron, output. In a file, a matrix may be transposed, and `hs` may be one axis.
_AXES = {
    **{"W_E": "tw", "W_pos": "pw", "W_U": "wo", "b_U": "o"},
    **{"W_Q": "hws", "W_K": "hws", "W_V": "hws", "W_O": "hsw", "b_Q": "hs", "b_K": "hs", "b_V": "hs", "b_O": "w"},
    **{"W_in": "wn", "W_out": "nw", "b_in": "n", "b_out": "w", "w": "w", "b": "w"},
}
_FACE_TOGETHER = [("W_E",), ("W_pos",), ("W_Q", "W_K", "W_V"), ("W_O",), ("W_in",), ("W_out",), ("W_U",)]
_MOST_HEADS = 32

# Inputs by the number of fixed tokens in them, which fill the gaps: "=", an operator, and a sign for the start.
_INPUTS = {0: ["ab"], 1: ["ab_", "a_b", "_ab"], 2: ["a_b_", "_ab_"], 3: ["_a_b_"]}


def transformer_layouts(tensors: Weights, config: Config, order: int | None) -> list[Layout]:
    """Every layout that the shapes and the stated choices allow. `order` is the first token after the elements."""
    names = classic_names(tensors)
    weights = {classic: tensors[name] for classic, name in names.items()}
    is_linear = names[W_Q].endswith(".weight")
    layouts: list[Layout] = []
    for turned, usual in _turnings(weights, names, config.choices.heads):
        _check_config(turned, config)
        # TransformerLens 4's own models scale their scores even if use_attn_scale is off.
        scale = 1.0 if config.unscaled and not is_linear else None
        layouts += _with_inputs(turned, usual, is_linear, config.choices, order, scale)
    if not layouts:
        raise InputError(f"the input {config.choices.tokens!r} needs more tokens or positions than the network has")
    return listed(layouts)


def _kind(classic: str) -> str:
    return classic.rpartition(".")[2]


def _turnings(weights: Weights, names: dict[str, str], heads: int | None) -> list[tuple[Weights, bool]]:
    """The weights with TransformerLens's axes, in each way that fits, and whether that way is the conventional one."""
    query = weights[W_Q]
    if query.ndim == 3 and heads not in (None, len(query)):
        raise InputError(f"the number of heads is given as {heads}, but {names[W_Q]!r} has {len(query)}")
    counts = [len(query)] if query.ndim == 3 else [heads] if heads else range(1, _MOST_HEADS + 1)
    # A `Linear` always keeps its weight as [out, in], and an `Embedding` as [in, out].
    file_name = {_kind(classic): name for classic, name in names.items()}
    ways = [
        [kinds[0] not in ("W_E", "W_pos")] if file_name[kinds[0]].endswith(".weight") else [False, True]
        for kinds in _FACE_TOGETHER
    ]
    found, nearest = [], (-1, W_Q)
    for count, flips in product(counts, product(*ways)):
        flipped = {kind for kinds, flip in zip(_FACE_TOGETHER, flips, strict=True) if flip for kind in kinds}
        turned, misfits = _turned(weights, flipped, count)
        if misfits:
            nearest = max(nearest, (len(weights) - len(misfits), misfits[0]), key=lambda x: x[0])
        else:
            found.append((turned, len(counts) == 1 and list(flips) == [way[0] for way in ways]))
    if not found:
        name = names[nearest[1]]
        part = "the LayerNorm weight " if _kind(nearest[1]) in "wb" else ""
        shape = list(weights[nearest[1]].shape)
        raise InputError(f"{part}{name!r} has shape {shape}, which does not fit the other weights")
    return found


def _turned(weights: Weights, flipped: set[str], heads: int) -> tuple[Weights, list[str]]:
    """The weights with some kinds transposed, and the names of those whose sizes then disagree with the majority."""
    turned = {
        classic: _with_axes(x, _AXES[_kind(classic)], _kind(classic) in flipped, heads)
        for classic, x in weights.items()
    }
    sizes: dict[str, list[int]] = {"h": [heads] * len(weights)}
    fitting = {classic: x for classic, x in turned.items() if x.ndim == len(_AXES[_kind(classic)])}
    for classic, tensor in fitting.items():
        for axis, size in zip(_AXES[_kind(classic)], tensor.shape, strict=True):
            sizes.setdefault(axis, []).append(size)
    agreed = {axis: max(seen, key=seen.count) for axis, seen in sizes.items()}
    misfits = [
        classic
        for classic, tensor in turned.items()
        if classic not in fitting or list(tensor.shape) != [agreed[axis] for axis in _AXES[_kind(classic)]]
    ]
    return turned, misfits


def _with_axes(tensor: Tensor, axes: str, flip: bool, heads: int) -> Tensor:
    if "h" not in axes and tensor.ndim == len(axes) + 1:
        tensor = tensor.squeeze(0)  # a leading axis for the batch
    if flip and tensor.ndim >= 2:
        tensor = tensor.mT
    joined = 1 if axes == "hws" else 0  # where the heads' axis is, if it is joined to the next
    if "h" in axes and tensor.ndim == len(axes) - 1 and tensor.shape[joined] % heads == 0:
        return tensor.unflatten(joined, (heads, -1)).movedim(joined, 0)
    return tensor


def _layers(weights: Weights) -> int:
    return sum(_kind(classic) == "W_Q" for classic in weights)


def _has_norm(weights: Weights) -> bool:
    return any(_kind(classic) == "w" for classic in weights)


def _check_config(weights: Weights, config: Config) -> None:
    choices, is_deep = config.choices, _layers(weights) > 1
    if choices.norm == "none" and _has_norm(weights):
        raise InputError("the norm is given as none, but the file has LayerNorm's weights")
    if (choices.norm == "layer" or _has_norm(weights)) and config.norm_epsilon not in (None, NORM_EPSILON):
        raise InputError(f"its config has eps = {config.norm_epsilon!r}, and only {NORM_EPSILON} is supported")
    if is_deep and not config.causal:
        raise InputError("its config has an attention_dir that is not causal, which is supported in one layer only")
    if is_deep and choices.attention == "constant":
        raise InputError("constant attention is supported in one layer only")


def _with_inputs(
    weights: Weights, usual: bool, is_linear: bool, choices: Choices, order: int | None, scale: float | None
) -> Iterator[Layout]:
    vocabulary, positions, outputs = len(weights[W_E]), len(weights[W_POS]), weights[W_U].shape[1]
    heads, width, head_size = weights[W_Q].shape
    hidden: list[dict[str, Any]] = []
    if choices.attention is None and choices.attention_scale is None:
        scales = {1.0, math.sqrt(width), float(head_size)} - {math.sqrt(head_size)}
        hidden += [{"attention_scale": x} for x in sorted(scales)]
        hidden += [{"attention": "constant"}] if _layers(weights) == 1 else []
    if choices.norm is None and not _has_norm(weights):
        hidden.append({"norm": "layer"})

    stated = choices.template
    equals = order if order is not None and order < vocabulary else vocabulary - 1
    for template in [stated] if stated else _templates(vocabulary, outputs, order):
        fixed = [token for token in template if isinstance(token, int)]
        operands = np.setdiff1d(np.arange(vocabulary), fixed)[:outputs]
        if len(template) > positions or max(fixed, default=0) >= vocabulary or len(operands) < 2:
            continue
        if len(operands) > MAX_TOKENS:
            raise InputError(f"it has {vocabulary:,} tokens, and the limit is {MAX_TOKENS:,}")
        answers = operands if operands[-1] < outputs else np.arange(len(operands))
        words = " ".join(map(str, template))
        is_usual = template in (stated, ("a", "b", equals)) or positions == 2
        settles = {"tokens": words} | ({"heads": heads} if is_linear else {})
        description = f"a transformer with {heads} heads, over the tokens {words}"
        build = partial(_build, weights, template, operands, answers, scale)
        yield Layout(build, operands, answers, usual and is_usual, description, settles, tuple(hidden))


def _templates(vocabulary: int, outputs: int, order: int | None) -> list[Template]:
    """Fixed tokens are the last of the vocabulary, or the first, or those just after the elements."""
    templates: list[Template] = []
    for count, inputs in _INPUTS.items():
        starts = [vocabulary - count, vocabulary - count - 1, outputs, order or outputs, 0]
        for start, gaps in product(starts, inputs):
            for fixed in map(iter, permutations(range(start, start + count)) if start >= 0 else ()):
                templates.append(tuple(next(fixed) if x == "_" else x for x in gaps))
    return list(dict.fromkeys(templates))


def _build(
    weights: Weights, template: Template, operands: Integers, answers: Integers, scale: float | None, choices: Choices
) -> Transformer:
    fixed = [token for token in template if isinstance(token, int)]
    built = weights | {W_E: weights[W_E][[*operands, *fixed]], W_POS: weights[W_POS][: len(template)]}
    built |= {name: weights[name][..., answers] for name in (W_U, B_U) if name in weights}
    _, width, head_size = weights[W_Q].shape
    if scale := scale or choices.attention_scale:
        # Our forward pass divides scores by the root of the head size, so the queries make up the difference.
        built |= {
            name: x * (math.sqrt(head_size) / scale) for name, x in built.items() if _kind(name) in ("W_Q", "b_Q")
        }
    if choices.norm == "layer":
        norms = [f"blocks.{layer}.ln{x}" for layer in range(_layers(weights)) for x in "12"]
        built = (
            {f"{norm}.w": torch.ones(width) for norm in (*norms, "ln_final")} | built if not _has_norm(built) else built
        )
    built = {name: x.contiguous() for name, x in built.items()}
    activation, is_constant = str(choices.activation), choices.attention == "constant"
    if template[:2] == ("a", "b") and len(template) == 3 and not is_constant:
        return Transformer(built, activation)
    return ForeignTransformer(built, activation, template=template, constant_attention=is_constant)
