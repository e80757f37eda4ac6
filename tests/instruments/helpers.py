import numpy as np
import torch

from instruments import battery, explain
from instruments.core.subject import Subject
from model.architectures import Activations

# The program's instruments search, and have tests of their own. These others follow fixed formulas.
FIXED = [name for name, tool in battery.INSTRUMENTS.items() if tool not in explain.INSTRUMENTS]


def measure_fixed(network, group, split=None, seed=0):
    return battery.read_alone(Subject(network, group, split, seed), FIXED)


class TableModel:
    """A model with no embedding, given by its logits [a, b, c] and perhaps its neurons [a, b, neuron]."""

    def __init__(self, logits, neurons=None):
        n = len(logits)
        neurons = np.empty((n, n, 0)) if neurons is None else neurons
        self._logits, self._neurons = (torch.tensor(x, dtype=torch.float32).flatten(0, 1) for x in (logits, neurons))
        self.embedding = torch.empty(n, 0)

    def run(self, pairs, embedding=None):
        return Activations(self._neurons[pairs], self._neurons[pairs], self._logits[pairs, :0], self._logits[pairs])
