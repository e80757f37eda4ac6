"""What every architecture declares, and what every network can do given its plain forward pass."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algebra.verified import InputError, VerifiedGroup
from model.architectures.nonlinearities import nonlinearity
from model.declarations import Setting

if TYPE_CHECKING:
    from torch import Tensor

    from model.engines.tables import Tables
    from model.probing.trace import Trace
    from model.settings import Settings

Shapes = dict[str, tuple[int, ...]]

# A forward pass hands each activation to `site(name, value)`, and goes on with what that returns.
Site = Callable[[str, "Tensor"], "Tensor"]


def untouched(name: str, value: Tensor) -> Tensor:
    """The site of a pass that nobody watches."""
    return value


class Activations(NamedTuple):
    """What the instruments read of one forward pass, at the last position. What a model lacks has no columns."""

    pre: Tensor  # [pair, neuron]: before the activation function, layer after layer
    post: Tensor  # [pair, neuron]: after it
    mlp_logits: Tensor  # [pair, output]: the neurons' part of the logits, where the logits are linear in them
    logits: Tensor  # [pair, output]

    def __repr__(self) -> str:
        shapes = (f"{name} {list(tensor.shape)}" for name, tensor in self._asdict().items())
        return f"<Activations {', '.join(shapes)}>"


@dataclass(frozen=True, eq=False, repr=False)
class Network(ABC):
    """A network that maps a pair of group elements to one logit per element. Each subclass is an architecture.

    A subclass gives its `name`, its own `declared` settings if it has any, and the three abstract members.
    The pair (a, b) of a group of order n has the position a * n + b.
    """

    name: ClassVar[str]
    declared: ClassVar[tuple[Setting, ...]] = ()

    weights: Mapping[str, Tensor]
    activation: str = "relu"
    own_settings: Mapping[str, Any] = field(default_factory=dict)  # the values of those in `declared`

    def __post_init__(self) -> None:
        nonlinearity(self.activation)

    # What an architecture declares.

    @classmethod
    @abstractmethod
    def shapes(cls, settings: Settings, order: int) -> Shapes:
        """Each weight's name and shape, in the order in which they are drawn and stored."""

    @property
    @abstractmethod
    def embedding(self) -> Tensor:
        """[element, feature]: all that the network knows of an element. Interventions edit this."""

    @abstractmethod
    def forward(self, embedding: Tensor, a: Tensor, b: Tensor, site: Site) -> Tensor:
        """The definition of the network: logits [pair, output], from two vectors of elements.

        It uses a and b only to pick rows of the given `embedding`. A site's first axis is the pair, and the last
        word of its name says what it holds: `pre` and `post` are neurons, [pair, neuron] or
        [pair, position, neuron], and `z` is the heads' outputs, [pair, position, head, head_size].
        """

    @classmethod  # noqa: B027 (optional)
    def check(cls, settings: Settings) -> None:
        """Raise an InputError if settings that are each allowed do not fit together."""

    @classmethod
    def initial(
        cls, name: str, shape: tuple[int, ...], settings: Settings, random: np.random.Generator
    ) -> NDArray[np.float64]:
        """One weight before training: Gaussian, of variance 1/order in the unembedding and 1/width elsewhere."""
        is_unembedding = name.endswith("W_U")
        return random.standard_normal(shape) / math.sqrt(shape[-1] if is_unembedding else settings.width)

    @classmethod
    def folds(cls, weight_names: Collection[str]) -> bool:
        """Can a network with these weights be folded?"""
        return False

    def fold(self, embedding: Tensor | None = None) -> Tables:
        """Do once all the work that depends on one operand or on none. See `has_fold`."""
        raise InputError(f"this needs one plain layer of neurons, and the network is a {self.description}")

    @property
    def description(self) -> str:
        """The kind of network, in a few words."""
        return f"{self.name} network"

    # What follows from that.

    @property
    def has_fold(self) -> bool:
        """Is it one plain layer: neurons that read a weighted sum of the operands, and logits linear in them?"""
        return self.folds(self.weights.keys())

    @property
    def order(self) -> int:
        return self.embedding.shape[-2]

    def activate(self, pre: Tensor) -> Tensor:
        """Apply the network's activation function."""
        return nonlinearity(self.activation)(pre)

    def run(self, pairs: Tensor | None = None, embedding: Tensor | None = None) -> Activations:
        """The neurons and logits on the pairs at the given positions, or on all pairs, by the quickest route.

        `embedding` stands in for the network's own. If it has a leading batch axis, so do the results.
        """
        import torch

        if self.has_fold:
            from model.engines.tables import pair_stage

            return pair_stage(self.fold(embedding), self.activation, pairs)
        embedding = self.embedding if embedding is None else embedding
        if embedding.ndim > 2:
            results = [self.run(pairs, table) for table in embedding]
            return Activations(*map(torch.stack, zip(*results, strict=True)))
        pairs = torch.arange(self.order**2) if pairs is None else pairs
        return self._run_plainly(pairs, embedding)

    def _run_plainly(self, pairs: Tensor, embedding: Tensor) -> Activations:
        import torch

        nothing = embedding.new_empty(len(pairs), 0)
        neurons = {"pre": [nothing], "post": [nothing]}

        def keep_neurons(name: str, value: Tensor) -> Tensor:
            if site_kind(name) in neurons:
                neurons[site_kind(name)].append(value[:, -1] if value.ndim == 3 else value)
            return value

        logits = self.forward(embedding, pairs // self.order, pairs % self.order, keep_neurons)
        return Activations(torch.cat(neurons["pre"], -1), torch.cat(neurons["post"], -1), nothing, logits)

    def activations(
        self,
        a: ArrayLike | None = None,
        b: ArrayLike | None = None,
        *,
        pairs: ArrayLike | None = None,
        sites: Collection[str] | None = None,
    ) -> Trace:
        """The activations of one forward pass, by name: those of every site, or the logits and the given `sites`.

        The pass is over the elements `a` and `b`, which broadcast, or the positions `pairs`, or else all pairs.

        >>> network.activations(3, 5)["blocks.0.attn.pattern"].shape  # [pair, head, query, key]
        torch.Size([1, 4, 1, 3])
        """
        from model.probing.trace import Operands, trace

        return trace(self, Operands.of(self.order, a, b, pairs), sites)

    def ablate(
        self,
        a: ArrayLike | None = None,
        b: ArrayLike | None = None,
        *,
        neurons: Any = (),
        heads: Any = (),
        blocks: Any = (),
        group: VerifiedGroup | None = None,
        to: str = "mean",
        pairs: ArrayLike | None = None,
        sites: Collection[str] | None = None,
    ) -> Trace:
        """As `activations`, with the chosen parts set to their "mean" over all pairs, or to "zero".

        `neurons` and `heads` are numbers, counted on from layer to layer, or a dict of numbers by layer.
        `blocks` are blocks of `group`, their numbers or their names, and are edited in the embedding.

        >>> network.ablate(heads=[0], blocks=[4], group=group, pairs=split.clean).accuracy(group)
        """
        from model.probing.interventions import Choice, ablate
        from model.probing.trace import Operands

        return ablate(Choice(self, neurons, heads, blocks, group), to, Operands.of(self.order, a, b, pairs), sites)

    def patch(
        self,
        a: ArrayLike | None = None,
        b: ArrayLike | None = None,
        *,
        source: tuple[ArrayLike, ArrayLike],
        neurons: Any = (),
        heads: Any = (),
        blocks: Any = (),
        group: VerifiedGroup | None = None,
        pairs: ArrayLike | None = None,
        sites: Collection[str] | None = None,
    ) -> Trace:
        """As `ablate`, with the chosen parts set to their values on the `source` pair, or on one for each pair.

        >>> network.patch(3, 5, source=(7, 5), heads=[0]).answers
        """
        from model.probing.interventions import Choice, patch
        from model.probing.trace import Operands

        return patch(Choice(self, neurons, heads, blocks, group), source, Operands.of(self.order, a, b, pairs), sites)

    def __repr__(self) -> str:
        count = sum(weight.numel() for weight in self.weights.values())
        return f"<{self.description} ({self.activation}) for order {self.order}, {count:,} weights>"


def site_kind(name: str) -> str:
    """The last word of a site's name: `post` for `blocks.0.mlp.post`."""
    return name.rpartition(".")[2]
