"""Stopping rules, by the name that the `protocol` setting gives them. Each has a file of its own."""

from model.training.stopping.published import Published
from model.training.stopping.rule import StoppingRule
from model.training.stopping.settling import Settling

__all__ = ["RULES", "StoppingRule"]

RULES: dict[str, StoppingRule] = {
    "default": Settling(),
    "published": Published(),
}
