"""Opening a checkpoint, and finding in it the weights and whatever was recorded about them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from algebra.verified import InputError
from model.importing.stand_ins import fields_of, foreign_name, load_inertly, plain_value

MAX_FILE_BYTES = 2**30
_MAX_NUMBERS = MAX_FILE_BYTES // 2  # a tensor that repeats one stored number can be far larger than its file
_MAX_TENSORS = 1000
_MAX_DEPTH = 6  # of dicts within dicts

Weights = dict[str, Tensor]
Place = tuple[str, ...]  # the keys that lead to something in a file

_USUAL_KEYS = ("", "model", "state_dict", "model_state_dict", "net", "weights")  # where final weights go, in this order
_TRAINING_STATE = re.compile(r"optim|^opt_?state|schedul|scaler|callbacks|^loops$|rng", re.I)
_CONFIG = re.compile(r"config|cfg|conf$|h(yper)?_?param|args$|settings|^opt(s|ions)?$|^params$", re.I)
_CODE = "A pickled model is code, and is never loaded: save model.state_dict() instead"


class Field(NamedTuple):
    """A value that was saved beside the weights."""

    name: str
    value: Any
    in_config: bool  # under a key such as "config", and not loose among losses and epochs


@dataclass(frozen=True)
class Saved:
    """The contents of a checkpoint. `metadata` is a safetensors file's."""

    tensors: Weights
    fields: list[Field]
    metadata: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def open_checkpoint(path: Path) -> Saved:
    """Read a safetensors file or a PyTorch one. Nothing in it is run."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError("the file is over 1 GB, which is the limit for a checkpoint")
    with path.open("rb") as file:
        start = file.read(64)
    if start.startswith(b"version https://git-lfs"):
        raise InputError("this is a Git LFS pointer, and not the weights: fetch them with git lfs pull")
    return _open_safetensors(path) if start[8:9] == b"{" else _open_pytorch(path)


def _open_safetensors(path: Path) -> Saved:
    try:
        with safe_open(path, "pt") as stored:
            metadata, names = stored.metadata() or {}, stored.keys()
            tensors = {name: stored.get_tensor(name) for name in names}
    except SafetensorError as error:
        raise InputError(f"the safetensors file is damaged: {error}") from error
    recorded: dict[str, Any] = dict(metadata)
    for name, text in metadata.items():  # metadata is all text, so people put numbers and configs in it as JSON
        with suppress(ValueError, RecursionError):
            recorded[name] = json.loads(text)
    return Saved(_checked(tensors), _recorded_fields({"config": recorded}), metadata)


def _open_pytorch(path: Path) -> Saved:
    try:
        saved = load_inertly(path)
    except Exception as error:  # a foreign file can fail anywhere in the unpickler
        raise InputError(f"this is neither safetensors nor a PyTorch file of plain data. {_CODE}") from error
    found = {place: tensors for place, fields in _mappings(saved) if (tensors := _state_dict(place, fields))}
    if not found:
        raise InputError(f"it holds no state dict. {_CODE}")
    place, notes = _final_weights(list(found))
    return Saved(_checked(found[place]), _recorded_fields(saved), notes=notes)


def _mappings(root: Any) -> Iterator[tuple[Place, dict[Any, Any]]]:
    """Every dict or object in a file, outermost first. Of a list of them, such as snapshots, only the last counts."""
    waiting: list[tuple[Place, Any]] = [((), root)]
    seen = set()
    for place, value in waiting:
        if id(value) in seen or len(place) > _MAX_DEPTH:
            continue
        seen.add(id(value))
        if (fields := fields_of(value)) is not None:
            if "_modules" in fields:  # a whole pickled module
                continue
            yield place, fields
            if fields and all(isinstance(key, int) for key in fields):  # snapshots, by epoch
                waiting.append(((*place, "last"), fields[max(fields)]))
            else:
                waiting += [
                    ((*place, str(key)), x) for key, x in fields.items() if not _TRAINING_STATE.search(str(key))
                ]
        elif isinstance(value, list) and value:
            waiting.append(((*place, "last"), value[-1]))
        elif isinstance(value, tuple):
            waiting += [((*place, str(number)), x) for number, x in enumerate(value)]


def _state_dict(place: Place, fields: dict[Any, Any]) -> Weights:
    """The tensors of a mapping, if at least two are matrices, as in any network that multiplies."""
    tensors = {name: x for name, x in fields.items() if isinstance(name, str) and isinstance(x, Tensor)}
    matrices = sum(x.ndim >= 2 and x.is_floating_point() for x in tensors.values())
    # Logits or losses may lie loose beside a state dict, and are not one.
    holds_another = not place and any(fields_of(fields.get(key)) for key in _USUAL_KEYS)
    return tensors if matrices >= 2 and not holds_another else {}


def _final_weights(places: list[Place]) -> tuple[Place, list[str]]:
    names = {place: "/".join(place) for place in places}
    usual = [place for key in _USUAL_KEYS for place in places if names[place].lower() == key]
    if not usual and len(places) > 1:
        listed = ", ".join(map(repr, list(names.values())[:4]))
        raise InputError(f"it holds several sets of weights ({listed}): save the one that you want on its own")
    place = (usual or places)[0]
    if "last" in place:
        return place, ["The file holds a series of snapshots, and the last one is read."]
    return place, [f"The file holds several sets of weights, and {names[place]!r} is read."] if len(places) > 1 else []


def _recorded_fields(saved: Any) -> list[Field]:
    recorded = []
    for place, fields in _mappings(saved):
        in_config = any(_CONFIG.search(key) for key in place)
        for name, value in fields.items():
            value = value if isinstance(value, Tensor) and not in_config else plain_value(value)
            is_container = fields_of(value) is not None and not str(foreign_name(value)).startswith("torch.nn")
            if isinstance(name, str) and not isinstance(value, Tensor) and not is_container:
                recorded.append(Field(name, value, in_config))
    return recorded


def _checked(tensors: Weights) -> Weights:
    if sum(tensor.numel() for tensor in tensors.values()) > _MAX_NUMBERS:
        raise InputError("its tensors hold over 1 GB, which is the limit for a checkpoint")
    if not 0 < len(tensors) <= _MAX_TENSORS:
        raise InputError(f"it holds {len(tensors):,} tensors, and a network that we read has 2 to {_MAX_TENSORS:,}")
    for name, tensor in tensors.items():
        if tensor.layout != torch.strided or tensor.is_meta or tensor.is_quantized or tensor.is_complex():
            raise InputError(f"{name!r} must be a dense tensor of real numbers")
    return {name: x.detach().float() if x.is_floating_point() else x for name, x in tensors.items()}
