"""Forward passes for the instruments, by the cheapest route and in pieces that fit the cache.

A network with a fold can be run in two ways. Folding costs a table for every element, after which each pair is
cheap. The plain forward pass costs nothing beforehand, and is the cheaper for few pairs or a narrow transformer.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from algebra.verified import InputError, VerifiedGroup
from instruments.core.meter import Meter
from instruments.core.narrow import plain_activations
from instruments.core.size import Size
from instruments.core.spectra import Floats, Integers
from instruments.core.subject import SITES, Singles, Site
from instruments.core.sweep import Sweep
from model.architectures import MLP, Activations, Network, Transformer
from model.architectures.network import site_kind, untouched
from model.architectures.transformer import W_OUT, W_Q, W_U
from model.engines.tables import Tables, pair_stage
from model.protocol import Model, neuron_patcher

PASS_NUMBERS = 500_000  # neurons' activations and logits in one forward pass
FOLD_NUMBERS = 1_500_000  # in the folds of one batch of embeddings, which share their products of weights
SWEEP_SCALES = 3  # with fewer points on a line, folding each is no dearer than sweeping

# Two embeddings that differ by less than this share of their norm differ by float32 rounding.
ROUNDING = 1e-6

Read = Callable[[Singles, Integers], NDArray[Any]]
Line = tuple[Floats, Floats]  # a component [element, feature], and the scales at which it is added


def _tensor(embeddings: Any) -> Tensor:
    return torch.from_numpy(np.asarray(embeddings, dtype=np.float32))


def _folded_logits(tables: Tables, activation: str, pairs: Tensor) -> Tensor:
    return pair_stage(tables, activation, pairs).logits


def _plain_logits(network: Model, embedding: Tensor, pairs: Tensor) -> Tensor:
    if isinstance(network, Network):
        return network.forward(embedding, pairs // len(embedding), pairs % len(embedding), untouched)
    return network.run(pairs, embedding).logits


class Passes:
    """Runs one model. Arrays go in and come out."""

    def __init__(self, network: Model, group: VerifiedGroup, meter: Meter) -> None:
        self.network, self.order, self.meter = network, group.order, meter
        self.embedding: Floats = network.embedding.detach().double().numpy()
        if len(self.embedding) != self.order:
            raise InputError(f"the network embeds {len(self.embedding)} elements, but {group.label} has {self.order}")
        # An MLP's embedding is two tables side by side, one for each operand.
        self.embedding_sides = 2 if isinstance(network, MLP) else 1
        self._foldable = network if isinstance(network, Network) and network.has_fold else None

        probe = self._plainly(torch.arange(1))
        self.widths: dict[Site, int] = {site: getattr(probe, site).shape[-1] for site in SITES}
        if self.widths["logits"] != self.order:
            raise InputError(f"the network gives {self.widths['logits']} logits for {self.order} elements")
        self.size = self._size()
        self._channels = self.widths["pre"] + self.order

    def _size(self) -> Size:
        network, neurons = self.network, self.widths["pre"]
        if isinstance(network, Transformer):
            heads, width, _ = network.weights[W_Q].shape
            return Size(self.order, width, neurons // network.layers, heads, network.layers, network.has_fold)
        return Size(self.order, self.embedding.shape[1], neurons, heads=0, folds=self._foldable is not None)

    def _plainly(self, pairs: Tensor) -> Activations:
        if isinstance(self._foldable, Transformer):
            return plain_activations(self._foldable, pairs)
        return self.network.run(pairs)

    def _pieces(self, pairs: Integers) -> list[Integers]:
        return np.array_split(pairs, min(len(pairs), -(-len(pairs) * self._channels // PASS_NUMBERS)))

    def _runner(self, pair_count: int) -> Callable[[Tensor], Activations]:
        """The intact network as a function of pairs, made ready for this many of them in all."""
        network = self._foldable
        if network is not None and self.size.fold_pays(pair_count):
            tables = network.fold()
            return lambda pairs: pair_stage(tables, network.activation, pairs)
        return self._plainly

    @torch.inference_mode()
    def activations(self, pairs: Integers) -> Iterator[tuple[Integers, Activations]]:
        """The pairs in successive pieces, each with the intact network's activations."""
        run = self._runner(len(pairs))
        for piece in self._pieces(pairs):
            yield piece, run(torch.from_numpy(piece))
            self.meter.count(pairs=len(piece))

    # Edits of the embedding.

    def read_logits(self, embeddings: Iterable[NDArray[Any]], pairs: Integers, read: Read) -> NDArray[Any]:
        """[embedding, pair]: what `read` makes of logits [1, pair, output] and their pairs.

        Most blocks of a sparse embedding hold nothing, so many edits change nothing. The intact embedding is run
        only once, and so is one that repeats the embedding before it.
        """
        places: list[int] = []  # for each embedding, which of the distinct ones it is

        def distinct() -> Iterator[NDArray[Any]]:
            known: dict[str, tuple[NDArray[Any], int]] = {}  # the intact embedding and the latest, with their places
            count = 0
            for embedding in embeddings:
                kind = "intact" if self._alike(embedding, self.embedding) else "latest"
                if kind in known and self._alike(embedding, known[kind][0]):
                    self.meter.count(pairs=len(pairs))
                else:
                    known[kind] = embedding, count
                    count += 1
                    yield embedding
                places.append(known[kind][1])

        pieces, results = self._pieces(pairs), []
        with torch.inference_mode():
            for logits_of in self._edited(distinct(), len(pairs)):
                found = [read(logits_of(torch.from_numpy(piece)).numpy()[None], piece) for piece in pieces]
                results.append(np.hstack(found))
                self.meter.count(pairs=len(pairs))
        if not results:
            return np.empty((0, len(pairs)), dtype=np.int64)
        return np.vstack([results[place] for place in places])

    @staticmethod
    def _alike(first: NDArray[Any], second: NDArray[Any]) -> bool:
        return bool(np.linalg.norm(first - second) <= ROUNDING * np.linalg.norm(second))

    def _edited(self, embeddings: Iterator[NDArray[Any]], pair_count: int) -> Iterator[Callable[[Tensor], Tensor]]:
        """For each embedding, the logits as a function of pairs. Each is to be used before the next is drawn."""
        if self._foldable is not None and self.size.fold_pays(pair_count):
            for tables in self._folds(self._foldable, embeddings):
                yield partial(_folded_logits, tables, self._foldable.activation)
        else:
            for embedding in embeddings:
                yield partial(_plain_logits, self.network, _tensor(embedding))

    def _folds(self, network: Network, embeddings: Iterator[NDArray[Any]]) -> Iterator[Tables]:
        size = max(1, FOLD_NUMBERS // (self.size.table_rows * self.order * self._channels))
        while batch := list(islice(embeddings, size)):
            values, constant, readout, scores = network.fold(_tensor(batch))
            constant = constant.expand(len(batch), -1)
            for place in range(len(batch)):
                yield Tables(values[place], constant[place], readout, None if scores is None else scores[place])

    @torch.inference_mode()
    def predict_along(self, base: Floats, lines: Sequence[Line], pairs: Integers) -> list[Integers]:
        """For each line (component, scales), the predictions [scale, pair] with base + scale * component."""
        points = sum(len(scales) for _, scales in lines) / len(lines)  # on a line
        network = self._foldable
        if network is None or points < SWEEP_SCALES or not self.size.fold_pays(points * len(pairs)):
            edits = (base + scale * component for component, scales in lines for scale in scales)
            predictions = self.read_logits(edits, pairs, lambda logits, _: logits.argmax(-1))
            return np.split(predictions, np.cumsum([len(scales) for _, scales in lines[:-1]], dtype=int))

        folds = self._folds(network, chain([base], (base + component for component, _ in lines)))
        sweep, found = Sweep(network, next(folds)), []
        for end, (_, scales) in zip(folds, lines, strict=True):
            pieces = (torch.from_numpy(piece) for piece in self._pieces(pairs))
            found.append(np.hstack([sweep.predict(end, _tensor(scales), piece) for piece in pieces]))
            self.meter.count(pairs=len(scales) * len(pairs))
        return found

    # Edits of the neurons.

    @cached_property
    def readout(self) -> Singles | None:
        """[neuron, output]: what each neuron writes, where the network is one plain layer and so linear in them."""
        if isinstance(self._foldable, Transformer):  # its fold is large, and this needs none of it
            return (self._foldable.weights[W_OUT] @ self._foldable.weights[W_U]).detach().numpy()
        return self._foldable.fold().readout.detach().numpy() if self._foldable else None

    @property
    def can_patch(self) -> bool:
        has_route = isinstance(self.network, Network) or neuron_patcher(self.network) is not None
        return has_route and self.widths["post"] == self.widths["pre"] > 0

    @torch.inference_mode()
    def patcher(self, pairs: Integers) -> Callable[[Integers], Singles]:
        """The map from some neurons to the logits [pair, output] with those held at their means over the pairs."""
        network, positions = self.network, torch.from_numpy(pairs)
        intact = self._runner(len(pairs))(positions)
        means = intact.post.mean(0)
        readout = None if self.readout is None else torch.from_numpy(self.readout)

        @torch.inference_mode()
        def logits_without(neurons: Integers) -> Singles:
            held = torch.zeros(len(means), dtype=torch.bool)
            held[neurons] = True
            if readout is not None:
                return (intact.logits - intact.mlp_logits + torch.where(held, means, intact.post) @ readout).numpy()
            if isinstance(network, Network):
                return _hold_layer_by_layer(network, positions, held, means).numpy()
            patch = neuron_patcher(network)
            assert patch is not None
            return patch(torch.where(held, means, intact.post), positions).numpy()

        return logits_without


def _hold_layer_by_layer(network: Network, pairs: Tensor, held: Tensor, means: Tensor) -> Tensor:
    """The logits when some neurons are set to their means at the last position, so that later layers see it."""
    done = 0

    def hold(name: str, value: Tensor) -> Tensor:
        nonlocal done
        if site_kind(name) == "post":
            layer = slice(done, done + value.shape[-1])
            last = value[:, -1] if value.ndim == 3 else value
            last.copy_(torch.where(held[layer], means[layer], last))
            done = layer.stop
        return value

    return network.forward(network.embedding, pairs // network.order, pairs % network.order, hold)
