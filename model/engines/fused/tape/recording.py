"""Record a fixed sequence of torch operations once, and play it again on the same memory.

This is for a processor what a CUDA graph is for a GPU. The fold and its gradient are about sixty small
operations, and cost more in autograd, views and allocation than in arithmetic. On a tape all three vanish.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from model.engines.fused.tape.elementwise import prepared_sum
from model.engines.fused.tape.products import prepared_product, prepared_transpose
from model.engines.fused.vectors.arrays import Floats

aten = torch.ops.aten

# These make a view or a constant, which is still right when its inputs change in place.
_SETTLED = {aten._unsafe_view, aten.zeros, aten.new_zeros}


class Tape(TorchDispatchMode):
    """`with Tape() as tape: ...` records. The operations must not depend on the values of tensors."""

    def __init__(self) -> None:
        super().__init__()
        self._steps: list[Callable[[], Any]] = []

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or torch imports its compiler, which takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if not func.is_view and func.overloadpacket not in _SETTLED:
            self._steps += _again(func.overloadpacket, _untracked(args), kwargs or {}, result.detach())
        return result

    def play(self) -> None:
        for step in self._steps:
            step()


def _untracked(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_untracked(item) for item in value]
    return value.detach() if isinstance(value, Tensor) else value


def _again(operation: Any, args: list[Any], kwargs: dict[str, Any], result: Tensor) -> list[Callable[[], Any]]:
    """Calls that do the operation again, into the same result. Torch does those that have no compiled form."""
    out = result.numpy()
    arrays: list[Any] = [x.numpy() if isinstance(x, Tensor) else x for x in args]
    # The compiled sum has at most four axes, and takes no options.
    with suppress(NotImplementedError):
        match None if kwargs else operation, arrays:
            case aten.mm | aten.bmm, [left, right]:
                return [prepared_sum(out, left, right) if left.shape[-1] == 1 else prepared_product(left, right, out)]
            case (aten.clone, [x]) | (aten.copy_, [_, x]):
                return [_prepared_copy(x, out)]
            case aten.neg, [x]:
                return [prepared_sum(out, x, -1)]
            case aten.add, [x, y]:
                return [prepared_sum(out, x, plus=y)]
            case aten.sub, [x, y]:
                return [prepared_sum(out, y, -1, plus=x)]
            case aten.mul, [x, y]:
                return [prepared_sum(out, x, y)]
            case aten.sum, [x, axes, *_] if axes:
                return [prepared_sum(out if out.ndim == x.ndim else np.expand_dims(out, axes), x, axes=axes)]
            case aten.cat, [parts, *axes]:
                axis = axes[0] if axes else 0
                places = result.split([part.shape[axis] for part in parts], axis)
                return [prepared_sum(place.numpy(), part.numpy()) for place, part in zip(places, parts, strict=True)]
    if operation in (aten.clone, aten.copy_):  # these have no `out`
        return [partial(np.copyto, out, arrays[-1])]
    return [partial(getattr(torch, operation.__name__), *args, **kwargs, out=result)]


def _prepared_copy(source: Floats, out: Floats) -> Callable[[], Any]:
    if out.ndim in (2, 3) and source.shape == out.shape:
        for given, wanted in ((source, out), (source.mT, out.mT)):
            if given.strides[-2] == wanted.strides[-1] == out.itemsize:
                return prepared_transpose(given, wanted)
    return prepared_sum(out, source)
