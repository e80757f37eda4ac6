"""A network under study, with the forward passes that several instruments share."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, update_wrapper
from itertools import islice
from typing import Any, Generic, Literal, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from algebra.verified import InputError, VerifiedGroup
from instruments import MAX_ORDER
from instruments.core.spectra import Floats, Integers
from model.architectures import Network
from model.protocol import Model
from model.training.split import Split

Site = Literal["pre", "post", "mlp_logits", "logits"]
SITES: tuple[Site, ...] = ("pre", "post", "mlp_logits", "logits")

STORED_NUMBERS = 140_000_000  # float32 activations kept at once; the rest are computed again when needed
CHUNK_NUMBERS = 1_000_000  # float64 activations in one chunk of a table
PASS_PAIRS = 2048  # pairs in one forward pass
BATCH_PAIRS = 768  # small passes are batched up to this, which stays in the processor's cache


class Subject:
    """A network, its group, and the pairs that it is scored on: the clean test set, or else all."""

    def __init__(
        self,
        network: Model,
        group: VerifiedGroup,
        split: Split | None = None,
        seed: int = 0,
    ) -> None:
        self.network, self.group, self.split = network, group, split
        self.seed = seed
        self.products = group.table.ravel().astype(np.int64)
        self.all_pairs = np.arange(group.order**2)
        self.embedding = network.embedding.detach().double().numpy()
        self.widths = self._widths()
        scored = self.all_pairs if split is None else split.clean
        if len(scored) < 2:
            raise InputError(f"the split leaves {len(scored)} clean test pairs, too few to score on")
        self.scored = self.rng("scored").permutation(scored)  # shuffled, so any run of them is a fair sample
        self.results: dict[Any, Any] = {}
        self._stored: dict[tuple[Site, int], NDArray[np.float32]] = {}

    def _widths(self) -> dict[Site, int]:
        n = self.group.order
        if n > MAX_ORDER:
            raise InputError(f"the instruments read groups of order up to {MAX_ORDER}, not {n}")
        if n == 1:
            raise InputError("the trivial group leaves nothing to measure")
        if len(self.embedding) == n:
            probe = self.network.run(torch.arange(1))
            if probe.logits.shape[-1] != n:
                raise InputError(f"the network gives {probe.logits.shape[-1]} logits for {n} elements")
            return {site: getattr(probe, site).shape[-1] for site in SITES}
        raise InputError(f"the network embeds {len(self.embedding)} elements, but {self.group.label} has {n}")

    def rng(self, *purpose: object) -> np.random.Generator:
        """A stream of its own for each purpose, so that no instrument's draws depend on another's."""
        return np.random.default_rng([self.seed, zlib.crc32(" ".join(map(str, purpose)).encode())])

    @cached_property
    def centred_embedding(self) -> Floats:
        return self.embedding - self.embedding.mean(0)

    @cached_property
    def right(self) -> NDArray[np.bool_]:
        """Which scored pairs the intact network gets right."""
        return self.predict([self.embedding], self.scored)[0] == self.products[self.scored]

    def predict(self, embeddings: Iterable[NDArray[Any]], pairs: Integers) -> Integers:
        """[embedding, pair]: the top-scoring element, with each embedding in place of the network's."""
        return self.read_logits(embeddings, pairs, lambda logits, _: logits.argmax(-1))

    def read_logits(
        self,
        embeddings: Iterable[NDArray[Any]],
        pairs: Integers,
        read: Callable[[NDArray[np.float32], Integers], NDArray[Any]],
    ) -> NDArray[Any]:
        """[embedding, pair]: what `read` makes of logits [embedding, pair, output] and their pairs."""
        pieces = np.array_split(pairs, -(-len(pairs) // PASS_PAIRS))
        size = max(1, BATCH_PAIRS // max(len(pieces[0]), self.group.order)) if isinstance(self.network, Network) else 1
        waiting, results = iter(embeddings), []
        while batch := list(islice(waiting, size)):
            stack = torch.from_numpy(np.array(batch, dtype=np.float32))
            results.append(np.hstack([read(self._logits(stack, piece), piece) for piece in pieces]))
        return np.vstack(results) if results else np.empty((0, len(pairs)), dtype=np.int64)

    @torch.inference_mode()
    def _logits(self, stack: torch.Tensor, pairs: Integers) -> NDArray[np.float32]:
        logits = self.network.run(torch.from_numpy(pairs), stack.squeeze(0)).logits
        return logits.reshape(len(stack), len(pairs), -1).numpy()

    def tables(self, site: Site) -> Iterator[Floats]:
        """A site's activations on all pairs, as successive chunks [channel, a, b].

        Logits are centred over the outputs, since a shift of them all means nothing.
        """
        n, width = self.group.order, self.widths[site]
        share, step = STORED_NUMBERS // n**2, max(1, CHUNK_NUMBERS // n**2)
        for first in range(0, width, share):
            if (site, first) not in self._stored:
                self._store(site, first, share)
            for start in range(0, min(share, width - first), step):
                yield self._stored[site, first][start : start + step].astype(np.float64).reshape(-1, n, n)

    @torch.inference_mode()
    def _store(self, site: Site, first: int, share: int) -> None:
        """Run the whole table. Keep every site if all fit, or else a share of one site's channels."""
        sites = SITES if sum(self.widths.values()) <= share else (site,)
        self._stored = {
            (name, first): np.empty((min(share, self.widths[name] - first), len(self.all_pairs)), np.float32)
            for name in sites
        }
        for start in range(0, len(self.all_pairs), PASS_PAIRS):
            span = slice(start, start + PASS_PAIRS)
            activations = self.network.run(torch.from_numpy(self.all_pairs[span]))
            for name in sites:
                values = getattr(activations, name)
                if name.endswith("logits"):
                    values = values - values.mean(-1, keepdim=True)
                self._stored[name, first][:, span] = values[:, first : first + share].T.numpy()


Result = TypeVar("Result")


class instrument(Generic[Result]):
    """Turn a function of a `Subject` into a function of a network and a group.

    Instruments reach one another through `on`, which computes each result once for each subject.
    """

    def __init__(self, read: Callable[..., Result]) -> None:
        self._read = read
        update_wrapper(self, read, assigned=("__module__", "__name__", "__doc__"), updated=())
        del self.__dict__["__wrapped__"]  # so that help() shows the signature of the call below

    def __call__(
        self, network: Model, group: VerifiedGroup, split: Split | None = None, seed: int = 0, **options: Any
    ) -> Result:
        return self._read(Subject(network, group, split, seed), **options)

    def on(self, subject: Subject, **options: Any) -> Result:
        key = (self, *options.items())
        if key not in subject.results:
            subject.results[key] = self._read(subject, **options)
        return subject.results[key]
