"""The arrays that vectors are loaded from."""

import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.uint32]  # unsigned, or numba would test each one for counting from the end


def aligned_zeros(*shape: int) -> Floats:
    """A flat array that starts on a cache line of 64 bytes."""
    size = math.prod(shape)
    spare = np.zeros(size + 15, dtype=np.float32)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size]
