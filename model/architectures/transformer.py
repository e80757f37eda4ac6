"""A causal transformer over the tokens (a, b, =), read at "=", under TransformerLens's classic names."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from algebra.verified import InputError
from model.architectures.network import Network, Shapes, Site
from model.declarations import Setting

if TYPE_CHECKING:
    from torch import Tensor

    from model.engines.tables import Tables
    from model.settings import Settings

W_E, W_POS, W_U, B_U = "embed.W_E", "pos_embed.W_pos", "unembed.W_U", "unembed.b_U"
# The weights of the first layer, which in the reference study's network is the only one.
W_Q, W_K, W_V, W_O = (f"blocks.0.attn.W_{part}" for part in "QKVO")
B_Q, B_K, B_V, B_O = (f"blocks.0.attn.b_{part}" for part in "QKVO")
W_IN, W_OUT, B_IN, B_OUT = (f"blocks.0.mlp.{part}" for part in ("W_in", "W_out", "b_in", "b_out"))

NORM_EPSILON = 1e-5  # added to the variance, as in PyTorch and TransformerLens
_NORMS = ("ln1", "ln2", "ln_final")  # before attention, before the neurons, and before the unembedding


class Transformer(Network):
    """The weights say what it is: how many layers, whether each LayerNorm is there, and which biases.

    We train without biases, apart from LayerNorm's. The token "=" is the last row of `embed.W_E`.
    """

    name = "transformer"
    declared = (
        Setting("heads", 4, "A transformer's attention heads in each layer", least=1, most=32),
        Setting("layers", 1, "A transformer's layers", least=1, most=12),
        Setting("norm", "none", "A transformer's normalisation: none, or layer for LayerNorm", ("none", "layer")),
    )

    @classmethod
    def check(cls, settings: Settings) -> None:
        if settings.width % settings.heads:
            raise InputError(f"width must be a multiple of the {settings.heads} heads, not {settings.width}")

    @classmethod
    def shapes(cls, settings: Settings, order: int) -> Shapes:
        width, neurons, heads = settings.width, settings.neuron_count, settings.heads

        def norm(name: str) -> Shapes:
            return {f"{name}.w": (width,), f"{name}.b": (width,)} if settings.norm == "layer" else {}

        shapes: Shapes = {W_E: (order + 1, width), W_POS: (3, width)}
        for layer in range(settings.layers):
            block = f"blocks.{layer}"
            shapes |= norm(f"{block}.ln1")
            shapes |= {f"{block}.attn.W_{part}": (heads, width, width // heads) for part in "QKV"}
            shapes[f"{block}.attn.W_O"] = (heads, width // heads, width)
            shapes |= norm(f"{block}.ln2")
            shapes[f"{block}.mlp.W_in"] = (width, neurons)
            shapes[f"{block}.mlp.W_out"] = (neurons, width)
        return shapes | norm("ln_final") | {W_U: (width, order)}

    @classmethod
    def initial(
        cls, name: str, shape: tuple[int, ...], settings: Settings, random: np.random.Generator
    ) -> NDArray[np.float64]:
        if _is_norm(name):
            return np.ones(shape) if name.endswith(".w") else np.zeros(shape)
        return super().initial(name, shape, settings, random)

    @property
    def embedding(self) -> Tensor:
        return self.weights[W_E][..., :-1, :]

    @property
    def layers(self) -> int:
        return _count_layers(self.weights.keys())

    def tokens(self, embedding: Tensor, a: Tensor, b: Tensor) -> Tensor:
        """[pair, position, width]: the embeddings of a, b and "="."""
        import torch

        equals = self.weights[W_E][-1].expand(len(a), -1)
        return torch.stack([embedding.index_select(0, a), embedding.index_select(0, b), equals], dim=1)

    def forward(self, embedding: Tensor, a: Tensor, b: Tensor, site: Site) -> Tensor:
        x = self.tokens(embedding, a, b) + self.weights[W_POS]  # [pair, position, width]
        for layer in range(self.layers):
            block = f"blocks.{layer}"
            x = site(f"{block}.resid_pre", x)
            # Only "=" is read in the end, so the last layer works out no other position.
            wanted = 1 if layer == self.layers - 1 else x.shape[1]
            attended = self._attention(f"{block}.attn", self._norm(f"{block}.ln1", x), wanted, site)
            x = site(f"{block}.resid_mid", x[:, -wanted:] + attended)
            computed = self._mlp(f"{block}.mlp", self._norm(f"{block}.ln2", x), site)
            x = site(f"{block}.resid_post", x + computed)
        return self._biased(B_U, self._norm("ln_final", x[:, -1]) @ self.weights[W_U])

    def _attention(self, name: str, x: Tensor, wanted: int, site: Site) -> Tensor:
        """What the heads write at the last `wanted` positions."""
        import torch

        def project(part: str, rows: Tensor) -> Tensor:
            projected = torch.einsum("ptw,hwk->pthk", rows, self.weights[f"{name}.W_{part}"])
            return site(f"{name}.{part.lower()}", self._biased(f"{name}.b_{part}", projected))

        q, k, v = project("Q", x[:, -wanted:]), project("K", x), project("V", x)  # [pair, position, head, head_size]
        # Over three positions, multiplying and summing is quicker than a batch of tiny matrix products.
        scores = (q[:, :, None] * k[:, None]).sum(-1) * q.shape[-1] ** -0.5  # [pair, query, key, head]
        future = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device).triu(1)[-wanted:]
        pattern = scores.masked_fill(future[..., None], -torch.inf).softmax(2)
        pattern = site(f"{name}.pattern", pattern.permute(0, 3, 1, 2))  # [pair, head, query, key]
        z = site(f"{name}.z", (pattern.permute(0, 2, 3, 1)[..., None] * v[:, None]).sum(2))
        written = z.flatten(-2) @ self.weights[f"{name}.W_O"].flatten(0, 1)
        return site(f"{name}.out", self._biased(f"{name}.b_O", written))

    def _mlp(self, name: str, x: Tensor, site: Site) -> Tensor:
        pre = site(f"{name}.pre", self._biased(f"{name}.b_in", x @ self.weights[f"{name}.W_in"]))
        post = site(f"{name}.post", self.activate(pre))
        return site(f"{name}.out", self._biased(f"{name}.b_out", post @ self.weights[f"{name}.W_out"]))

    def _norm(self, name: str, x: Tensor) -> Tensor:
        from torch.nn.functional import layer_norm

        if f"{name}.w" not in self.weights:
            return x
        return layer_norm(x, x.shape[-1:], self.weights[f"{name}.w"], self.weights.get(f"{name}.b"), NORM_EPSILON)

    def _biased(self, bias: str, x: Tensor) -> Tensor:
        return x + self.weights[bias] if bias in self.weights else x

    @classmethod
    def folds(cls, weight_names: Collection[str]) -> bool:
        return _count_layers(weight_names) == 1 and not any(map(_is_norm, weight_names))

    def fold(self, embedding: Tensor | None = None) -> Tables:
        from model.engines.fold import fold_transformer

        return fold_transformer(self.weights, embedding) if self.has_fold else super().fold(embedding)

    @property
    def description(self) -> str:
        depth = "" if self.layers == 1 else f"{self.layers}-layer "
        return f"{depth}transformer" + (" with LayerNorm" if any(map(_is_norm, self.weights)) else "")


def _count_layers(weight_names: Collection[str]) -> int:
    return sum(name.endswith(".attn.W_Q") for name in weight_names)


def _is_norm(weight_name: str) -> bool:
    return weight_name.rpartition(".")[0].endswith(_NORMS)
