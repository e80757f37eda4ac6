"""Find out what algorithm a small network learns when it multiplies in a finite group.

>>> import irrepscope as ir
>>> study = ir.Study("runs/first")
>>> study.run("64,74", seeds=3)
>>> seed = study.seeds[0]
>>> print(ir.explain(seed.network, seed.group))

Each name is imported on first use, so that a program pays only for what it needs.
"""

from importlib import import_module
from typing import Any

from irrepscope.shadowing import require_our_packages

require_our_packages()

# Each public name, and the module that defines it.
_HOMES = {
    "InputError": "algebra.errors",
    "load_group": "algebra.notation",
    "group_from_table": "algebra.verified",
    "Settings": "model.settings",
    "train": "model.training.loop",
    "explain": "instruments.explain",
    "Explanation": "instruments.explain",
    "Study": "study.api",
    "Seed": "study.seed",
    "measure": "study.own_measures",
}

__all__ = [*_HOMES, "figures"]


def __getattr__(name: str) -> Any:
    if name == "figures":
        return import_module("irrepscope.figures")
    if name not in _HOMES:
        raise AttributeError(f"module 'irrepscope' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
