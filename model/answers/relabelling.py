"""A model seen in a group's own numbering, where the answer to (a, b) is ab."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from model.answers.isotopy import Integers
from model.architectures import MLP, Activations, Transformer
from model.architectures.transformer import B_U, W_E, W_U
from model.protocol import Model, neuron_patcher


def relabelled(model: Model, left: Integers, right: Integers, answers: Integers) -> Model:
    """The model whose element g is the token left[g] or right[g] as an operand, and answers[g] as an output.

    Tokens that are not listed are left out. If nothing changes, the model itself comes back.
    """
    everything = np.arange(len(model.embedding))
    outputs = model.run(torch.arange(1)).logits.shape[-1]
    if outputs == len(everything) and all(np.array_equal(tokens, everything) for tokens in (left, right, answers)):
        return model
    if isinstance(model, MLP):
        return _relabelled_mlp(model, *map(torch.tensor, (left, right, answers)))
    if isinstance(model, Transformer) and np.array_equal(left, right):
        return _relabelled_transformer(model, torch.tensor(left), torch.tensor(answers))
    return RelabelledModel(model, *map(torch.tensor, (left, right, answers)))


def _relabelled_mlp(network: MLP, left: Tensor, right: Tensor, answers: Tensor) -> MLP:
    """An MLP takes each operand by a route of its own, so each route is renumbered separately."""
    weights = dict(network.weights)
    shared = weights.pop("W_E", None)
    if shared is not None:
        weights |= {"W_x": shared, "W_y": shared}
    weights |= {"W_x": weights["W_x"][left], "W_y": weights["W_y"][right]}
    weights |= {name: weights[name][..., answers] for name in ("W_U", "b_U") if name in weights}
    return replace(network, weights=weights)


def _relabelled_transformer(network: Transformer, operands: Tensor, answers: Tensor) -> Transformer:
    weights = dict(network.weights)
    fixed_tokens = weights[W_E][network.order :]
    weights[W_E] = torch.cat([weights[W_E][operands], fixed_tokens])
    weights |= {name: weights[name][..., answers] for name in (W_U, B_U) if name in weights}
    return replace(network, weights=weights)


class RelabelledModel:
    """Another model, with its tokens renumbered. An element's embedding is that of its token as the left operand."""

    def __init__(self, inner: Model, left: Tensor, right: Tensor, answers: Tensor) -> None:
        self.inner = inner
        self._left, self._right, self._answers = left, right, answers
        self._table = inner.embedding
        self._patch = neuron_patcher(inner)
        if self._patch is not None:
            self.logits_given = self._logits_given

    def __repr__(self) -> str:
        return f"<{len(self._left)} relabelled tokens of {self.inner!r}>"

    @property
    def embedding(self) -> Tensor:
        return self._table[self._left]

    def run(self, pairs: Tensor | None = None, embedding: Tensor | None = None) -> Activations:
        table = None if embedding is None else self._table.index_copy(0, self._left, embedding)
        found = self.inner.run(self._in_tokens(pairs), table)
        mlp_logits = found.mlp_logits[:, self._answers] if found.mlp_logits.shape[-1] else found.mlp_logits
        return Activations(found.pre, found.post, mlp_logits, found.logits[:, self._answers])

    def _logits_given(self, post: Tensor, pairs: Tensor) -> Tensor:
        assert self._patch is not None
        return self._patch(post, self._in_tokens(pairs))[:, self._answers]

    def _in_tokens(self, pairs: Tensor | None) -> Tensor:
        n = len(self._left)
        pairs = torch.arange(n * n) if pairs is None else pairs
        return self._left[pairs // n] * len(self._table) + self._right[pairs % n]
