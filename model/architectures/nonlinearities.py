"""The one table of activation functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from algebra.verified import InputError

if TYPE_CHECKING:
    from torch import Tensor


def _functional() -> Any:
    from torch.nn import functional

    return functional


NONLINEARITIES: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": lambda x: x.relu(),
    "quadratic": lambda x: x.square(),
    "gelu": lambda x: _functional().gelu(x),
    "gelu_tanh": lambda x: _functional().gelu(x, approximate="tanh"),  # GPT-2's, also known as gelu_new
    "silu": lambda x: _functional().silu(x),
}


def nonlinearity(activation: str) -> Callable[[Tensor], Tensor]:
    """The activation function of this name. An unknown name is an InputError, and never a default."""
    if activation not in NONLINEARITIES:
        raise InputError(f"the activation must be one of {', '.join(NONLINEARITIES)}, not {activation!r}")
    return NONLINEARITIES[activation]
