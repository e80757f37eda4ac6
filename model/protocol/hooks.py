"""Reaching into someone's module: finding its parts by name, and watching or replacing what passes through them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import count
from typing import Any

import torch
from torch import Tensor, nn

from algebra.verified import InputError

_WRAPPER = "._original_component"  # TransformerLens wraps each part so, and leaves this out of its names


def _attribute(root: nn.Module, name: str) -> Any:
    found: Any = root
    for part in name.split("."):
        found = getattr(found, part, None)
    return found


def _missing(kind: str, name: str, known: list[str]) -> InputError:
    known = list(dict.fromkeys(x.replace(_WRAPPER, "") for x in known if x))
    nearest = known if len(known) <= 12 else get_close_matches(name, known, n=8, cutoff=0)
    among = "it has" if nearest is known else "the nearest names are"
    return InputError(f"the module has no {kind} {name!r}; {among} {', '.join(nearest)}")


def submodules(root: nn.Module, names: Sequence[str]) -> Iterator[tuple[str, nn.Module]]:
    """The named submodules, in order. A `*` in a name stands for each layer's number in turn."""
    for pattern in names:
        for layer in count() if "*" in pattern else [0]:
            name = pattern.replace("*", str(layer))
            found = _attribute(root, name)
            if isinstance(found, nn.Module):
                yield name, found
            elif layer == 0:
                raise _missing("submodule", name, [name for name, _ in root.named_modules()])
            else:
                break


def first_tensor(value: Any) -> Tensor | None:
    """What a module returns, if that is a tensor; else its `logits`, or its first member, as of a GRU's tuple."""
    if isinstance(value, Mapping):
        return first_tensor(value["logits"] if "logits" in value else list(value.values()))
    if hasattr(value, "logits"):
        return first_tensor(value.logits)
    if isinstance(value, tuple | list):
        return first_tensor(value[0]) if value else None
    return value if isinstance(value, Tensor) else None


class LastPosition:
    """Picks [pair, channel] out of a site's tensor, whose axes it learns from the first one that it sees."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._position_first: bool | None = None

    def __call__(self, value: Any, pairs: int) -> Tensor:
        """A view, so that writing to it changes the site."""
        tensor = first_tensor(value)
        if tensor is None:
            raise InputError(f"{self._name} gives a {type(value).__name__}, in which there is no tensor")
        if tensor.ndim == 2 and len(tensor) % pairs == 0:  # some models join the positions to the batch
            return tensor.unflatten(0, (pairs, -1))[:, -1]
        if tensor.ndim != 3 or pairs not in tensor.shape[:2]:
            raise InputError(
                f"{self._name} has shape {list(tensor.shape)} for {pairs} pairs, but must be [pair, channel], "
                "with or without an axis of positions"
            )
        if self._position_first is None:  # as in torch's recurrent layers, unless they are batch_first
            self._position_first = len(tensor) != pairs
        return tensor[-1] if self._position_first else tensor[:, -1]


class Tap:
    """Keeps a submodule's output, or its input, which it can also replace. Of several calls, the last counts."""

    def __init__(self, name: str, module: nn.Module, on_input: bool) -> None:
        self.name = name
        self.seen = torch.empty(0, 0)
        self._last_position = LastPosition(repr(name))
        self._pairs = self._calls = self._calls_in_a_pass = 0
        self._patch: tuple[Tensor, Tensor] | None = None
        if on_input:
            module.register_forward_pre_hook(self._on_input)
        else:
            module.register_forward_hook(self._on_output)

    def begin(self, pairs: int, patch: tuple[Tensor, Tensor] | None = None) -> None:
        """`patch` is the values to put in, and a mask of where, each [pair, channel]."""
        self._pairs, self._patch, self._calls = pairs, patch, 0

    def end(self) -> Tensor:
        if not self._calls:
            raise InputError(f"the module's forward pass never calls {self.name!r}")
        self._calls_in_a_pass = self._calls
        return self.seen

    def _on_output(self, _module: nn.Module, _arguments: Any, output: Any) -> None:
        self._calls += 1
        self.seen = self._last_position(output, self._pairs).clone()  # the activation may work in place

    def _on_input(self, _module: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        self._calls += 1
        if not arguments or not isinstance(arguments[0], Tensor):
            raise InputError(f"{self.name!r} must be called with the neurons as its first argument")
        given = arguments[0].clone()
        self.seen = self._last_position(given, self._pairs)
        if self._patch is not None and self._calls == self._calls_in_a_pass:
            values, where = self._patch
            self.seen.copy_(torch.where(where, values, self.seen))
        return (given, *arguments[1:])


class EmbeddingTable:
    """A table of a module's, whose first rows can be replaced for one pass.

    An unembedding that is tied to the table keeps its own values, since an edit is to what the model reads.
    """

    def __init__(self, root: nn.Module, name: str, order: int) -> None:
        self._owner, self._key = self._find(root, name)
        self._whole: Tensor = getattr(self._owner, self._key)
        if self._whole.ndim != 2 or len(self._whole) < order:
            raise InputError(
                f"{name} has shape {list(self._whole.shape)}, but needs a row for each of {order} elements"
            )
        self.rows = self._whole.detach()[:order]
        self._edited = self._whole
        # A forward pass may also use an Embedding's weight to unembed, so that one is restored after each call.
        if isinstance(self._owner, nn.Embedding):
            self._owner.register_forward_pre_hook(lambda *_: self._set(self._edited))
            self._owner.register_forward_hook(lambda *_: self._set(self._whole))

    @staticmethod
    def _find(root: nn.Module, name: str) -> tuple[nn.Module, str]:
        found = _attribute(root, name)
        within = found if isinstance(found, nn.Module) else _attribute(root, name.rpartition(".")[0]) or root
        tables = [
            (owner, key)
            for owner in (within.modules() if isinstance(within, nn.Module) else ())
            for key, tensor in (*owner.named_parameters(recurse=False), *owner.named_buffers(recurse=False))
            if tensor is found or (within is found and tensor.ndim == 2)
        ]
        if not tables or (within is found and len(tables) > 1):
            raise _missing("table", name, list(root.state_dict()))
        return tables[0]

    @contextmanager
    def replaced(self, rows: Tensor) -> Iterator[None]:
        self._edited = torch.cat([rows, self._whole[len(rows) :]])
        self._set(self._edited)
        try:
            yield
        finally:
            self._set(self._whole)

    def _set(self, table: Tensor) -> None:
        store: Any = self._owner._parameters if self._key in self._owner._parameters else self._owner._buffers
        store[self._key] = table
