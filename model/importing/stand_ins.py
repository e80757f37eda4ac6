"""Loading a PyTorch file under `weights_only`, with something inert in place of each foreign class or function.

People save config objects and NumPy scalars beside their weights. A stand-in keeps the name and the data of such a
thing, and nothing that the file names is ever imported or called.
"""

import pickle
import re
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

_NAME, _ARGUMENTS = "_stands_in_for", "_made_from"


class _Inert:
    """Takes any arguments and any state. Items cannot be set on it, since torch allows that only on real dicts."""

    def __new__(cls, *arguments: Any) -> Any:
        made = object.__new__(cls)
        vars(made).update({_NAME: cls.__name__, _ARGUMENTS: arguments})
        return made

    def __setstate__(self, state: Any) -> None:
        for part in state if isinstance(state, tuple) else (state,):
            if isinstance(part, dict):
                vars(self).update(part)


class _InertMapping:
    """Makes a real dict, which takes items and attributes, but no other kind of state."""

    def __new__(cls, *arguments: Any) -> Any:
        made: OrderedDict[Any, Any] = OrderedDict()
        vars(made).update({_NAME: cls.__name__, _ARGUMENTS: arguments})
        return made


def load_inertly(path: Path) -> Any:
    """What `torch.save` wrote. A damaged or foreign file may raise anything."""
    # The format from before PyTorch 1.6 is no zip file, and its classes cannot be listed.
    foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
    try:
        return _load(path, dict.fromkeys(foreign, _Inert))
    except pickle.UnpicklingError:
        # A file does not say which of its classes are kinds of dict, as Lightning's hyperparameters are.
        return _load(path, {name: _Inert if name.startswith("numpy") else _InertMapping for name in foreign})


def _load(path: Path, kinds: Mapping[str, type]) -> Any:
    stand_ins: list[Any] = [(type(name, (kind,), {}), name) for name, kind in kinds.items()]
    with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings(action="ignore"):
        return torch.load(path, map_location="cpu", weights_only=True)


def foreign_name(value: Any) -> str | None:
    """The dotted name of the class or function that this stands in for, or of the class that it is an object of."""
    if isinstance(value, type):
        return value.__name__ if issubclass(value, _Inert | _InertMapping) else None
    return getattr(value, _NAME, None)


def fields_of(value: Any) -> dict[Any, Any] | None:
    """The items of a mapping and the attributes of a stand-in, or None for anything else."""
    is_stand_in = foreign_name(value) is not None and not isinstance(value, type)
    if not (is_stand_in or isinstance(value, Mapping)):
        return None
    attributes = {key: x for key, x in vars(value).items() if key not in (_NAME, _ARGUMENTS)} if is_stand_in else {}
    return attributes | (dict(value) if isinstance(value, Mapping) else {})


def plain_value(value: Any) -> Any:
    """The Python value of a NumPy scalar, a tensor of one number or a member of an Enum. Anything else is unchanged."""
    if isinstance(value, torch.Tensor) and value.numel() == 1 and value.layout == torch.strided and not value.is_meta:
        return value.item()
    match getattr(value, _ARGUMENTS, None):
        case (dtype, bytes(data)) if str(foreign_name(value)).endswith("multiarray.scalar"):
            code = str(next(iter(getattr(dtype, _ARGUMENTS, ())), ""))
            if re.fullmatch(r"b1|[iu][1248]|f[248]|U[1-9]\d?", code) and np.dtype(code).itemsize == len(data):
                return np.frombuffer(data, code).item()
        case (str() | int() | float() as only,):
            return only
    return value
