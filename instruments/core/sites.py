"""A model's activations on all pairs, kept as compactly as it allows and handed out a few channels at a time."""

from collections.abc import Iterator

import numpy as np
import torch

from instruments.core.narrow import channel_bases
from instruments.core.passes import Passes
from instruments.core.size import STORED_NUMBERS
from instruments.core.spectra import Integers
from instruments.core.subject import SITES, Singles, Site
from model.architectures import Network

CHUNK_NUMBERS = 250_000  # activations in one chunk of a table
LEAST_CHANNELS = 8  # are worked out together from a compact table, since each time the whole of it is read


class Sites:
    """The tables [channel, pair] of one model's sites. Logits are centred over the outputs.

    Where a site spans few directions, only its coordinates in a basis of them are kept: its *compact* table.
    If the tables do not fit together, one is kept at a time, or a share of one, and the rest is computed again.
    """

    def __init__(self, passes: Passes) -> None:
        self._passes, self._pair_count = passes, passes.order**2
        self._share = STORED_NUMBERS // self._pair_count  # channels that can be kept at once
        bases = channel_bases(passes.network)
        self.bases = {site: basis.numpy() for site, basis in bases.items() if basis.shape[1] <= self._share}
        self._kept_widths = {site: width for site, width in passes.widths.items() if width}
        self._kept_widths |= {site: basis.shape[1] for site, basis in self.bases.items()}
        if "pre" in self.bases:
            del self._kept_widths["post"]  # it follows from the compact pre-activations
        self._stored: dict[tuple[Site, int], Singles] = {}

    def chunks(self, site: Site, compact: bool = False) -> Iterator[Singles]:
        """Successive chunks of the site's table, or of its compact table if it has one. They are not to be written."""
        step = max(1, CHUNK_NUMBERS // self._pair_count)
        for channels in self._shares(site, compact, step):
            for start in range(0, len(channels), step):
                yield channels[start : start + step]
                self._passes.meter.count(numbers=channels[start : start + step].size)

    def _shares(self, site: Site, compact: bool, step: int) -> Iterator[Singles]:
        source: Site = "pre" if site == "post" and "pre" in self.bases else site
        if source not in self.bases or (compact and source == site):
            for first in range(0, self._kept_widths.get(site, 0), self._share):
                yield self._table(site, first)
            return
        basis, step = self.bases[source], max(step, LEAST_CHANNELS)
        for start in range(0, len(basis), step):
            channels = basis[start : start + step] @ self._table(source, 0)
            if source != site:
                assert isinstance(self._passes.network, Network)
                channels = self._passes.network.activate(torch.from_numpy(channels)).numpy()
            yield channels

    def logits(self, pairs: Integers) -> Iterator[tuple[Integers, Singles]]:
        """The pairs in successive pieces, each with its centred logits [pair, output]."""
        if self._kept_widths["logits"] > self._share:
            for piece, activations in self._passes.activations(pairs):
                yield piece, (activations.logits - activations.logits.mean(-1, keepdim=True)).numpy()
            return
        table = self._table("logits", 0)
        for piece in np.array_split(pairs, min(len(pairs), -(-len(pairs) * self._passes.order // CHUNK_NUMBERS))):
            kept = table.take(piece, axis=1).T
            logits = kept @ self.bases["logits"].T if "logits" in self.bases else np.ascontiguousarray(kept)
            yield piece, logits
            self._passes.meter.count(numbers=logits.size)

    def _table(self, site: Site, first: int) -> Singles:
        if (site, first) not in self._stored:
            self._store(site, first)
        return self._stored[site, first]

    @torch.inference_mode()
    def _store(self, site: Site, first: int) -> None:
        """Run all pairs. Keep every site if all fit, or else this site's share of channels from `first` on."""
        all_fit = sum(self._kept_widths.values()) <= self._share
        self._stored, stored = {}, {}
        for name in SITES:
            if name == site or (all_fit and name in self._kept_widths):
                stored[name] = torch.empty(min(self._share, self._kept_widths[name] - first), self._pair_count)
        for piece, activations in self._passes.activations(np.arange(self._pair_count)):
            for name, table in stored.items():
                values = getattr(activations, name)
                if name.endswith("logits"):
                    values = values - values.mean(-1, keepdim=True)
                if name in self.bases:
                    kept = torch.from_numpy(self.bases[name]).T @ values.T
                else:
                    kept = values[:, first : first + len(table)].T.contiguous()
                table[:, piece[0] : piece[-1] + 1] = kept
        self._stored = {(name, first): table.numpy() for name, table in stored.items()}
