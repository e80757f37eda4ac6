"""A layout: one way in which the tensors of a file could make a network. And the tensors that play no part in any."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any

import torch
from torch import Tensor

from algebra.verified import InputError
from model.answers.isotopy import Integers
from model.answers.recovery import MAX_TOKENS
from model.architectures import Network
from model.importing.choices import Choices
from model.importing.files import Weights

MOST_SPARE = 8  # outputs of an MLP beyond its tokens, or the reverse
_MOST_LAYOUTS = 2000  # each costs a short forward pass


@dataclass(frozen=True, eq=False)
class Layout:
    """How to build a network from a file's tensors, given what they do not show.

    operands, outputs: the file's token for each of the built network's inputs and outputs.
    usual: whether it follows the conventions that the names suggest, and so stands unless it is outscored.
    settles: the choices that it makes, by name, which a user may also state.
    hidden: for each kind of thing that the weights do not show, other than the activation, the unusual values.
    mirrored: the same with the operands exchanged, if the names do not say which is the left one.
    """

    build: Callable[[Choices], Network]
    operands: Integers
    outputs: Integers
    usual: bool
    description: str
    settles: dict[str, Any] = field(default_factory=dict)
    hidden: tuple[dict[str, Any], ...] = ()
    mirrored: Layout | None = None


def listed(layouts: Iterable[Layout]) -> list[Layout]:
    found = list(islice(layouts, _MOST_LAYOUTS + 1))
    if len(found) > _MOST_LAYOUTS:
        raise InputError("so many of its tensors have the same shape that their roles cannot be worked out")
    return sorted(found, key=lambda layout: not layout.usual)


def require_finite(weights: Weights) -> None:
    for name, tensor in weights.items():
        if not (tensor.is_floating_point() and tensor.numel() and tensor.isfinite().all()):
            raise InputError(f"{name!r} must be a tensor of finite floating-point numbers")


def without_prefix(weights: Weights) -> Weights:
    """Drop what all the names begin with, such as `module.`, which says nothing about any one tensor."""
    paths = [name.split(".")[:-1] for name in weights]
    shared = len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))
    return {name.split(".", shared)[-1]: x for name, x in weights.items()}


def without_instance_axis(weights: Weights) -> Weights:
    """Code that trains several seeds at once gives every tensor a leading axis, which here must have size 1."""
    sizes = {len(x) if x.ndim >= 2 else 0 for x in weights.values()}
    if len(sizes) > 1 or 0 in sizes or min(x.ndim for x in weights.values()) > 3:
        return weights
    if sum(x.ndim >= 3 for x in weights.values()) < 2:
        return weights
    if sizes != {1}:
        raise InputError(f"every tensor has a leading axis of {sizes.pop()}, as for so many networks: save just one")
    return {name: x[0] for name, x in weights.items()}


def is_unlearnt(name: str, weights: Weights) -> bool:
    """Is this plainly no trained weight of its own: a list of indices, a fixed basis or a second name?"""
    tensor = weights[name]
    if not tensor.is_floating_point() and tensor.dtype != torch.bool:
        return True
    if any(other != name and x.shape == tensor.shape and torch.equal(x, tensor) for other, x in weights.items()):
        return tensor.ndim >= 2
    return _is_basis(tensor)


def _is_basis(tensor: Tensor) -> bool:
    if tensor.ndim != 2 or not 1 < tensor.shape[0] == tensor.shape[1] <= MAX_TOKENS:
        return False
    return torch.allclose(tensor @ tensor.T, torch.eye(len(tensor)), atol=1e-4)


_PARTS = {
    r"(?<![a-z])rms": "RMSNorm",
    r"running_(mean|var)|(^|[._])bn|batch_?norm": "BatchNorm",
    r"(^|[._])ln|norm": "a LayerNorm of a kind, or in a place, that its names do not tell",
    r"(?<![a-z])gate": "a gated MLP",
    r"rotary|(?<![a-z])rope|inv_freq": "rotary positions",
    r"weight_(ih|hh)": "a recurrent layer",
    r"attn|attention|in_proj": "attention of an unknown kind",
}


def unsupported(name: str) -> InputError:
    """The refusal of a tensor that has no role."""
    part = next((part for pattern, part in _PARTS.items() if re.search(pattern, name, re.I)), "an unknown part")
    return InputError(f"the model has {part} ({name[:80]!r}), which is not supported")


def names_a_part(name: str) -> bool:
    return any(re.search(pattern, name, re.I) for pattern in _PARTS)
