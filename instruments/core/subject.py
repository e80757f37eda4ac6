"""A network under study, with the forward passes that several instruments share."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from algebra.verified import InputError, VerifiedGroup
from instruments import MAX_ORDER
from instruments.core.meter import Meter
from instruments.core.size import EDIT_PAIRS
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
        # These load torch, which is not wanted until there is a network to run.
        from instruments.core.passes import Passes
        from instruments.core.sites import Sites

        if group.order > MAX_ORDER:
            raise InputError(f"the instruments read groups of order up to {MAX_ORDER}, not {group.order}")
        if group.order == 1:
            raise InputError("the trivial group leaves nothing to measure")
        self.network, self.group, self.split, self.seed, self.final = network, group, split, seed, final
        self.products = group.table.ravel().astype(np.int64)  # [pair]
        self.all_pairs = np.arange(group.order**2)
        self.meter = Meter()
        self.passes = Passes(network, group, self.meter)
        self._sites = Sites(self.passes)
        self.embedding: Floats = self.passes.embedding  # [element, feature]
        self.widths: dict[Site, int] = self.passes.widths  # channels at each site; 0 where it is not exposed
        scored = self.all_pairs if split is None else split.clean
        if len(scored) < 2:
            raise InputError(f"the split leaves {len(scored)} clean test pairs, too few to score on")
        self.scored = self.rng("scored").permutation(scored)  # shuffled, so any run of them is a fair sample
        # What edits of the embedding are scored on. There are hundreds of edits, so a large table is sampled.
        self.edit_pairs = self.scored[:EDIT_PAIRS] if split is None else self.scored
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
        return self.right_on(self.scored)

    def right_on(self, pairs: Integers) -> Mask:
        """Which of these pairs the intact network gets right."""
        is_right = np.zeros(len(self.all_pairs), dtype=bool)
        for piece, logits in self.logits(np.sort(pairs)):
            is_right[piece] = logits.argmax(-1) == self.products[piece]
        return is_right[pairs]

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
        return self._sites.logits(pairs)

    def tables(self, site: Site, compact: bool = False) -> Iterator[Floats]:
        """A site's activations on all pairs, as successive chunks [channel, a, b].

        Logits are centred over the outputs, since a shift of them all means nothing. With `compact`, the channels
        may be replaced by fewer orthonormal combinations of them, which changes no sum of squares over channels.
        """
        for table in self.single_tables(site, compact):
            yield table.astype(np.float64)

    def single_tables(self, site: Site, compact: bool = False) -> Iterator[Singles]:
        """The same chunks in float32. These are not copies, and must not be written to."""
        for chunk in self._sites.chunks(site, compact):
            yield chunk.reshape(-1, *self.group.table.shape)

    def compact_width(self, site: Site) -> int:
        """How many compact channels a site has. If it is not fewer than its own, they are its own."""
        basis = self._sites.bases.get(site)
        return self.widths[site] if basis is None else basis.shape[1]

    def in_channels(self, site: Site, compact: NDArray[Any]) -> NDArray[Any]:
        """From values along the last axis for a site's compact channels, those for its own."""
        basis = self._sites.bases.get(site)
        return compact if basis is None else np.tensordot(compact, basis, (-1, 1))
