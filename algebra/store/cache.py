"""Immutable HDF5 files that are either whole or ignored.

A file starts with an HDF5 user block that holds one line: `irrepscope FORMAT SHA256`. The hash covers the
format number and all bytes after the block, and is checked before HDF5 parses any of them. Files are parsed
from memory, so HDF5 takes no locks.
"""

import hashlib
import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from algebra.errors import InputError

FORMAT = 1
_BLOCK = 512

Arrays = dict[str, NDArray[Any]]


def cache_folder() -> Path:
    if chosen := os.environ.get("IRREPSCOPE_CACHE"):
        return Path(chosen).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("irrepscope")


def entry_path(kind: str, name: str) -> Path:
    return cache_folder() / kind / f"{name}.h5"


def _header(version: int, body: bytes | memoryview) -> bytes:
    digest = hashlib.sha256(b"%d " % version)
    digest.update(body)
    return (b"irrepscope %d %s\n" % (version, digest.hexdigest().encode())).ljust(_BLOCK, b"\0")


def read_entry(path: Path) -> Arrays | None:
    """The stored arrays, or None if the file is missing, unreadable or damaged."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    version = re.match(rb"irrepscope (\d{1,9}) ", data)
    if not version or data[:_BLOCK] != _header(int(version[1]), memoryview(data)[_BLOCK:]):
        return None
    if int(version[1]) > FORMAT:
        raise InputError(
            f"{path} has cache format {int(version[1])}, and this irrepscope reads up to {FORMAT}: "
            "upgrade irrepscope, or point IRREPSCOPE_CACHE at another folder"
        )
    import h5py

    with h5py.File(io.BytesIO(data), "r") as file:
        return {name: dataset[()] for name, dataset in file.items()}


def write_entry(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Write under a temporary name, read it back, and rename. Raises OSError, and then leaves nothing."""
    import h5py

    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=_BLOCK) as file:
        for name, array in arrays.items():
            file[name] = array
    body = memoryview(buffer.getvalue())[_BLOCK:]
    data = _header(FORMAT, body) + body
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.stem}.{os.urandom(6).hex()}.partial")
    try:
        partial.write_bytes(data)
        if partial.read_bytes() != data:
            raise OSError(f"{partial} does not hold what was written to it")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
