"""The folds: each does once, for every element, the part of a plain forward pass that needs only one operand.

Weights may carry leading batch axes (one per seed), and so may an `embedding` that stands in for the
network's own (one per intervention).
"""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import pad

from model.architectures.transformer import (
    B_IN,
    B_O,
    B_OUT,
    B_Q,
    B_U,
    B_V,
    W_E,
    W_IN,
    W_K,
    W_O,
    W_OUT,
    W_POS,
    W_Q,
    W_U,
    W_V,
)
from model.engines.tables import Tables

Weights = Mapping[str, Tensor]


def fold_transformer(w: Weights, embedding: Tensor | None = None) -> Tables:
    """One layer without LayerNorm. The key bias moves all scores of a head alike, so it is never read."""
    heads, _, head_size = w[W_Q].shape[-3:]
    order = w[W_U].shape[-1]
    own, equals = w[W_E].split([order, 1], dim=-2)
    places, last_place = w[W_POS].split([2, 1], dim=-2)
    equals = equals + last_place  # [1, width]
    embedding = own if embedding is None else embedding
    # Relative to "=", operand g on side s is embedding[g] + offset s, and all below is linear in it.
    # "=" itself rides along as a last row, so that each large weight enters a single product.
    rows = _stack_rows(embedding, torch.cat([places - equals, equals], dim=-2))
    rows = _per_head(rows, heads)

    query = _plus(w, B_Q, _per_head(equals, heads) @ w[W_Q]) * head_size**-0.5  # [head, 1, head_size]
    scores, _ = _by_side(rows @ (w[W_K] @ query.mT))
    values = rows @ w[W_V]  # [head, order + 3, head_size]

    residual = _plus(w, B_O, equals)
    if B_V in w:
        residual = residual + w[B_V].flatten(-2).unsqueeze(-2) @ w[W_O].flatten(-3, -2)
    # (values W_O) W or values (W_O W): the same table, by the route with less arithmetic.
    if (heads - 1) * (order + 3) < heads * head_size:
        values, constant = _channels(w, values @ w[W_O], residual)
    else:
        outputs, constant = _channels(w, w[W_O], residual)
        values = values @ outputs
    values, at_equals = _by_side(values)
    return Tables(values, constant + at_equals.sum((-3, -2)), w[W_OUT] @ w[W_U], scores.squeeze(-1))


def _channels(w: Weights, written: Tensor, residual: Tensor) -> tuple[Tensor, Tensor]:
    """What the neurons and logits read from [head, row, width], and (with biases) from one more row."""
    rows = _stack_rows(written.flatten(-3, -2), residual)
    read = torch.cat([rows @ w[W_IN], rows @ w[W_U]], dim=-1)
    read, constant = read.split([read.shape[-2] - 1, 1], dim=-2)
    if w.keys() & {B_IN, B_OUT, B_U}:
        hidden, direct = constant.split([w[W_IN].shape[-1], w[W_U].shape[-1]], dim=-1)
        direct = direct + _plus(w, B_OUT, torch.zeros_like(residual)) @ w[W_U]
        constant = torch.cat([_plus(w, B_IN, hidden), _plus(w, B_U, direct)], dim=-1)
    return read.unflatten(-2, written.shape[-3:-1]), constant.squeeze(-2)


def _plus(w: Weights, bias: str, rows: Tensor) -> Tensor:
    return rows + w[bias].unsqueeze(-2) if bias in w else rows


def _stack_rows(top: Tensor, bottom: Tensor) -> Tensor:
    return torch.cat([top, bottom.expand(*top.shape[:-2], -1, -1)], dim=-2)


def _per_head(rows: Tensor, heads: int) -> Tensor:
    """Left to broadcast, torch would transpose each head's weights, and then their gradients back."""
    return rows.unsqueeze(-3).expand(*rows.shape[:-2], heads, -1, -1)


def _by_side(rows: Tensor) -> tuple[Tensor, Tensor]:
    """From the rows of the elements, the two offsets and "=": [side, element, k], and the row of "="."""
    elements, offsets, equals = rows.split([rows.shape[-2] - 3, 2, 1], dim=-2)
    return elements.unsqueeze(-3) + offsets.unsqueeze(-2), equals


def fold_mlp(w: Weights, embedding: Tensor) -> Tables:
    """An MLP's `embedding` is already what each operand adds to each neuron."""
    values = embedding.unflatten(-1, (2, -1)).transpose(-3, -2).unsqueeze(-4)
    constant = w["b"] if "b" in w else values.new_zeros(w["W_U"].shape[:-1])
    if "b_U" in w:
        values, constant = pad(values, (0, w["b_U"].shape[-1])), torch.cat([constant, w["b_U"]], dim=-1)
    return Tables(values, constant, w["W_U"], None)
