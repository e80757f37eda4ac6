"""A seed's record of its training pairs. NumPy does not promise that a seed will always give the same draw."""

import hashlib
import io
import math
from pathlib import Path

import numpy as np

from algebra.verified import VerifiedGroup
from cli_shared.files import write_atomically
from model.training.split import Split, draw_split, split_from_training_pairs
from study.store.files import read_arrays
from study.store.manifests import DamagedSeed, Manifest

SPLIT = "split.npz"
# Format 1 recorded only the share of leaked pairs. Its NumPy began to shuffle 1,000 numbers, from seed 0, like this.
_FORMAT_1_SHUFFLE = [459, 206, 222, 162, 711, 814]


def _mask(split: Split, order: int) -> np.ndarray:
    trained = np.zeros((order, order), dtype=bool)
    trained.flat[split.train] = True
    return trained


def _digest(trained: np.ndarray) -> str:
    return hashlib.sha256(np.packbits(trained).tobytes()).hexdigest()


def record_split(folder: Path, manifest: Manifest, split: Split, order: int) -> None:
    """Write the file, and note it in the manifest, which the caller then writes."""
    trained, data = _mask(split, order), io.BytesIO()
    np.savez_compressed(data, trained=trained)
    write_atomically(folder / SPLIT, data.getvalue())
    manifest.split_sha256, manifest.leak_fraction = _digest(trained), split.leak_fraction


def read_split(folder: Path, manifest: Manifest, group: VerifiedGroup) -> Split:
    """The recorded split. Without its file it is drawn again, and held to what the manifest says of it."""
    trained = read_arrays(folder / SPLIT).get("trained")
    if trained is not None and trained.dtype == bool and _digest(trained) == manifest.split_sha256:
        return split_from_training_pairs(group, np.flatnonzero(trained))

    split = draw_split(group, manifest.split_seed, manifest.settings.train_fraction)
    if manifest.split_sha256:
        same = _digest(_mask(split, group.order)) == manifest.split_sha256
    else:
        shuffles_alike = np.random.default_rng(0).permutation(1000)[:6].tolist() == _FORMAT_1_SHUFFLE
        leaks_alike = manifest.leak_fraction is None or math.isclose(split.leak_fraction, manifest.leak_fraction)
        same = shuffles_alike and leaks_alike
    if not same:
        raise DamagedSeed(
            f"{folder} has no usable {SPLIT}, and NumPy {np.__version__} draws another split than the one that it was "
            "trained on: restore the file, or use the NumPy that trained it"
        )
    return split
