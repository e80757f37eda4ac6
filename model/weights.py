"""A network's weights as one flat vector, which is how training keeps them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model.architectures.network import Shapes
from model.settings import Settings

Flat = NDArray[np.float32]


def weight_shapes(settings: Settings, order: int) -> Shapes:
    return settings.network_class.shapes(settings, order)


def has_fold(settings: Settings, order: int) -> bool:
    """Will the network of these settings have a fold? This needs no torch."""
    return settings.network_class.folds(weight_shapes(settings, order).keys())


def parameter_count(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes.values()))


def initial_weights(settings: Settings, order: int, seed: int) -> Flat:
    random = np.random.default_rng([seed, 1])  # a stream apart from the one that draws the split
    parts = [
        settings.network_class.initial(name, shape, settings, random).ravel()
        for name, shape in weight_shapes(settings, order).items()
    ]
    return np.concatenate(parts, dtype=np.float32)


def named(flat: Any, shapes: Shapes) -> dict[str, Any]:
    """Views of an array or tensor [..., parameter], by name."""
    views, start = {}, 0
    for name, shape in shapes.items():
        stop = start + math.prod(shape)
        views[name] = flat[..., start:stop].reshape(*flat.shape[:-1], *shape)
        start = stop
    return views
