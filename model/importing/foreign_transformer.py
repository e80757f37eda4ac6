"""Our transformer, with the inputs or the attention that someone else gave theirs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from model.architectures import Activations, Site, Transformer
from model.architectures.network import site_kind
from model.architectures.transformer import W_E, W_OUT, W_U
from model.importing.choices import Template


@dataclass(frozen=True, eq=False, repr=False)
class ForeignTransformer(Transformer):
    """The input is `template`, whose numbers are the file's own tokens.

    Those tokens' rows come last in `embed.W_E`, in the order of the template.
    """

    template: Template = ("a", "b")
    constant_attention: bool = False

    @property
    def embedding(self) -> Tensor:
        table = self.weights[W_E]
        return table[: len(table) - (len(self.template) - 2)]

    def tokens(self, embedding: Tensor, a: Tensor, b: Tensor) -> Tensor:
        operands = {"a": embedding.index_select(0, a), "b": embedding.index_select(0, b)}
        fixed = iter(self.weights[W_E][len(embedding) :])
        rows = [operands[x] if isinstance(x, str) else next(fixed).expand(len(a), -1) for x in self.template]
        return torch.stack(rows, dim=1)

    def forward(self, embedding: Tensor, a: Tensor, b: Tensor, site: Site) -> Tensor:
        def flatten_attention(name: str, value: Tensor) -> Tensor:
            return site(name, torch.ones_like(value) if site_kind(name) == "pattern" else value)

        return super().forward(embedding, a, b, flatten_attention if self.constant_attention else site)

    @classmethod
    def folds(cls, weight_names: Collection[str]) -> bool:
        return False

    def run(self, pairs: Tensor | None = None, embedding: Tensor | None = None) -> Activations:
        found = super().run(pairs, embedding)
        return found if self._readout is None else found._replace(mlp_logits=found.post @ self._readout)

    @property
    def logits_given(self) -> Callable[[Tensor, Tensor], Tensor] | None:
        """The map from (post-activations, pairs) to logits, if the network is one plain layer."""
        readout = self._readout
        if readout is None:
            return None

        def patched(post: Tensor, pairs: Tensor) -> Tensor:
            intact = self.run(pairs)
            return intact.logits - intact.mlp_logits + post @ readout

        return patched

    @cached_property
    def _readout(self) -> Tensor | None:
        """[neuron, output]. In one plain layer the logits are linear in the neurons, whatever the input is."""
        return self.weights[W_OUT] @ self.weights[W_U] if Transformer.folds(self.weights.keys()) else None

    @property
    def description(self) -> str:
        attention = " with constant attention" if self.constant_attention else ""
        return f"{super().description} over ({', '.join(map(str, self.template))}){attention}"
