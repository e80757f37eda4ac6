"""Weights and optimiser state as the bytes of safetensors files. Nothing here needs torch."""

import hashlib
import json
from dataclasses import asdict

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from model.architectures.stored import network_metadata
from model.settings import Settings
from model.training.progress import Progress
from model.training.run import Run
from model.weights import Flat, named, weight_shapes

_LENGTH_BYTES = 8  # a safetensors file opens with the length of its JSON header


class DamagedCheckpoint(Exception):
    """The bytes are not those that were written."""


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def encode_weights(settings: Settings, order: int, flat: Flat) -> bytes:
    """A file that can be read alone: its metadata holds the network's settings. Equal networks give equal files."""
    tensors = named(flat, weight_shapes(settings, order))
    return _with_sorted_header(safetensors.numpy.save(tensors, network_metadata(settings, order)))


def _with_sorted_header(data: bytes) -> bytes:
    """safetensors writes its metadata in a random order."""
    length = int.from_bytes(data[:_LENGTH_BYTES], "little")
    end = _LENGTH_BYTES + length
    header = json.dumps(json.loads(data[_LENGTH_BYTES:end]), sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return data[:_LENGTH_BYTES] + header.encode().ljust(length) + data[end:]


def decode_weights(settings: Settings, order: int, data: bytes) -> Flat:
    tensors = safetensors.numpy.load(data)
    return np.concatenate([tensors[name].ravel() for name in weight_shapes(settings, order)])


def encode_run(run: Run) -> bytes:
    """The state to continue from. It carries its own hash, so that one rename replaces both."""
    tensors = {"weights": run.weights, "first_moment": run.first_moment, "second_moment": run.second_moment}
    tensors |= _progress_tensors("", run.progress, run.analysed)
    if run.uncapped:
        tensors |= _progress_tensors("uncapped_", *run.uncapped)
    return safetensors.numpy.save(tensors | {"sha256": _digest(tensors)})


def decode_run(settings: Settings, seed: int, data: bytes, train_pairs: NDArray[np.int64]) -> Run:
    """The run that `encode_run` wrote, in this release or an earlier one. The caller keeps its training pairs."""
    try:
        tensors = safetensors.numpy.load(data)
    except (SafetensorError, KeyError) as error:  # KeyError: a type of number that NumPy lacks
        raise DamagedCheckpoint from error
    recorded = tensors.pop("sha256", np.empty(0))
    if not np.array_equal(recorded, _digest(tensors)):
        raise DamagedCheckpoint
    state = tensors["weights"], tensors["first_moment"], tensors["second_moment"]
    uncapped = _read_progress("uncapped_", tensors) if "uncapped_progress" in tensors else None
    return Run(settings, seed, train_pairs, *state, *_read_progress("", tensors), uncapped=uncapped)


def _progress_tensors(prefix: str, progress: Progress, analysed: Flat | None) -> dict[str, np.ndarray]:
    tensors = {f"{prefix}progress": np.frombuffer(json.dumps(asdict(progress)).encode(), dtype=np.uint8)}
    return tensors if analysed is None else {**tensors, f"{prefix}analysed": analysed}


def _read_progress(prefix: str, tensors: dict[str, np.ndarray]) -> tuple[Progress, Flat | None]:
    return Progress(**json.loads(tensors[f"{prefix}progress"].tobytes())), tensors.get(f"{prefix}analysed")


def _digest(tensors: dict[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(f"{name} {tensors[name].dtype} {tensors[name].shape}".encode() + tensors[name].tobytes())
    return np.frombuffer(digest.digest(), dtype=np.uint8)
