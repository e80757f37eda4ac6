"""The names, shapes and initial values of a network's weights, which training keeps in one flat vector."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model.settings import Settings

W_E, W_POS, W_U, B_U = "embed.W_E", "pos_embed.W_pos", "unembed.W_U", "unembed.b_U"
W_Q, W_K, W_V, W_O = (f"blocks.0.attn.W_{part}" for part in "QKVO")
B_Q, B_K, B_V, B_O = (f"blocks.0.attn.b_{part}" for part in "QKVO")
W_IN, W_OUT, B_IN, B_OUT = (f"blocks.0.mlp.{part}" for part in ("W_in", "W_out", "b_in", "b_out"))

Flat = NDArray[np.float32]
Shapes = dict[str, tuple[int, ...]]


def weight_shapes(settings: Settings, order: int) -> Shapes:
    width, neurons, heads = settings.width, settings.neuron_count, settings.heads
    if settings.architecture == "mlp":
        embeddings = ["W_E"] if settings.embedding == "shared" else ["W_x", "W_y"]
        return dict.fromkeys(embeddings, (order, width)) | {
            "W": (2 * width, neurons),
            "W_U": (neurons, order),
        }
    return {
        W_E: (order + 1, width),
        W_POS: (3, width),
        **dict.fromkeys([W_Q, W_K, W_V], (heads, width, width // heads)),
        W_O: (heads, width // heads, width),
        W_IN: (width, neurons),
        W_OUT: (neurons, width),
        W_U: (width, order),
    }


def parameter_count(shapes: Shapes) -> int:
    return sum(map(math.prod, shapes.values()))


def initial_weights(settings: Settings, order: int, seed: int) -> Flat:
    """Gaussians of variance 1/order in the unembedding, and 1/width elsewhere."""
    random = np.random.default_rng([seed, 1])  # a stream apart from the one that draws the split
    parts = [
        random.standard_normal(math.prod(shape)) / math.sqrt(order if "W_U" in name else settings.width)
        for name, shape in weight_shapes(settings, order).items()
    ]
    return np.concatenate(parts, dtype=np.float32)


def named(flat: Any, shapes: Shapes) -> dict[str, Any]:
    """Views of an array or tensor [..., parameter], by name."""
    views, start = {}, 0
    for name, shape in shapes.items():
        stop = start + math.prod(shape)
        views[name], start = flat[..., start:stop].reshape(*flat.shape[:-1], *shape), stop
    return views
