"""What a device can do for a batch."""

import torch

from algebra.verified import InputError
from model.engines.cost import batched_bytes
from model.settings import Settings
from model.weights import has_fold

_CPU_BATCH_BYTES = 2**30


def batch_capacity(settings: Settings, order: int, device: torch.device) -> int:
    """How many seeds fit in half of the device's free memory."""
    if not has_fold(settings, order):
        return 1  # the general engine trains it, a seed at a time
    needed = batched_bytes(settings, order)
    if device.type != "cuda":
        return max(1, _CPU_BATCH_BYTES // needed)
    torch.cuda.empty_cache()
    free, _ = torch.cuda.mem_get_info(device)
    if needed > free:
        raise InputError(f"one seed needs about {needed / 1e9:.1f} GB, and the GPU has {free / 1e9:.1f} GB free")
    return max(1, free // 2 // needed)
