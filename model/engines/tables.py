"""A network folded into per-element tables, and the pair stage that reads them.

Axis names: `head`; `side` (0 for the left operand a, 1 for the right operand b); `element`; `neuron`;
`output`. A pair (a, b) has the position a * n + b. Every tensor may have leading batch axes.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from model.architectures.network import Activations
from model.architectures.nonlinearities import nonlinearity


class Tables(NamedTuple):
    """All that the pair stage needs. A `channel` is a neuron or, after the neurons, a direct logit."""

    values: Tensor  # [head, side, element, channel]
    constant: Tensor  # [channel]
    readout: Tensor  # [neuron, output]
    scores: Tensor | None  # [head, side, element], relative to "="; None where nothing attends


def pair_stage(tables: Tables, activation: str, pairs: Tensor | None = None) -> Activations:
    """Run the pairs at the given positions, or the whole table in order."""
    mixed = _mix_all(tables) if pairs is None else _mix_listed(tables, pairs)
    mixed = mixed + tables.constant.unsqueeze(-2)
    neurons = tables.readout.shape[-2]
    pre, direct = mixed.split([neurons, mixed.shape[-1] - neurons], dim=-1)
    post = nonlinearity(activation)(pre)
    mlp_logits = post @ tables.readout
    return Activations(pre, post, mlp_logits, mlp_logits + direct if direct.numel() else mlp_logits)


def attention(tables: Tables, a: Tensor, b: Tensor) -> Tensor:
    """The weight that each head gives each operand: [head, side, pair]."""
    if tables.scores is None:
        return tables.values.new_ones(*tables.values.shape[:-2], len(a))
    left, right = tables.scores.unbind(-2)
    return _shares(left.index_select(-1, a), right.index_select(-1, b))


def attention_on_all_pairs(tables: Tables) -> Tensor:
    """The same on the whole table. Its gradient is a plain sum, which on a GPU has one order as a look-up's has not."""
    order = tables.values.shape[-2]
    if tables.scores is None:
        return tables.values.new_ones(*tables.values.shape[:-2], order * order)
    left, right = tables.scores.unbind(-2)
    left, right = torch.broadcast_tensors(left.unsqueeze(-1), right.unsqueeze(-2))
    return _shares(left.flatten(-2), right.flatten(-2))


def _shares(left: Tensor, right: Tensor) -> Tensor:
    return torch.stack([left, right, torch.zeros_like(left)], dim=-2).softmax(-2)[..., :2, :]


def _mix_all(tables: Tables) -> Tensor:
    """On the whole table the weighted sum is a matrix product per row and per column."""
    order = tables.values.shape[-2]
    on_a, on_b = attention_on_all_pairs(tables).unflatten(-1, (order, order)).unbind(-3)
    left, right = tables.values.unbind(-3)
    mixed = torch.einsum("...hab,...hak->...abk", on_a, left)
    return (mixed + torch.einsum("...hab,...hbk->...abk", on_b, right)).flatten(-3, -2)


def _mix_listed(tables: Tables, pairs: Tensor) -> Tensor:
    """On a list of pairs it is a weighted look-up, which never copies out the rows that it sums."""
    *batch, heads, _, order, channels = tables.values.shape
    a, b = pairs // order, pairs % order
    weights = attention(tables, a, b).reshape(-1, heads, 2, len(pairs))
    first_rows = order * torch.arange(weights.shape[:-1].numel(), device=pairs.device)
    rows = first_rows.view(-1, heads, 2, 1) + torch.stack([a, b])
    rows, weights = (x.permute(0, 3, 1, 2).reshape(-1, 2 * heads) for x in (rows, weights))
    mixed = embedding_bag(rows, tables.values.reshape(-1, channels), per_sample_weights=weights, mode="sum")
    return mixed.view(*batch, len(pairs), channels)
