"""The networks as one would write them in plain PyTorch: the yardstick for speed and for correctness."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import embedding

from model.architectures.transformer import W_E, W_IN, W_K, W_O, W_OUT, W_POS, W_Q, W_U, W_V


def transformer_logits(w: Mapping[str, Tensor], a: Tensor, b: Tensor) -> Tensor:
    """All three positions go through the layer, on plain matrix products; only the last is unembedded."""
    heads, width, head_size = w[W_Q].shape
    tokens = torch.stack([a, b, torch.full_like(a, len(w[W_E]) - 1)], dim=1)
    x = embedding(tokens, w[W_E]) + w[W_POS]
    q, k, v = (
        (x @ w[name].transpose(0, 1).reshape(width, -1)).view(-1, 3, heads, head_size).transpose(1, 2)
        for name in (W_Q, W_K, W_V)
    )
    future = torch.ones(3, 3, dtype=torch.bool, device=a.device).triu(1)
    pattern = (q @ k.mT * head_size**-0.5).masked_fill(future, -torch.inf).softmax(-1)
    x = x + (pattern @ v).transpose(1, 2).flatten(2) @ w[W_O].flatten(0, 1)
    x = x + (x @ w[W_IN]).relu() @ w[W_OUT]
    return x[:, -1] @ w[W_U]


def mlp_logits(w: Mapping[str, Tensor], a: Tensor, b: Tensor, activation: str = "relu") -> Tensor:
    left, right = (w["W_E"], w["W_E"]) if "W_E" in w else (w["W_x"], w["W_y"])
    pre = torch.cat([embedding(a, left), embedding(b, right)], dim=1) @ w["W"]
    return (pre.relu() if activation == "relu" else pre.square()) @ w["W_U"]
