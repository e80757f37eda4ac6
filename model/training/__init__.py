"""Training: a seed's split and state, the rules that stop it, and the loop.

`train` is imported on first use, so that reading a stored run does not load torch.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from model.training.loop import train

__all__ = ["train"]


def __getattr__(name: str) -> Any:
    if name != "train":
        raise AttributeError(f"module 'model.training' has no attribute {name!r}")
    from model.training.loop import train

    return train
