"""Any `torch.nn.Module`, as a model that the instruments can read."""

import copy
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, cast

import torch
from torch import Tensor, nn

from algebra.verified import InputError
from model.architectures import Activations
from model.protocol.hooks import EmbeddingTable, LastPosition, Tap, submodules
from model.settings import require_whole_number

_PROBE_PAIRS = 61  # a prime, and more than any input's positions, so that the axis of pairs is known by its size
_LINEAR = 1e-3  # the error, relative to the logits, that rounding can explain in a readout that is linear

Names = str | Sequence[str] | None


def _names(given: Names) -> list[str]:
    names = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError('give each part by its name in module.named_modules(), such as "embed", and not as itself')
    return cast(list[str], names)


class ModuleModel:
    """A frozen copy of a module, seen as a `Model` of a group with `order` elements.

    embedding: the name of the embedding table or its `nn.Embedding`, or several such names. Rows after
        the first `order` (an "=" token, say) are left alone.
    hidden: the name of the submodule whose output is the neurons' pre-activations.
    readout: the name of the submodule whose input is their post-activations.
    inputs: turns the operands, two integer vectors, into the module's arguments: a tensor, a tuple or a dict.

    All three names are optional. `hidden` and `readout` may each be a list, or have `*` for the layer's number, and
    the neurons then come layer after layer. The module may return a tensor, a tuple that begins with one, or anything
    with `logits`. Where there are positions, the last is read.

    `mlp_logits` is what the neurons add to the logits. It has no columns unless the logits are found to be linear in
    the neurons, as they are not after a LayerNorm.

    >>> net = nn.Sequential(nn.Embedding(5, 8), nn.Flatten(), nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 5))
    >>> ModuleModel(net, 5, "0", "2", "4", inputs=lambda a, b: torch.stack([a, b], 1))
    <Sequential for order 5: 8 features of embedding, 32 neurons>
    """

    def __init__(
        self,
        module: nn.Module,
        order: int,
        embedding: Names = None,
        hidden: Names = None,
        readout: Names = None,
        inputs: Callable[[Tensor, Tensor], Any] = lambda a, b: (a, b),
    ) -> None:
        order = require_whole_number("the order, which is the number of elements,", order, 1, 2**31)
        self._module = copy.deepcopy(module).to("cpu").float().eval().requires_grad_(False)
        self._order, self._inputs = order, inputs
        self._tables = [EmbeddingTable(self._module, name, order) for name in _names(embedding)]
        self._hidden = [Tap(*named, on_input=False) for named in submodules(self._module, _names(hidden))]
        self._readouts = [Tap(*named, on_input=True) for named in submodules(self._module, _names(readout))]
        self._last_position = LastPosition("the module's output")
        self._linear_readout: Tensor | None = None

        probe = torch.randint(order**2, (_PROBE_PAIRS,), generator=torch.Generator().manual_seed(0))
        found = self._checked_pass(probe)
        self._neurons = max(found.pre.shape[1], found.post.shape[1])
        self._layer_sizes = [tap.seen.shape[1] for tap in self._readouts]
        self.logits_given = self._logits_given if self._readouts else None
        if self._readouts:
            self._linear_readout = self._find_linear_readout(probe, found)

    def __repr__(self) -> str:
        parts = f"{self.embedding.shape[1]} features of embedding, {self._neurons} neurons"
        return f"<{self.description} for order {self._order}: {parts}>"

    @property
    def description(self) -> str:
        return type(self._module).__name__

    @property
    def embedding(self) -> Tensor:
        return torch.cat([torch.empty(self._order, 0), *(table.rows for table in self._tables)], dim=-1)

    def run(self, pairs: Tensor | None = None, embedding: Tensor | None = None) -> Activations:
        return self._pass(torch.arange(self._order**2) if pairs is None else pairs, embedding)

    def _pass(
        self, pairs: Tensor, embedding: Tensor | None = None, patch: tuple[Tensor, Tensor] | None = None
    ) -> Activations:
        for tap in (*self._hidden, *self._readouts):
            tap.begin(len(pairs))
        if patch is not None:
            values, masks = (x.split(self._layer_sizes, dim=1) for x in patch)
            for tap, *part in zip(self._readouts, values, masks, strict=True):
                tap.begin(len(pairs), (part[0], part[1]))
        embedding = self.embedding if embedding is None else embedding
        widths = [table.rows.shape[1] for table in self._tables]
        with ExitStack() as edits:
            for table, rows in zip(self._tables, embedding.split(widths, -1) if widths else (), strict=True):
                edits.enter_context(table.replaced(rows))
            output = self._call(self._inputs(pairs // self._order, pairs % self._order))
        logits = self._last_position(output, len(pairs))[:, : self._order]
        nothing = torch.empty(len(pairs), 0)
        pre, post = (torch.cat([nothing, *(tap.end() for tap in taps)], 1) for taps in (self._hidden, self._readouts))
        return Activations(pre, post, nothing if self._linear_readout is None else post @ self._linear_readout, logits)

    def _call(self, arguments: Any) -> Any:
        if isinstance(arguments, Mapping):
            return self._module(**arguments)
        return self._module(arguments) if isinstance(arguments, Tensor) else self._module(*arguments)

    def _checked_pass(self, probe: Tensor) -> Activations:
        try:
            found = self._pass(probe)
        except InputError:
            raise
        except (TypeError, ValueError, IndexError, RuntimeError) as error:
            raise InputError(
                f"the module fails on its inputs ({type(error).__name__}: {error}). `inputs` makes its arguments "
                "from the operands, as in inputs=lambda a, b: torch.stack([a, b], 1)"
            ) from error
        if found.logits.shape[1] < self._order:
            raise InputError(f"the module gives {found.logits.shape[1]} logits for {self._order} elements")
        if self._hidden and self._readouts and found.pre.shape != found.post.shape:
            sizes = f"{found.pre.shape[1]} and {found.post.shape[1]}"
            raise InputError(f"hidden and readout must be the two sides of the same neurons, but they have {sizes}")
        if self._tables and torch.equal(self._pass(probe, torch.zeros_like(self.embedding)).logits, found.logits):
            raise InputError("the module never reads the table that is named as its embedding")
        if self._tables and self._first_row_reaches_others(probe, found):
            raise InputError(
                "the table that is named as the embedding does not have a row for each element: its row 0 changes "
                "the logits of pairs that do not hold element 0"
            )
        return found

    def _first_row_reaches_others(self, probe: Tensor, intact: Activations) -> bool:
        edited = self.embedding.clone()
        edited[0] = 1 - edited[0]
        others = (probe // self._order > 0) & (probe % self._order > 0)
        # Output 0 is left out, since a tied unembedding reads that row too.
        after, before = (found.logits[others, 1:] for found in (self._pass(probe, edited), intact))
        return not torch.allclose(after, before, atol=1e-4, equal_nan=True)

    def _logits_given(self, post: Tensor, pairs: Tensor) -> Tensor:
        """The logits with these post-activations. A neuron that is left as it was responds to earlier layers."""
        is_one_layer = len(self._readouts) == 1
        changed = torch.ones_like(post, dtype=torch.bool) if is_one_layer else post != self._pass(pairs).post
        return self._pass(pairs, patch=(post, changed)).logits

    def _find_linear_readout(self, probe: Tensor, intact: Activations) -> Tensor | None:
        """[neuron, output]: each neuron's effect, measured on one pair and then checked on the others."""

        def logits_with(post: Tensor, pairs: Tensor) -> Tensor:
            return self._pass(pairs, patch=(post, torch.ones_like(post, dtype=torch.bool))).logits

        size = float(intact.post.abs().max()) or 1.0
        without = logits_with(torch.zeros_like(intact.post), probe)
        alone = logits_with(size * torch.eye(self._neurons), probe[:1].expand(self._neurons))
        readout = (alone - without[0]) / size
        effect = intact.logits - without
        return readout if (intact.post @ readout - effect).norm() <= _LINEAR * effect.norm() else None
