"""The same training step as others would write it: in plain PyTorch, with `torch.compile`, and in JAX with optax.

The two tuned peers compute only the last position, work out the token "=" once, compile the step, and take the pairs
in chunks. Like the plain one, they do each pair's own arithmetic: they do not fold.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from algebra.verified import VerifiedGroup
from benchmarks.plain import mlp_logits, transformer_logits
from model.architectures.transformer import W_E, W_IN, W_K, W_O, W_OUT, W_POS, W_Q, W_U, W_V
from model.settings import ADAM_EPSILON, Settings
from model.training.split import Split
from model.weights import Flat, named, weight_shapes

TORCH_CHUNK, JAX_CHUNK = 4096, 512  # the most pairs at once: the quickest of the sizes tried from 256 to 4,096


class Batch(NamedTuple):
    """Each is [chunk, pair]. A pair's share of the mean is zero if it only pads the last chunk."""

    a: Any
    b: Any
    answers: Any
    shares: Any


def in_chunks(group: VerifiedGroup, positions: np.ndarray, most: float) -> Batch:
    chunks = max(1, math.ceil(len(positions) / most))
    padding = (0, -len(positions) % chunks)
    shares = np.pad(np.full(len(positions), 1 / len(positions), dtype=np.float32), padding).reshape(chunks, -1)
    positions = np.pad(positions, padding).reshape(chunks, -1)
    return Batch(*np.divmod(positions, group.order), group.table.ravel()[positions].astype(np.int64), shares)


def last_position_logits(xp: Any, activation: str, w: Mapping[str, Any], a: Any, b: Any) -> Any:
    """Written once for both libraries: `xp` is torch or jax.numpy."""
    if activation not in ("relu", "quadratic"):
        raise ValueError(f"the peers have no activation {activation!r}")

    def activate(pre: Any) -> Any:
        return pre * pre if activation == "quadratic" else xp.where(pre > 0, pre, 0)

    if "W" in w:  # the MLP
        left, right = (w["W_E"], w["W_E"]) if "W_E" in w else (w["W_x"], w["W_y"])
        return activate(xp.concatenate([left[a], right[b]], axis=1) @ w["W"]) @ w["W_U"]

    heads, width, head_size = w[W_Q].shape

    def project(name: str, x: Any) -> Any:
        return (x @ w[name].swapaxes(0, 1).reshape(width, -1)).reshape(-1, heads, head_size)

    equals = w[W_E][-1:] + w[W_POS][2]
    positions = [w[W_E][a] + w[W_POS][0], w[W_E][b] + w[W_POS][1], equals]
    query = project(W_Q, equals) * head_size**-0.5
    # With three keys, sums of products fuse into one loop, where batches of tiny matrix products would not.
    scores = [(project(W_K, x) * query).sum(-1)[..., None] for x in positions]
    top = xp.maximum(xp.maximum(scores[0], scores[1]), scores[2])
    top = top.detach() if xp is torch else _jax().lax.stop_gradient(top)
    weights = [xp.exp(score - top) for score in scores]
    z = sum(weight / sum(weights) * project(W_V, x) for weight, x in zip(weights, positions, strict=True))
    x = equals + z.reshape(-1, width) @ w[W_O].reshape(width, width)
    return (x + activate(x @ w[W_IN]) @ w[W_OUT]) @ w[W_U]


class Peer(Protocol):
    """Built from a group and settings. Each call returns only when its work is done."""

    def start(self, weights: Flat, split: Split) -> None:
        """Take these weights, with a fresh optimiser."""

    def step(self) -> None: ...

    def evaluate(self) -> tuple[float, float]:
        """The test loss and accuracy."""

    def weights(self) -> Flat: ...


class TorchPeer:
    def __init__(self, group: VerifiedGroup, settings: Settings, tuned: bool) -> None:
        self._group, self._settings, self._tuned = group, settings, tuned
        logits: Callable[..., torch.Tensor] = transformer_logits
        if tuned:
            logits = partial(last_position_logits, torch, settings.activation)
        elif settings.architecture == "mlp":
            logits = partial(mlp_logits, activation=settings.activation)

        def scores(w: Mapping[str, torch.Tensor], a: Any, b: Any, answers: Any, shares: Any, judge: bool) -> Any:
            found = logits(w, a, b)
            loss = (cross_entropy(found, answers, reduction="none") * shares).sum()
            return torch.stack([loss, ((found.argmax(-1) == answers) * shares).sum()]) if judge else loss

        if tuned:
            torch.compiler.reset()  # or after a few shapes it would stop compiling
        self._scores = torch.compile(scores, fullgraph=True, dynamic=False) if tuned else scores

    def start(self, weights: Flat, split: Split) -> None:
        settings, most = self._settings, TORCH_CHUNK if self._tuned else math.inf
        arrays = named(weights, weight_shapes(settings, self._group.order))
        self._weights = {name: torch.tensor(array, requires_grad=True) for name, array in arrays.items()}
        self._train, self._test = (
            list(zip(*map(torch.tensor, in_chunks(self._group, pairs, most)), strict=True))
            for pairs in (split.train, split.test)
        )
        self._optimiser = torch.optim.AdamW(
            self._weights.values(),
            settings.learning_rate,
            (settings.beta1, settings.beta2),
            ADAM_EPSILON,
            settings.weight_decay,
            fused=self._tuned,
        )

    def step(self) -> None:
        self._optimiser.zero_grad()
        for chunk in self._train:
            self._scores(self._weights, *chunk, judge=False).backward()
        self._optimiser.step()

    @torch.no_grad()
    def evaluate(self) -> tuple[float, float]:
        loss, accuracy = sum(self._scores(self._weights, *chunk, judge=True) for chunk in self._test)
        return float(loss), float(accuracy)

    def weights(self) -> Flat:
        return np.concatenate([weight.detach().numpy().ravel() for weight in self._weights.values()])


def _jax() -> Any:
    import jax

    return jax


class JaxPeer:
    """The whole step is one compiled function, which updates its state in place."""

    def __init__(self, group: VerifiedGroup, settings: Settings) -> None:
        import optax

        jax = _jax()
        self._group, self._shapes = group, weight_shapes(settings, group.order)
        self._optimiser = optax.adamw(
            settings.learning_rate, settings.beta1, settings.beta2, ADAM_EPSILON, weight_decay=settings.weight_decay
        )

        def scores(w: Any, chunk: Batch) -> Any:
            logits = last_position_logits(jax.numpy, settings.activation, w, chunk.a, chunk.b)
            losses = optax.softmax_cross_entropy_with_integer_labels(logits, chunk.answers)
            return (losses * chunk.shares).sum(), ((logits.argmax(-1) == chunk.answers) * chunk.shares).sum()

        def step(w: Any, state: Any, batch: Batch) -> Any:
            def add_chunk(sums: Any, chunk: Batch) -> Any:
                gradient, _ = jax.grad(scores, has_aux=True)(w, chunk)
                return jax.tree.map(jax.numpy.add, sums, gradient), None

            gradient, _ = jax.lax.scan(add_chunk, jax.tree.map(jax.numpy.zeros_like, w), batch)
            updates, state = self._optimiser.update(gradient, state, w)
            return optax.apply_updates(w, updates), state

        self._step = jax.jit(step, donate_argnums=(0, 1))
        self._scores = jax.jit(lambda w, batch: jax.lax.map(partial(scores, w), batch))

    def start(self, weights: Flat, split: Split) -> None:
        on_device = partial(_jax().tree.map, _jax().numpy.array)
        self._weights = on_device(named(weights, self._shapes))
        self._state = self._optimiser.init(self._weights)
        self._train, self._test = (on_device(in_chunks(self._group, x, JAX_CHUNK)) for x in (split.train, split.test))

    def step(self) -> None:
        self._weights, self._state = _jax().block_until_ready(self._step(self._weights, self._state, self._train))

    def evaluate(self) -> tuple[float, float]:
        losses, accuracies = self._scores(self._weights, self._test)
        return float(np.sum(np.asarray(losses))), float(np.sum(np.asarray(accuracies)))

    def weights(self) -> Flat:
        return np.concatenate([np.asarray(self._weights[name]).ravel() for name in self._shapes])


PEERS: dict[str, Callable[[VerifiedGroup, Settings], Peer]] = {
    "plain": partial(TorchPeer, tuned=False),
    "compile": partial(TorchPeer, tuned=True),
    "jax": JaxPeer,
}
