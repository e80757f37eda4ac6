"""The two compact kinds of file in a study: gzipped JSON, and NumPy archives."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from cli_shared.files import write_atomically


def write_packed(path: Path, value: Any) -> None:
    """Gzipped JSON, with floats cut to the six figures that float32 networks can support."""
    rounded = json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.6g}"))
    text = json.dumps(rounded, allow_nan=False, separators=(",", ":"))
    write_atomically(path, gzip.compress(text.encode(), compresslevel=6, mtime=0))


def read_packed(path: Path) -> Any:
    """None if the file is missing or fails its checksum."""
    try:
        return json.loads(gzip.decompress(path.read_bytes()))
    except FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, ValueError:
        return None


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Empty if the file is missing or fails its checksum."""
    try:
        with np.load(path) as stored:
            return dict(stored)
    except FileNotFoundError, BadZipFile, zlib.error, EOFError, ValueError:
        return {}
