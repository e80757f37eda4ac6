"""Record a fixed sequence of torch operations once, and play it again on the same memory.

This is for a processor what a CUDA graph is for a GPU. The fold and its gradient are about a hundred small
operations, and cost more in autograd, views and allocation than in arithmetic. On a tape all three vanish.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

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
            self._steps.append(_again(func.overloadpacket, _untracked(args), kwargs or {}, result.detach()))
        return result

    def play(self) -> None:
        for step in self._steps:
            step()


def _untracked(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_untracked(item) for item in value]
    return value.detach() if isinstance(value, Tensor) else value


def _again(operation: Any, args: list[Any], kwargs: dict[str, Any], out: Tensor) -> Callable[[], Any]:
    if operation in (aten.mm, aten.bmm):
        if args[0].shape[-1] == 1:
            return partial(torch.mul, *args, out=out)
        # NumPy's OpenBLAS is quicker than torch's MKL on small products, most of all on AMD processors.
        return partial(np.matmul, args[0].numpy(), args[1].numpy(), out=out.numpy())
    if operation in (aten.clone, aten.copy_):
        return partial(np.copyto, out.numpy(), args[-1].numpy())
    return partial(getattr(torch, operation.__name__), *args, **kwargs, out=out)
