"""A model of which only the logits are known, which any framework can save."""

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from algebra.verified import InputError
from model.architectures import Activations


def logit_cube(logits: Any) -> NDArray[np.float32]:
    """Logits [a, b, c] or [pair, c], from NumPy, torch, JAX or lists, as a checked array [a, b, c].

    One operand may have one token fewer than the other, as a divisor does, and there may be spare outputs.
    """
    if isinstance(logits, Tensor):
        logits = logits.detach().to("cpu", torch.float32)
    try:
        array = np.asarray(logits)
    except ValueError as error:
        raise InputError("the logits must be one array, with rows of equal length") from error
    if not array.ndim:
        raise InputError(f"this is neither a model nor an array of logits, but of type {type(logits).__name__}")
    given = list(array.shape)
    if array.ndim == 2 and (n := math.isqrt(len(array))) ** 2 == len(array):
        array = array.reshape(n, n, given[1])
    if array.ndim != 3 or abs(array.shape[0] - array.shape[1]) > 1 or not 0 < min(array.shape[:2]) <= array.shape[2]:
        raise InputError(
            f"the logits have shape {given}, but must be [a, b, c], or [pair, c] with the pair (a, b) in row "
            "a * n + b: all pairs, at the last position, with an output for every element"
        )
    if not np.can_cast(array.dtype, np.float32, "same_kind"):
        raise InputError(f"the logits must be real numbers, not {array.dtype}")
    with np.errstate(over="ignore"):
        cube = array.astype(np.float32, copy=False)
    for a, plane in enumerate(cube):
        if not np.isfinite(plane).all():
            b, c = np.argwhere(~np.isfinite(plane))[0]
            raise InputError(f"the logits must be finite, but that of {c} for the pair ({a}, {b}) is {plane[b, c]}")
    return cube


class LogitsModel:
    """A model of which only the logits are known, from an array [a, b, c] or [pair, c].

    It has no embedding and no neurons, so the instruments that need those decline.

    >>> LogitsModel(np.zeros((25, 5)))
    <LogitsModel: 5 x 5 pairs, 5 outputs>
    """

    def __init__(self, logits: Any) -> None:
        self.logits = logit_cube(logits)  # [a, b, c]
        if self.logits.shape[0] != self.logits.shape[1]:
            raise InputError(f"the logits have shape {list(self.logits.shape)}: a and b must have the same tokens")

    def __repr__(self) -> str:
        return "<LogitsModel: {} x {} pairs, {} outputs>".format(*self.logits.shape)

    @property
    def embedding(self) -> Tensor:
        return torch.empty(len(self.logits), 0)

    def run(self, pairs: Tensor | None = None, embedding: Tensor | None = None) -> Activations:
        n = len(self.logits)
        a, b = np.divmod(np.arange(n * n) if pairs is None else pairs.numpy(), n)
        nothing = torch.empty(len(a), 0)
        return Activations(nothing, nothing, nothing, torch.from_numpy(self.logits[a, b]))
