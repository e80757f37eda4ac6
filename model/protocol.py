"""What the instruments ask of a model, and an adapter that gets it from any `torch.nn.Module`."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.func import functional_call

from algebra.verified import InputError
from model.architectures import Activations, Network


class Model(Protocol):
    """Anything that multiplies. `Network`, `LogitsModel` and `ModuleModel` are those that ship."""

    @property
    def embedding(self) -> Tensor:
        """[element, feature]: all that the model knows of an element."""

    def run(self, pairs: Tensor | None = None, embedding: Tensor | None = None) -> Activations:
        """Run the pairs at positions a * n + b (or all), with the given table in place of `embedding`.

        A site that the model does not expose has no columns.
        """


def logit_cube(logits: Any) -> NDArray[np.float32]:
    """Logits [a, b, c] or [pair, c], from NumPy, torch, JAX or lists, as a checked array [a, b, c].

    One operand may have one token fewer than the other, as a divisor does, and there may be spare outputs.
    """
    if isinstance(logits, Tensor):
        logits = logits.detach().to("cpu", torch.float32)
    try:
        array = np.asarray(logits)
    except ValueError as error:
        raise InputError("the logits must be one array, with rows of equal length") from error
    given = list(array.shape)
    if array.ndim == 2 and (n := math.isqrt(len(array))) ** 2 == len(array):
        array = array.reshape(n, n, given[1])
    if array.ndim != 3 or abs(array.shape[0] - array.shape[1]) > 1 or not 0 < min(array.shape[:2]) <= array.shape[2]:
        raise InputError(
            f"the logits have shape {given}, but must be [a, b, c], or [pair, c] with the pair (a, b) in row "
            "a * n + b: all pairs, at the last position, with an output for every element"
        )
    if not np.can_cast(array.dtype, np.float32, "same_kind"):
        raise InputError(f"the logits must be real numbers, not {array.dtype}")
    with np.errstate(over="ignore"):
        cube = array.astype(np.float32, copy=False)
    for a, plane in enumerate(cube):
        if not np.isfinite(plane).all():
            b, c = np.argwhere(~np.isfinite(plane))[0]
            raise InputError(f"the logits must be finite, but that of {c} for the pair ({a}, {b}) is {plane[b, c]}")
    return cube


class LogitsModel:
    """A model of which only the logits are known, from an array [a, b, c] or [pair, c].

    It has no embedding and no neurons, so the instruments that need those decline.

    >>> LogitsModel(np.zeros((25, 5)))
    <LogitsModel: 5 x 5 pairs, 5 outputs>
    """

    def __init__(self, logits: Any) -> None:
        self.logits = logit_cube(logits)  # [a, b, c]
        if self.logits.shape[0] != self.logits.shape[1]:
            raise InputError(f"the logits have shape {list(self.logits.shape)}: a and b must have the same tokens")

    def __repr__(self) -> str:
        return "<LogitsModel: {} x {} pairs, {} outputs>".format(*self.logits.shape)

    @property
    def embedding(self) -> Tensor:
        return torch.empty(len(self.logits), 0)

    def run(self, pairs: Tensor | None = None, embedding: Tensor | None = None) -> Activations:
        n = len(self.logits)
        a, b = np.divmod(np.arange(n * n) if pairs is None else pairs.numpy(), n)
        nothing = torch.empty(len(a), 0)
        return Activations(nothing, nothing, nothing, torch.from_numpy(self.logits[a, b]))


class ModuleModel:
    """A frozen copy of a module, seen as a `Model` of a group with `order` elements.

    embedding: the name of the embedding table or its `nn.Embedding`, or several such names. Rows after
        the first `order` (an "=" token, say) are left alone.
    hidden: the name of the submodule whose output is the neurons' pre-activations.
    readout: the name of the submodule whose input is their post-activations.
    inputs: turns the operands, two integer vectors, into the module's arguments.

    Where a tensor has a position axis, [pair, position, channel], the last position is read.
    """

    def __init__(
        self,
        module: nn.Module,
        order: int,
        embedding: str | Sequence[str],
        hidden: str | None = None,
        readout: str | None = None,
        inputs: Callable[[Tensor, Tensor], tuple[Any, ...]] = lambda a, b: (a, b),
    ) -> None:
        self._module = copy.deepcopy(module).to("cpu", torch.float32).eval().requires_grad_(False)
        self._order, self._inputs = order, inputs
        self._tables = dict(map(self._table, [embedding] if isinstance(embedding, str) else embedding))
        self._seen: dict[str, Tensor] = {}
        self._patch: Tensor | None = None
        if hidden is not None:
            self._submodule(hidden).register_forward_hook(self._on_hidden)
        if readout is not None:
            self._submodule(readout).register_forward_pre_hook(self._on_readout)

    @property
    def embedding(self) -> Tensor:
        return torch.cat([table[: self._order] for table in self._tables.values()], dim=-1)

    def run(self, pairs: Tensor | None = None, embedding: Tensor | None = None) -> Activations:
        n = self._order
        pairs = torch.arange(n * n) if pairs is None else pairs
        embedding = self.embedding if embedding is None else embedding
        parts = embedding.split([table.shape[1] for table in self._tables.values()], dim=-1)
        tables = {
            name: torch.cat([part, table[n:]]) for (name, table), part in zip(self._tables.items(), parts, strict=True)
        }
        self._seen = dict.fromkeys(("pre", "post"), torch.empty(len(pairs), 0))
        # Untied, so that an unembedding which shares the table keeps its own values.
        output = functional_call(self._module, tables, self._inputs(pairs // n, pairs % n), tie_weights=False)
        logits = _last_position(output)[:, :n]
        return Activations(self._seen["pre"], self._seen["post"], logits, logits)

    def logits_given(self, post: Tensor, pairs: Tensor) -> Tensor:
        """The logits when the post-activations are replaced."""
        self._patch = post
        try:
            return self.run(pairs).logits
        finally:
            self._patch = None

    def _on_hidden(self, _module: nn.Module, _arguments: Any, output: Tensor) -> None:
        self._seen["pre"] = _last_position(output).clone()  # the activation may work in place

    def _on_readout(self, _module: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        post = arguments[0].clone()
        if self._patch is not None:
            _last_position(post).copy_(self._patch)
        self._seen["post"] = _last_position(post)
        return (post, *arguments[1:])

    def _submodule(self, name: str) -> nn.Module:
        modules = dict(self._module.named_modules())
        if name not in modules:
            raise InputError(f"the module has no submodule {name!r}; it has {', '.join(list(modules)[1:])}")
        return modules[name]

    def _table(self, name: str) -> tuple[str, Tensor]:
        state = self._module.state_dict()
        key = name if name in state else f"{name}.weight"
        if key not in state:
            raise InputError(f"the module has no table {name!r}; it has {', '.join(state)}")
        if state[key].ndim != 2 or len(state[key]) < self._order:
            shape = list(state[key].shape)
            raise InputError(f"{key} has shape {shape}, but needs a row for each of {self._order} elements")
        return key, state[key]


def _last_position(tensor: Tensor) -> Tensor:
    return tensor[:, -1] if tensor.ndim == 3 else tensor


def neuron_patcher(model: Model) -> Callable[[Tensor, Tensor], Tensor] | None:
    """The model's map from (post-activations, pairs) to logits, if it has one."""
    if not isinstance(model, Network):
        return getattr(model, "logits_given", None)
    if not model.has_fold:
        return None
    readout = model.fold().readout

    def logits_given(post: Tensor, pairs: Tensor) -> Tensor:
        intact = model.run(pairs)
        return (intact.logits - intact.mlp_logits) + post @ readout

    return logits_given
