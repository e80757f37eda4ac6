"""The metadata that lets a file of our weights be read alone."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from algebra.verified import InputError
from model.architectures import ARCHITECTURES, Network, build_network
from model.settings import Settings, declared_settings
from model.weights import weight_shapes

if TYPE_CHECKING:
    from torch import Tensor


def network_metadata(settings: Settings, order: int) -> dict[str, str]:
    """The network's settings and its group's order. Nothing about training, so equal networks give equal files."""
    described = settings.of_network() | {"neurons": settings.neuron_count, "order": order}
    return {name: str(value) for name, value in described.items()}


def stored_network(tensors: Mapping[str, Tensor], metadata: Mapping[str, str]) -> Network | None:
    """The network in a file with `network_metadata`, or None if the file's metadata is of another kind."""
    if not {"architecture", "activation", "width", "neurons", "order"} <= metadata.keys():
        return None
    if metadata["architecture"] not in ARCHITECTURES:
        raise InputError(f"the architecture {metadata['architecture']!r} is not registered: import its file first")
    declared = declared_settings()
    try:
        record = {name: declared[name].kind(text) for name, text in metadata.items() if name in declared}
        order = int(metadata["order"])
    except ValueError as error:
        raise InputError(f"the file's metadata is damaged: {error}") from error
    settings = Settings.from_stored(record)
    shapes = weight_shapes(settings, order)
    for name in sorted(shapes.keys() | tensors.keys()):
        if name not in tensors or tuple(tensors[name].shape) != shapes.get(name):
            raise InputError(f"the weight {name!r} does not fit the file's own metadata")
    return build_network(settings, {name: tensors[name] for name in shapes})
