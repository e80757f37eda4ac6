"""What the instruments ask of a model, and two adapters: for an array of logits, and for any `torch.nn.Module`."""

from collections.abc import Callable
from typing import Protocol

from torch import Tensor

from model.architectures import Activations, Network
from model.protocol.logits import LogitsModel, logit_cube
from model.protocol.module import ModuleModel

__all__ = ["LogitsModel", "Model", "ModuleModel", "logit_cube", "neuron_patcher"]


class Model(Protocol):
    """Anything that multiplies. `Network`, `LogitsModel` and `ModuleModel` are those that ship."""

    @property
    def embedding(self) -> Tensor:
        """[element, feature]: all that the model knows of an element."""

    def run(self, pairs: Tensor | None = None, embedding: Tensor | None = None) -> Activations:
        """Run the pairs at positions a * n + b (or all), with the given table in place of `embedding`.

        A site that the model does not expose has no columns.
        """


def neuron_patcher(model: Model) -> Callable[[Tensor, Tensor], Tensor] | None:
    """The model's map from (post-activations, pairs) to logits, if it has one."""
    if not isinstance(model, Network) or hasattr(model, "logits_given"):
        return getattr(model, "logits_given", None)
    if not model.has_fold:
        return None
    readout = model.fold().readout

    def logits_given(post: Tensor, pairs: Tensor) -> Tensor:
        intact = model.run(pairs)
        return (intact.logits - intact.mlp_logits) + post @ readout

    return logits_given
