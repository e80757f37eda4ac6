"""One layer of ReLU neurons, given as functions on the group, and the weights that realise it."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from model.architectures import MLP, Transformer
from model.architectures.transformer import W_E, W_IN, W_K, W_O, W_OUT, W_POS, W_Q, W_U, W_V

Floats = NDArray[np.float64]

FOCUS = 40.0  # a head's score for its operand; the other tokens get e⁻⁴⁰ of its attention
ROUNDING = 1e-9  # a singular value or an energy below this share of the largest is zero but for rounding


@dataclass(frozen=True, eq=False, repr=False)
class Circuit:
    """logits(a, b) = relu(left[a] + right[b]) @ votes.

    Up to constants, `left` and `right` lie in the span of the embedding's columns.
    """

    embedding: Floats  # [element, feature], with mean zero
    left: Floats  # [element, neuron]
    right: Floats  # [element, neuron]
    votes: Floats  # [neuron, output]

    def __repr__(self) -> str:
        order, features = self.embedding.shape
        return f"<Circuit for order {order}: {features} features, {len(self.votes):,} neurons>"

    def logits(self, a: int) -> Floats:
        """[b, output]"""
        return np.maximum(self.left[a] + self.right, 0) @ self.votes

    def input_weights(self) -> tuple[Floats, Floats, Floats]:
        """What each neuron reads from the left operand's features and from the right's, and its bias."""
        inverse = np.linalg.pinv(self.embedding, rcond=ROUNDING)
        return inverse @ self.left, inverse @ self.right, self.left.mean(0) + self.right.mean(0)


def _tensors(weights: dict[str, Floats]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array, dtype=torch.float32).contiguous() for name, array in weights.items()}


def to_mlp(circuit: Circuit) -> MLP:
    """An MLP with the circuit's embedding, neurons and logits.

    >>> from model.planted import fourier_circuit
    >>> to_mlp(fourier_circuit(load_group("C7"), [1])).activations(3, 5).answers
    tensor([1])
    """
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
    directions = directions[strengths > ROUNDING * strengths[0]]
    neurons = len(circuit.votes)
    size = max(features, len(directions), 3)  # of a slot, which must hold a token, an answer or the three flags
    width = 4 * size
    flags = 3 * size  # where the last slot begins
    equals_flag = flags + 2
    shapes = {W_E: (order + 1, width), W_POS: (3, width), W_IN: (width, neurons), W_OUT: (neurons, width)}
    shapes |= {W_U: (width, order)}
    w: dict[str, Floats] = {name: np.zeros(shape) for name, shape in shapes.items()}
    w |= {name: np.zeros((4, width, size)) for name in (W_Q, W_K, W_V)} | {W_O: np.zeros((4, size, width))}

    w[W_E][:order, :features] = circuit.embedding
    w[W_POS][:, flags : flags + 3] = np.eye(3)
    from_left, from_right, bias = circuit.input_weights()
    w[W_IN][equals_flag] = bias
    for head, read in enumerate([from_left, from_right]):
        slot = (head + 1) * size
        w[W_Q][head, equals_flag, 0] = FOCUS * size**0.5
        w[W_K][head, flags + head, 0] = 1
        w[W_V][head, :size] = w[W_O][head, :, slot : slot + size] = np.eye(size)
        w[W_IN][slot : slot + features] = read
    w[W_OUT][:, : len(directions)] = circuit.votes @ directions.T
    w[W_U][: len(directions)] = directions
    return Transformer(_tensors(w))
