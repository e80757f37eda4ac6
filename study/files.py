"""Writing a file so that a crash leaves the old one or the new one, never a part."""

import gzip
import json
import os
import zlib
from pathlib import Path
from typing import Any


def write_atomically(path: Path, data: bytes) -> None:
    """The folder's lock admits one writer, so one temporary name is enough, and a stale one gets reused."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, json.dumps(value, allow_nan=False).encode() + b"\n")


def write_packed(path: Path, value: Any) -> None:
    """Gzipped JSON, with floats cut to the six figures that float32 networks can support."""
    rounded = json.loads(json.dumps(value), parse_float=lambda text: float(f"{float(text):.6g}"))
    text = json.dumps(rounded, allow_nan=False, separators=(",", ":"))
    write_atomically(path, gzip.compress(text.encode(), mtime=0))


def read_packed(path: Path) -> Any:
    """None if the file is missing or fails its checksum."""
    try:
        return json.loads(gzip.decompress(path.read_bytes()))
    except (FileNotFoundError, gzip.BadGzipFile, EOFError, zlib.error, ValueError):
        return None
