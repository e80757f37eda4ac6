"""One layer of ReLU neurons, given as functions on the group, and the weights that realise it."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from model.architectures import MLP, Transformer
from model.architectures.transformer import W_E, W_IN, W_K, W_O, W_OUT, W_POS, W_Q, W_U, W_V

Floats = NDArray[np.float64]

FOCUS = 40.0  # a head's score for its operand; the other tokens get e⁻⁴⁰ of its attention


@dataclass(frozen=True, eq=False)
class Circuit:
    """logits(a, b) = relu(left[a] + right[b]) @ votes.

    Up to constants, `left` and `right` lie in the span of the embedding's columns.
    """

    embedding: Floats  # [element, feature], with mean zero
    left: Floats  # [element, neuron]
    right: Floats  # [element, neuron]
    votes: Floats  # [neuron, output]

    def logits(self, a: int) -> Floats:
        """[b, output]"""
        return np.maximum(self.left[a] + self.right, 0) @ self.votes

    def input_weights(self) -> tuple[Floats, Floats, Floats]:
        """What each neuron reads from the left operand's features and from the right's, and its bias."""
        inverse = np.linalg.pinv(self.embedding, rcond=1e-9)
        return inverse @ self.left, inverse @ self.right, self.left.mean(0) + self.right.mean(0)


def _tensors(weights: dict[str, Floats]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array, dtype=torch.float32).contiguous() for name, array in weights.items()}


def to_mlp(circuit: Circuit) -> MLP:
    left, right, bias = circuit.input_weights()
    return MLP(_tensors({"W_E": circuit.embedding, "W": np.vstack([left, right]), "b": bias, "W_U": circuit.votes}))


def to_transformer(circuit: Circuit) -> Transformer:
    """The study's transformer: four heads, one layer and no biases.

    The residual stream has four slots. The first holds the token, and at "=" the answer. Heads 0 and 1
    attend to a and to b and copy them into the next two. The last holds the position, whose flag at "="
    serves as the neurons' bias. Heads 2 and 3 are idle.
    """
    order, features = circuit.embedding.shape
    _, strengths, directions = np.linalg.svd(circuit.votes, full_matrices=False)
    directions = directions[strengths > 1e-9 * strengths[0]]
    size, neurons = max(features, len(directions), 3), len(circuit.votes)
    width, flags = 4 * size, 3 * size
    shapes = {W_E: (order + 1, width), W_POS: (3, width), W_IN: (width, neurons), W_OUT: (neurons, width)}
    shapes |= {W_U: (width, order)}
    w: dict[str, Floats] = {name: np.zeros(shape) for name, shape in shapes.items()}
    w |= {name: np.zeros((4, width, size)) for name in (W_Q, W_K, W_V)} | {W_O: np.zeros((4, size, width))}

    w[W_E][:order, :features] = circuit.embedding
    w[W_POS][:, flags : flags + 3] = np.eye(3)
    *reads, w[W_IN][flags + 2] = circuit.input_weights()
    for head, read in enumerate(reads):
        slot = (head + 1) * size
        w[W_Q][head, flags + 2, 0] = FOCUS * size**0.5
        w[W_K][head, flags + head, 0] = 1
        w[W_V][head, :size] = w[W_O][head, :, slot : slot + size] = np.eye(size)
        w[W_IN][slot : slot + features] = read
    w[W_OUT][:, : len(directions)] = circuit.votes @ directions.T
    w[W_U][: len(directions)] = directions
    return Transformer(_tensors(w))
