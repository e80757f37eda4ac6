"""What a setting is. Architectures declare their own with this, and `model.settings` declares the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from algebra.verified import InputError

Value = int | float | str


@dataclass(frozen=True)
class Setting:
    """One setting's name, default, meaning and allowed values. Its `kind` is the type of its default.

    A word must be one of `choices`, or else pass `parse`, which gives its one spelling. A number lies from
    `least` to `most`, or strictly between `above` and `below`. A stored record that lacks the setting was
    written before it existed, and takes the value `before`, which therefore never changes.

    >>> Setting("depth", 2, "Hidden layers", least=1, most=8).checked(3)
    3
    """

    name: str
    default: Value
    meaning: str
    choices: tuple[str, ...] = ()
    least: float | None = None
    most: float | None = None
    above: float = -math.inf
    below: float = math.inf
    parse: Callable[[Any], str] | None = None
    before: Value | None = None  # None stands for the default

    @property
    def kind(self) -> type:
        return type(self.default)

    def checked(self, value: Any) -> Value:
        """The value as a plain int, float or str. An InputError says what is allowed instead."""
        if self.parse:
            return self.parse(value)
        if self.kind is str:
            spelling = value.strip().lower() if isinstance(value, str) else None
            if spelling and (spelling in self.choices or not self.choices):
                return spelling
        elif self._allows_number(value):
            return self.kind(value)
        raise InputError(f"{self.name} must be {self.allowed}, not {value!r}")

    def _allows_number(self, value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, Integral if self.kind is int else Real):
            return False
        number: Any = value
        too_low = self.least is not None and number < self.least
        too_high = self.most is not None and number > self.most
        return self.above < number < self.below and not too_low and not too_high

    @property
    def allowed(self) -> str:
        """The allowed values in words, such as "a whole number from 1 to 32"."""
        if self.kind is str:
            return " or ".join(map(repr, self.choices)) or "a word"
        noun = "a whole number" if self.kind is int else "a number"
        if self.least is not None and self.most is not None:
            return f"{noun} from {self.least:,} to {self.most:,}"
        bounds = {"at least": self.least, "above": self.above, "at most": self.most, "below": self.below}
        limits = [f"{words} {bound:,}" for words, bound in bounds.items() if bound is not None and math.isfinite(bound)]
        return f"{noun} that is {' and '.join(limits)}" if limits else noun
