"""A network under study, with the forward passes that several instruments share."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from algebra.verified import InputError, VerifiedGroup
from instruments import MAX_ORDER
from instruments.core.spectra import Floats, Integers, Mask

if TYPE_CHECKING:
    from model.protocol import Model
    from model.training.split import Split

# Where activations are read: the neurons before and after their activation function, their part of the logits,
# and the logits.
Site = Literal["pre", "post", "mlp_logits", "logits"]
SITES: tuple[Site, ...] = ("pre", "post", "mlp_logits", "logits")

Singles = NDArray[np.float32]


class Subject:
    """A network, its group, and the pairs that it is scored on: the clean test set, or without a split all pairs.

    seed: fixes every random draw that the instruments make.
    final: for a snapshot, the Subject of the weights that its seed ends with. The snapshot is read against the
        blocks that those weights occupy.

    A pair (a, b) is named by its position a * n + b.
    """

    def __init__(
        self,
        network: "Model",
        group: VerifiedGroup,
        split: "Split | None" = None,
        seed: int = 0,
        final: "Subject | None" = None,
    ) -> None:
        from instruments.core.passes import Passes  # torch is loaded only once there is a network to run

        if group.order > MAX_ORDER:
            raise InputError(f"the instruments read groups of order up to {MAX_ORDER}, not {group.order}")
        if group.order == 1:
            raise InputError("the trivial group leaves nothing to measure")
        self.network, self.group, self.split, self.seed, self.final = network, group, split, seed, final
        self.products = group.table.ravel().astype(np.int64)  # [pair]
        self.all_pairs = np.arange(group.order**2)
        self.passes = Passes(network, group)
        self.embedding: Floats = self.passes.embedding  # [element, feature]
        self.widths: dict[Site, int] = self.passes.widths  # channels at each site; 0 where it is not exposed
        scored = self.all_pairs if split is None else split.clean
        if len(scored) < 2:
            raise InputError(f"the split leaves {len(scored)} clean test pairs, too few to score on")
        self.scored = self.rng("scored").permutation(scored)  # shuffled, so any run of them is a fair sample
        self.results: dict[Any, Any] = {}  # what the instruments have computed so far

    def __repr__(self) -> str:
        return f"<Subject: {type(self.network).__name__} on {self.group.label}, scored on {len(self.scored):,} pairs>"

    @property
    def reference(self) -> "Subject":
        """The weights whose blocks these are read against: the final ones for a snapshot, and otherwise these."""
        return self.final or self

    @cached_property
    def offers(self) -> frozenset[str]:
        """Which of the instruments' needs the model meets."""
        met = {
            "logits": True,
            "embedding": self.embedding.shape[1] > 0,
            "neurons": self.widths["pre"] > 0,
            "patching": self.passes.can_patch,
        }
        return frozenset(need for need, is_met in met.items() if is_met)

    def rng(self, *purpose: object) -> np.random.Generator:
        """A stream of its own for each purpose, so that no instrument's draws depend on another's."""
        return np.random.default_rng([self.seed, zlib.crc32(" ".join(map(str, purpose)).encode())])

    @cached_property
    def centred_embedding(self) -> Floats:
        return self.embedding - self.embedding.mean(0)

    @cached_property
    def right(self) -> Mask:
        """Which scored pairs the intact network gets right."""
        return self.predict([self.embedding], self.scored)[0] == self.products[self.scored]

    def predict(self, embeddings: Iterable[NDArray[Any]], pairs: Integers) -> Integers:
        """[embedding, pair]: the top-scoring element, with each embedding in place of the network's."""
        return self.read_logits(embeddings, pairs, lambda logits, _: logits.argmax(-1))

    def read_logits(
        self, embeddings: Iterable[NDArray[Any]], pairs: Integers, read: Callable[[Singles, Integers], NDArray[Any]]
    ) -> NDArray[Any]:
        """[embedding, pair]: what `read` makes of logits [embedding, pair, output] and their pairs."""
        return self.passes.read_logits(embeddings, pairs, read)

    def logits(self, pairs: Integers) -> Iterator[tuple[Integers, Singles]]:
        """The pairs in successive pieces, each with its logits [pair, output], centred over the outputs."""
        return self.passes.logits(pairs)

    def tables(self, site: Site) -> Iterator[Floats]:
        """A site's activations on all pairs, as successive chunks [channel, a, b].

        Logits are centred over the outputs, since a shift of them all means nothing.
        """
        n = self.group.order
        for chunk in self.passes.chunks(site):
            yield chunk.astype(np.float64).reshape(-1, n, n)
