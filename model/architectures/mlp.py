"""One hidden layer over the two operands' embeddings, as Chughtai, Chan and Nanda (2023) name its weights."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from model.architectures.network import Network, Shapes, Site
from model.declarations import Setting

if TYPE_CHECKING:
    from torch import Tensor

    from model.engines.tables import Tables
    from model.settings import Settings


class MLP(Network):
    """logits = activation([W_x[a] | W_y[b]] W + b) W_U + b_U.

    A shared embedding is `W_E`, in place of `W_x` and `W_y`. The biases are optional, and we train without them.
    """

    name = "mlp"
    declared = (
        Setting("embedding", "shared", "One embedding for an MLP's two operands, or two", ("shared", "separate")),
    )

    @classmethod
    def shapes(cls, settings: Settings, order: int) -> Shapes:
        embeddings = ["W_E"] if settings.embedding == "shared" else ["W_x", "W_y"]
        return {
            **dict.fromkeys(embeddings, (order, settings.width)),
            "W": (2 * settings.width, settings.neuron_count),
            "W_U": (settings.neuron_count, order),
        }

    @property
    def embedding(self) -> Tensor:
        """What an element adds to each neuron as the left operand, and then as the right.

        The raw tables would not do: they can hold anything in the directions that W ignores.
        """
        import torch

        w = self.weights
        left, right = (w["W_E"], w["W_E"]) if "W_E" in w else (w["W_x"], w["W_y"])
        top, bottom = w["W"].split([left.shape[-1], right.shape[-1]], dim=-2)
        return torch.cat([left @ top, right @ bottom], dim=-1)

    def forward(self, embedding: Tensor, a: Tensor, b: Tensor, site: Site) -> Tensor:
        w = self.weights
        as_left, as_right = embedding.chunk(2, dim=-1)
        pre = site("mlp.pre", as_left.index_select(0, a) + as_right.index_select(0, b) + w.get("b", 0))
        post = site("mlp.post", self.activate(pre))
        return post @ w["W_U"] + w.get("b_U", 0)

    @classmethod
    def folds(cls, weight_names: Collection[str]) -> bool:
        return True

    def fold(self, embedding: Tensor | None = None) -> Tables:
        from model.engines.fold import fold_mlp

        return fold_mlp(self.weights, self.embedding if embedding is None else embedding)

    @property
    def description(self) -> str:
        return "MLP"
