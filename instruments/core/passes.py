"""Forward passes for the instruments, in pieces that fit the memory. Arrays go in and come out."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from algebra.verified import InputError, VerifiedGroup
from instruments.core.spectra import Integers
from instruments.core.subject import SITES, Singles, Site
from model.architectures import MLP
from model.protocol import Model, neuron_patcher

STORED_NUMBERS = 140_000_000  # activations kept at once; the rest are computed again when needed
CHUNK_NUMBERS = 1_000_000  # activations in one chunk of a table
PASS_PAIRS = 2048  # pairs in one forward pass
BATCH_PAIRS = 768  # small passes are batched up to this, which stays in the processor's cache


class Passes:
    """Runs one model."""

    def __init__(self, network: Model, group: VerifiedGroup) -> None:
        self.network, self.order = network, group.order
        self.embedding = network.embedding.detach().double().numpy()
        if len(self.embedding) != self.order:
            raise InputError(f"the network embeds {len(self.embedding)} elements, but {group.label} has {self.order}")
        probe = network.run(torch.arange(1))
        self.widths: dict[Site, int] = {site: getattr(probe, site).shape[-1] for site in SITES}
        if self.widths["logits"] != self.order:
            raise InputError(f"the network gives {self.widths['logits']} logits for {self.order} elements")
        # An MLP's embedding is two tables side by side, one for each operand.
        self.embedding_sides = 2 if isinstance(network, MLP) else 1
        self._stored: dict[tuple[Site, int], Singles] = {}

    @property
    def can_patch(self) -> bool:
        return self.widths["post"] == self.widths["pre"] > 0 and neuron_patcher(self.network) is not None

    @torch.inference_mode()
    def patcher(self, pairs: Integers) -> Callable[[Integers], Singles]:
        """The map from some neurons to the logits [pair, output] with those held at their means over the pairs."""
        patch, positions = neuron_patcher(self.network), torch.from_numpy(pairs)
        assert patch is not None
        post = self.network.run(positions).post

        @torch.inference_mode()
        def logits_without(neurons: Integers) -> Singles:
            held = post.clone()
            held[:, neurons] = post[:, neurons].mean(0)
            return patch(held, positions).numpy()

        return logits_without

    def read_logits(
        self, embeddings: Iterable[NDArray[Any]], pairs: Integers, read: Callable[[Singles, Integers], NDArray[Any]]
    ) -> NDArray[Any]:
        pieces = np.array_split(pairs, -(-len(pairs) // PASS_PAIRS))
        size = max(1, BATCH_PAIRS // max(len(pieces[0]), self.order)) if getattr(self.network, "has_fold", False) else 1
        waiting, results = iter(embeddings), []
        while batch := list(islice(waiting, size)):
            stack = torch.from_numpy(np.array(batch, dtype=np.float32))
            results.append(np.hstack([read(self._logits(stack, piece), piece) for piece in pieces]))
        return np.vstack(results) if results else np.empty((0, len(pairs)), dtype=np.int64)

    @torch.inference_mode()
    def _logits(self, stack: torch.Tensor, pairs: Integers) -> Singles:
        logits = self.network.run(torch.from_numpy(pairs), stack.squeeze(0)).logits
        return logits.reshape(len(stack), len(pairs), -1).numpy()

    def logits(self, pairs: Integers) -> Iterator[tuple[Integers, Singles]]:
        for piece in np.array_split(pairs, -(-len(pairs) // PASS_PAIRS)):
            (logits,) = self._logits(torch.from_numpy(self.embedding[None]).float(), piece)
            yield piece, logits - logits.mean(-1, keepdims=True)

    def chunks(self, site: Site) -> Iterator[Singles]:
        n, width = self.order, self.widths[site]
        share, step = STORED_NUMBERS // n**2, max(1, CHUNK_NUMBERS // n**2)
        for first in range(0, width, share):
            if (site, first) not in self._stored:
                self._store(site, first, share)
            for start in range(0, min(share, width - first), step):
                yield self._stored[site, first][start : start + step]

    @torch.inference_mode()
    def _store(self, site: Site, first: int, share: int) -> None:
        """Run the whole table. Keep every site if all fit, or else a share of one site's channels."""
        sites = SITES if sum(self.widths.values()) <= share else (site,)
        pairs = torch.arange(self.order**2)
        self._stored = {
            (name, first): np.empty((min(share, self.widths[name] - first), len(pairs)), np.float32) for name in sites
        }
        for start in range(0, len(pairs), PASS_PAIRS):
            span = slice(start, start + PASS_PAIRS)
            activations = self.network.run(pairs[span])
            for name in sites:
                values = getattr(activations, name)
                if name.endswith("logits"):
                    values = values - values.mean(-1, keepdim=True)
                self._stored[name, first][:, span] = values[:, first : first + share].T.numpy()
