"""Everything that decides how a seed trains, apart from its group."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any, Literal

from algebra.verified import InputError

ADAM_EPSILON = 1e-8

_CHOICES = {
    "architecture": ("transformer", "mlp"),
    "activation": ("relu", "quadratic"),
    "embedding": ("shared", "separate"),
    "protocol": ("default", "published"),
}
_WHOLE_NUMBERS = {
    "width": (1, 2048),
    "heads": (1, 32),
    "neurons": (0, 8192),
    "epochs": (1, 10_000_000),
    "settle": (0, 10_000_000),
}
_OPEN_INTERVALS = {"learning_rate": (0, math.inf), "train_fraction": (0, 1)}
_HALF_OPEN_INTERVALS = {"weight_decay": (0, math.inf), "beta1": (0, 1), "beta2": (0, 1)}


@dataclass(frozen=True)
class Settings:
    """The defaults are the network and optimiser of Stefanou (2026), under our default protocol."""

    architecture: Literal["transformer", "mlp"] = "transformer"
    width: int = 128  # of the residual stream, or of an MLP's embedding
    heads: int = 4
    neurons: int = 0  # 0 stands for twice the width
    activation: Literal["relu", "quadratic"] = "relu"
    embedding: Literal["shared", "separate"] = "shared"  # between the two operands of an MLP
    protocol: Literal["default", "published"] = "default"
    epochs: int = 60_000  # the ceiling
    settle: int = 5_000  # epochs from grokking to the stop; the published protocol never stops early
    train_fraction: float = 0.8
    learning_rate: float = 1e-3
    weight_decay: float = 1.0
    beta1: float = 0.9
    beta2: float = 0.98

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            self._require(name, getattr(self, name) in choices, " or ".join(map(repr, choices)))
        for name, (low, high) in _WHOLE_NUMBERS.items():
            require_whole_number(name, getattr(self, name), low, high)
        for name, (above, below) in (_OPEN_INTERVALS | _HALF_OPEN_INTERVALS).items():
            value, closed = getattr(self, name), name in _HALF_OPEN_INTERVALS
            inside = type(value) in (int, float) and (above < value < below or (closed and value == above))
            self._require(name, inside, f"a number in {'[' if closed else '('}{above}, {below})")
            object.__setattr__(self, name, float(value))
        if self.architecture == "transformer":
            self._require("width", self.width % self.heads == 0, f"a multiple of the {self.heads} heads")
            self._require("embedding", self.embedding == "shared", "'shared' in a transformer")
        if self.neurons == 2 * self.width:  # one spelling, so that equal settings compare equal
            object.__setattr__(self, "neurons", 0)

    def _require(self, name: str, holds: bool, requirement: str) -> None:
        if not holds:
            raise InputError(f"{name} must be {requirement}, not {getattr(self, name)!r}")

    @property
    def neuron_count(self) -> int:
        return self.neurons or 2 * self.width

    @property
    def evaluation_interval(self) -> int:
        return 1 if self.protocol == "published" else 20

    def split_seed(self, seed: int) -> int:
        return 0 if self.protocol == "published" else seed


SETTING_NAMES = tuple(field.name for field in fields(Settings))


def require_whole_number(name: str, value: Any, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return value


def require_known_keys(given: Mapping[str, Any], known: Iterable[str], place: str) -> None:
    known = sorted(known)
    for key in sorted(given.keys() - set(known)):
        close = get_close_matches(key.lower(), known, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known)}"
        raise InputError(f"{place}: unknown key {key!r}; {hint}")
