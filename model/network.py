"""The two architectures, each as named weights and a fold of those weights into tables.

Weights may carry leading batch axes (one per seed), and so may an `embedding` that stands in for the
network's own (one per intervention).
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from model.tables import Activation, Activations, Tables, pair_stage

W_E, W_POS, W_U, B_U = "embed.W_E", "pos_embed.W_pos", "unembed.W_U", "unembed.b_U"
W_Q, W_K, W_V, W_O = (f"blocks.0.attn.W_{part}" for part in "QKVO")
B_Q, B_K, B_V, B_O = (f"blocks.0.attn.b_{part}" for part in "QKVO")
W_IN, W_OUT, B_IN, B_OUT = (f"blocks.0.mlp.{part}" for part in ("W_in", "W_out", "b_in", "b_out"))


@dataclass(frozen=True, eq=False)
class Network(ABC):
    """A network that maps a pair of group elements to one logit per element."""

    weights: Mapping[str, Tensor]
    activation: Activation = "relu"

    @property
    @abstractmethod
    def embedding(self) -> Tensor:
        """[element, feature]: all that the network knows of an element. Interventions edit this."""

    @abstractmethod
    def fold(self, embedding: Tensor | None = None) -> Tables:
        """Do once all the work that depends on one operand or on none."""

    def run(self, pairs: Tensor | None = None, embedding: Tensor | None = None) -> Activations:
        """The activations on the pairs at the given positions, or on all pairs."""
        return pair_stage(self.fold(embedding), self.activation, pairs)


class Transformer(Network):
    """One layer over the tokens (a, b, =), read at "=", under TransformerLens's classic names.

    Biases are optional. The key bias moves all scores of a head alike, so it is never read.
    """

    @property
    def embedding(self) -> Tensor:
        return self.weights[W_E][..., :-1, :]

    def fold(self, embedding: Tensor | None = None) -> Tables:
        w = self.weights
        heads, _, head_size = w[W_Q].shape[-3:]
        order = w[W_U].shape[-1]
        own, equals = w[W_E].split([order, 1], dim=-2)
        places, last_place = w[W_POS].split([2, 1], dim=-2)
        equals = equals + last_place  # [1, width]
        embedding = own if embedding is None else embedding
        # Relative to "=", operand g on side s is embedding[g] + offsets[s], and all below is linear in it.
        offsets = (places - equals).expand(*embedding.shape[:-2], -1, -1)
        rows = torch.cat([embedding, offsets], dim=-2).unsqueeze(-3)  # [1, order + 2, width]

        query = self._plus(B_Q, equals.unsqueeze(-3) @ w[W_Q]) * head_size**-0.5  # [head, 1, head_size]
        scores = rows @ (w[W_K] @ query.mT)  # [head, order + 2, 1]
        values = rows @ w[W_V]  # [head, order + 2, head_size]

        # The residual stream if every head attended to "=" alone.
        rest = self._plus(B_V, equals.unsqueeze(-3) @ w[W_V]).flatten(-3).unsqueeze(-2)
        rest = self._plus(B_O, equals + rest @ w[W_O].flatten(-3, -2))

        # (values W_O) W or values (W_O W): the same table, by the route with less arithmetic.
        if (heads - 1) * (order + 2) < heads * head_size:
            values = self._channels((values @ w[W_O]).flatten(-3, -2)).unflatten(-2, (heads, -1))
        else:
            values = values @ self._channels(w[W_O].flatten(-3, -2)).unflatten(-2, (heads, -1))

        hidden = self._plus(B_IN, rest @ w[W_IN])
        direct = self._plus(B_U, self._plus(B_OUT, rest) @ w[W_U])
        constant = torch.cat([hidden, direct], dim=-1).squeeze(-2)
        return Tables(_by_side(values), constant, w[W_OUT] @ w[W_U], _by_side(scores).squeeze(-1))

    def _channels(self, residual: Tensor) -> Tensor:
        return torch.cat([residual @ self.weights[W_IN], residual @ self.weights[W_U]], dim=-1)

    def _plus(self, bias: str, rows: Tensor) -> Tensor:
        return rows + self.weights[bias].unsqueeze(-2) if bias in self.weights else rows


def _by_side(rows: Tensor) -> Tensor:
    """[order + 2, k], the elements and then the two offsets, to [side, element, k]."""
    elements, offsets = rows.split([rows.shape[-2] - 2, 2], dim=-2)
    return elements.unsqueeze(-3) + offsets.unsqueeze(-2)


class MLP(Network):
    """logits = activation([W_x[a] | W_y[b]] W + b) W_U + b_U, as Chughtai et al. (2023) name it.

    A shared embedding is `W_E`, in place of `W_x` and `W_y`. The biases are optional.
    """

    @property
    def embedding(self) -> Tensor:
        """What an element adds to each neuron as the left operand, and then as the right.

        The raw tables would not do: they can hold anything in the directions that W ignores.
        """
        w = self.weights
        left, right = (w["W_E"], w["W_E"]) if "W_E" in w else (w["W_x"], w["W_y"])
        top, bottom = w["W"].split([left.shape[-1], right.shape[-1]], dim=-2)
        return torch.cat([left @ top, right @ bottom], dim=-1)

    def fold(self, embedding: Tensor | None = None) -> Tables:
        w = self.weights
        embedding = self.embedding if embedding is None else embedding
        values = embedding.unflatten(-1, (2, -1)).transpose(-3, -2).unsqueeze(-4)
        constant = w["b"] if "b" in w else values.new_zeros(w["W_U"].shape[:-1])
        if "b_U" in w:
            values, constant = pad(values, (0, w["b_U"].shape[-1])), torch.cat([constant, w["b_U"]], dim=-1)
        return Tables(values, constant, w["W_U"], None)
