"""Names for kinds of array, and rows as sortable keys."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Complexes = NDArray[np.complex128]


def row_keys(rows: NDArray[Any]) -> NDArray[np.bytes_]:
    """One string per row of masks or 16-bit integers. They sort as the rows do, largest row first."""
    data = ~np.packbits(rows, axis=1) if rows.dtype == bool else (32767 - rows.astype(np.int32)).astype(">u2")
    return np.ascontiguousarray(data).view(f"S{data.shape[1] * data.itemsize}").ravel()


def positions(keys: NDArray[Any], wanted: NDArray[Any]) -> Integers:
    """Where each wanted key stands among the keys, or -1."""
    order = np.argsort(keys)
    found = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[found] == wanted, found, -1)


def bit_sets(masks: Mask) -> list[int]:
    """Each row as an integer, with bit j for column j."""
    return [int.from_bytes(row, "little") for row in np.packbits(masks, axis=1, bitorder="little")]


def masks_of(sets: list[int], width: int) -> Mask:
    size = -(-width // 8)
    data = np.frombuffer(b"".join(bits.to_bytes(size, "little") for bits in sets), dtype=np.uint8)
    return np.unpackbits(data.reshape(-1, size), axis=1, count=width, bitorder="little").view(bool)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array
