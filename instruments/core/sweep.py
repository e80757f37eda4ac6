"""The answers of a folded network along a line of embeddings, base + λ · component, for many λ at once.

A fold is affine in the embedding, so the folds at λ = 0 and λ = 1 give all the others. Each pair looks up its rows
of those two folds once. What is left for each λ is a short weighted sum, and the readout.
"""

import numpy as np
import torch
from torch import Tensor

from instruments.core.spectra import Integers
from model.architectures import Network
from model.engines.tables import Tables, attention

SWEEP_NUMBERS = 100_000  # looked up or computed in one step, which keeps them in the processor's second cache


class Sweep:
    """Lines that all start from one fold."""

    def __init__(self, network: Network, start: Tables) -> None:
        self._network, self._start = network, start
        heads, _, self._order, channels = start.values.shape
        self._terms = 2 * heads  # one for each head and side
        # [end of the line, row, channel]: each term's values for all elements in turn, and last the constant.
        self._rows = torch.empty(2, self._terms * self._order + 1, channels)
        self._place(0, start)

    def _place(self, end: int, tables: Tables) -> None:
        self._rows[end, :-1] = tables.values.flatten(0, 2)
        self._rows[end, -1] = tables.constant

    def _row_numbers(self, a: Tensor, b: Tensor) -> Tensor:
        """[pair, row]: the rows that each pair sums, in both folds."""
        operands = torch.stack([a, b], dim=1).repeat(1, self._terms // 2)
        numbers = self._order * torch.arange(self._terms + 1) + torch.cat([operands, torch.zeros_like(a)[:, None]], 1)
        return torch.cat([numbers, numbers + self._rows.shape[1]], dim=1)

    def _row_weights(self, end: Tables, scales: Tensor, a: Tensor, b: Tensor) -> Tensor:
        """[pair, scale, row]: the attention that each term gets, shared out between the two folds."""
        moved = self._start._replace(values=end.values.expand(len(scales), -1, -1, -1, -1))
        if moved.scores is not None and end.scores is not None:
            moved = moved._replace(scores=moved.scores + scales.view(-1, 1, 1, 1) * (end.scores - moved.scores))
        weights = attention(moved, a, b).flatten(1, 2)
        weights = torch.cat([weights, torch.ones_like(weights[:, :1])], dim=1)
        shares = scales.view(-1, 1, 1)
        return torch.cat([(1 - shares) * weights, shares * weights], dim=1).permute(2, 0, 1).contiguous()

    def predict(self, end: Tables, scales: Tensor, pairs: Tensor) -> Integers:
        """[scale, pair]: the top-scoring element, on the line whose fold at λ = 1 is `end`."""
        self._place(1, end)
        a, b = pairs // self._order, pairs % self._order
        numbers, weights = self._row_numbers(a, b), self._row_weights(end, scales, a, b)
        rows, readout = self._rows.flatten(0, 1), end.readout
        neurons, channels = len(readout), rows.shape[1]
        step = max(1, SWEEP_NUMBERS // (max(len(scales), numbers.shape[1]) * channels))
        predictions = []
        for some_numbers, some_weights in zip(numbers.split(step), weights.split(step), strict=True):
            looked_up = rows.index_select(0, some_numbers.flatten()).view(len(some_numbers), -1, channels)
            mixed = torch.bmm(some_weights, looked_up).flatten(0, 1)  # [pair and scale, channel]
            logits = self._network.activate(mixed[:, :neurons]) @ readout
            if channels > neurons:
                logits += mixed[:, neurons:]
            predictions.append(logits.numpy().argmax(-1))
        return np.concatenate(predictions).reshape(len(pairs), len(scales)).T
