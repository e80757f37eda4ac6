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

# By topic: each public name, and the module that defines it. docs/reference.md is written from this.
TOPICS = {
    "Studies": {"Study": "study.api", "Seed": "study.seed", "measure": "study.own_measures"},
    "Explaining a network": {
        "explain": "study.inspection.explaining",
        "Explanation": "instruments.explain",
        "inspect": "study.inspection.results",
        "Inspection": "study.inspection.results",
        "Readings": "instruments.core.readings",
    },
    "Groups": {
        "load_group": "algebra.notation",
        "group_from_table": "algebra.verified",
        "VerifiedGroup": "algebra.verified",
    },
    "Networks": {
        "Settings": "model.settings",
        "train": "model.training.loop",
        "Split": "model.training.split",
        "Network": "model.architectures",
        "Trace": "model.probing.trace",
        "register": "model.architectures",
        "to_transformer_lens": "model.export",
    },
    "Your own models": {
        "read_network": "model.importing",
        "ModuleModel": "model.protocol",
        "LogitsModel": "model.protocol",
        "read_task": "instruments.diagnosis",
    },
    "Sequences": {
        "draw_words": "model.sequences",
        "running_products": "model.sequences",
        "write_words": "study.sequences.output",
        "track": "instruments.tracking",
    },
    "Errors": {"InputError": "algebra.errors"},
}
_HOMES = {name: home for names in TOPICS.values() for name, home in names.items()}

__all__ = [*_HOMES, "figures"]


def __getattr__(name: str) -> Any:
    if name == "figures":
        return import_module("irrepscope.figures")
    if name not in _HOMES:
        raise AttributeError(f"module 'irrepscope' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
