"""Shortcuts for a transformer, all of whose neurons and logits are read from one narrow residual stream."""

import torch
from torch import Tensor

from instruments.core.size import worth_compacting
from instruments.core.subject import Site
from model.architectures import Activations, Transformer
from model.architectures.transformer import B_IN, B_OUT, B_U, W_IN, W_U
from model.protocol import Model


def channel_bases(network: Model) -> dict[Site, Tensor]:
    """For each site whose activations span fewer directions than it has channels: a basis [channel, direction].

    The bases are orthonormal, so sums of squares are the same in them. Those of logits span the centred logits.
    """
    if not isinstance(network, Transformer):
        return {}

    def directions(matrix: str, bias: str) -> Tensor:
        """[row, channel]: every activation that the matrix and its bias give is a combination of these."""
        return torch.vstack([network.weights[name] for name in (matrix, bias) if name in network.weights]).double()

    unembedding = directions(W_U, B_U)
    spans: dict[Site, Tensor] = {"logits": unembedding - unembedding.mean(1, keepdim=True)}
    if network.has_fold:
        spans |= {"mlp_logits": spans["logits"], "pre": directions(W_IN, B_IN)}
    narrow = {site: rows for site, rows in spans.items() if worth_compacting(len(rows), rows.shape[1], network.order)}
    return {site: torch.linalg.qr(rows.T).Q.float() for site, rows in narrow.items()}


def plain_activations(network: Transformer, pairs: Tensor) -> Activations:
    """What `network.run(pairs)` gives for one plain layer, by way of the residual stream and with no fold."""
    seen: dict[str, Tensor] = {}

    def keep(name: str, value: Tensor) -> Tensor:
        seen[name] = value
        return value

    logits = network.forward(network.embedding, pairs // network.order, pairs % network.order, keep)
    pre, post, written = (seen[f"blocks.0.mlp.{name}"][:, -1] for name in ("pre", "post", "out"))
    if B_OUT in network.weights:
        written = written - network.weights[B_OUT]
    return Activations(pre, post, written @ network.weights[W_U], logits)
