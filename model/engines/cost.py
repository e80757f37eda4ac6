"""How much arithmetic a training step needs, and how fast this machine can do arithmetic."""

import timeit

import numpy as np
from threadpoolctl import threadpool_limits

from model.settings import Settings
from model.weights import has_fold, parameter_count, weight_shapes


def step_flops(settings: Settings, order: int) -> float:
    """The operations in the step's products. Each is done once forwards and twice backwards."""
    width, neurons, heads = settings.width, settings.neuron_count, settings.heads
    if not has_fold(settings, order) or settings.architecture not in ("mlp", "transformer"):
        # Roughly: in a plain pass, each weight multiplies at two of a pair's three positions.
        fold, per_pair = 0, 2 * parameter_count(weight_shapes(settings, order))
    elif settings.architecture == "mlp":
        fold, per_pair = 2 * order * width * neurons, neurons * order + neurons
    else:
        rows, channels = order + 3, neurons + order
        by_element = rows * width**2 + heads * rows * width * channels
        by_head = (width + rows) * width * channels
        fold = rows * width**2 + min(by_element, by_head) + neurons * width * order
        per_pair = neurons * order + 2 * heads * channels
    return 6 * (fold + settings.train_fraction * order**2 * per_pair)


def peak_flops(repeats: int = 10) -> float:
    """The best float32 matrix-product rate of one core, per second."""
    size = 960
    left, right, out = np.ones((3, size, size), dtype=np.float32)
    with threadpool_limits(1):
        return 2 * size**3 / min(timeit.repeat(lambda: np.matmul(left, right, out=out), number=1, repeat=repeats))
