"""Finite groups, from what a person types to proved representation theory.

The names below are imported on first use, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from algebra.errors import InputError

if TYPE_CHECKING:
    from algebra.notation import load_group
    from algebra.verified import VerifiedGroup, group_from_table

__all__ = ["InputError", "VerifiedGroup", "group_from_table", "load_group"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'algebra' has no attribute {name!r}")
    return getattr(import_module("algebra.notation" if name == "load_group" else "algebra.verified"), name)
