"""Weights and optimiser state as the bytes of safetensors files. Nothing here needs torch."""

import hashlib
import json
from dataclasses import asdict

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from model.settings import Settings
from model.training.run import Progress, Run
from model.weights import Flat, named, weight_shapes

_STATE = ("weights", "first_moment", "second_moment", "analysed")


class DamagedCheckpoint(Exception):
    """The bytes are not those that were written."""


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def encode_weights(settings: Settings, order: int, flat: Flat) -> bytes:
    # safetensors orders its metadata at random: with one entry, equal weights give equal files.
    tensors = named(flat, weight_shapes(settings, order))
    return safetensors.numpy.save(tensors, metadata={"activation": settings.activation})


def decode_weights(settings: Settings, order: int, data: bytes) -> Flat:
    tensors = safetensors.numpy.load(data)
    return np.concatenate([tensors[name].ravel() for name in weight_shapes(settings, order)])


def encode_run(run: Run) -> bytes:
    """The state to continue from. It carries its own hash, so that one rename replaces both."""
    tensors = {name: getattr(run, name) for name in _STATE if getattr(run, name) is not None}
    tensors["progress"] = np.frombuffer(json.dumps(asdict(run.progress)).encode(), dtype=np.uint8)
    return safetensors.numpy.save(tensors | {"sha256": _digest(tensors)})


def decode_run(settings: Settings, seed: int, data: bytes) -> Run:
    try:
        tensors = safetensors.numpy.load(data)
    except (SafetensorError, KeyError) as error:  # KeyError: a type of number that NumPy lacks
        raise DamagedCheckpoint from error
    recorded = tensors.pop("sha256", np.empty(0))
    if not np.array_equal(recorded, _digest(tensors)):
        raise DamagedCheckpoint
    progress = Progress(**json.loads(tensors.pop("progress").tobytes()))
    weights, first, second = (tensors[name] for name in _STATE[:3])
    return Run(settings, seed, weights, first, second, progress, tensors.get("analysed"))


def _digest(tensors: dict[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(f"{name} {tensors[name].dtype} {tensors[name].shape}".encode() + tensors[name].tobytes())
    return np.frombuffer(digest.digest(), dtype=np.uint8)
