"""The architectures: each is a subclass of `Network` in a file of its own, and a line of the registry below.

Their declarations are read by commands that never run a network, so these files import torch only inside
the functions that need it.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from algebra.verified import InputError
from model.architectures.mlp import MLP
from model.architectures.network import Activations, Network, Site
from model.architectures.transformer import Transformer

if TYPE_CHECKING:
    from torch import Tensor

    from model.settings import Settings

__all__ = ["ARCHITECTURES", "MLP", "Activations", "Network", "Site", "Transformer", "build_network", "register"]

ARCHITECTURES: dict[str, type[Network]] = {
    Transformer.name: Transformer,
    MLP.name: MLP,
}
_BUILT_IN = dict(ARCHITECTURES)


def register[NetworkClass: type[Network]](network_class: NetworkClass) -> NetworkClass:
    """A class decorator that makes `Settings(architecture=network_class.name)` build that class.

    Registering a name again replaces the earlier class, as when a notebook's cell is run again.
    """
    name = getattr(network_class, "name", "")
    if not (name.isidentifier() and name.islower()):
        raise InputError(f'{network_class.__name__} needs a name in lower case, such as name = "bilinear"')
    if _BUILT_IN.get(name, network_class) is not network_class:
        raise InputError(f"{name!r} is the name of a built-in architecture: choose another")
    ARCHITECTURES[name] = network_class
    return network_class


def build_network(settings: "Settings", weights: Mapping[str, "Tensor"]) -> Network:
    """The network of the settings' architecture that has these weights."""
    own = {setting.name: getattr(settings, setting.name) for setting in settings.network_class.declared}
    return settings.network_class(weights, settings.activation, own)
