"""Ablating and patching: chosen neurons, heads or blocks take other values, and the pass goes on from those."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from algebra.verified import Block, InputError, VerifiedGroup
from model.architectures.network import Network, Site, site_kind
from model.probing.trace import Operands, Trace, group_of_order, one_pass, site_examples, trace, whole_numbers

# The kind of site at which each unit is edited, and the axis that counts those units.
_UNITS = {"neurons": ("post", -1), "heads": ("z", -2)}


class Choice:
    """The parts of a network that an intervention replaces."""

    def __init__(self, network: Network, neurons: Any, heads: Any, blocks: Any, group: VerifiedGroup | None) -> None:
        self.network = network
        examples = site_examples(network)
        # By site, a mask that broadcasts against the site's value.
        self.masks = _unit_masks(examples, "neurons", neurons) | _unit_masks(examples, "heads", heads)
        # [element, feature]: the chosen blocks' part of the embedding.
        self.in_blocks = _block_part(network, _listed(blocks), group)

    def replacing(self, values: Mapping[str, Tensor]) -> Site:
        """The edit that gives the chosen units these values."""
        return lambda name, own: own.where(~self.masks[name], values[name]) if name in self.masks else own


def ablate(choice: Choice, to: str, operands: Operands, sites: Collection[str] | None) -> Trace:
    network = choice.network
    embedding = network.embedding - choice.in_blocks
    if to == "mean":
        embedding = embedding + choice.in_blocks.mean(0)  # which is zero for all blocks but that of the constants
        edit = choice.replacing(_means(network, choice.masks))
    elif to == "zero":
        edit = choice.replacing(dict.fromkeys(choice.masks, embedding.new_zeros(())))
    else:
        raise InputError(f"to must be 'mean' or 'zero', not {to!r}")
    return trace(network, operands, sites, lambda span: one_pass(network, embedding, operands.part(span), edit))


def patch(choice: Choice, source: Any, operands: Operands, sites: Collection[str] | None) -> Trace:
    network, own = choice.network, choice.network.embedding
    sources = _sources(source, network.order, len(operands.a))

    def patched_pass(span: slice) -> dict[str, Tensor]:
        donors = sources.part(span)
        edit = choice.replacing(one_pass(network, own, donors) if choice.masks else {})
        # An element is patched differently in each pair, so every operand gets a row of the embedding to itself.
        elements = torch.cat(operands.part(span))
        rows = own[elements] - choice.in_blocks[elements] + choice.in_blocks[torch.cat(donors)]
        return one_pass(network, rows, Operands(*torch.arange(len(rows)).chunk(2)), edit)

    return trace(network, operands, sites, patched_pass)


def _sources(source: Any, order: int, count: int) -> Operands:
    if not isinstance(source, tuple) or len(source) != 2:
        raise InputError("source must be a tuple (a, b) of two elements, or of two arrays of elements")
    sources = Operands.of(order, *source)
    if len(sources.a) not in (1, count):
        raise InputError(f"source must hold one pair, or one for each of the {count:,} pairs, not {len(sources.a):,}")
    return Operands(sources.a.expand(count), sources.b.expand(count))


def _means(network: Network, names: Collection[str]) -> dict[str, Tensor]:
    """Each site's mean over all pairs, in the intact network."""
    if not names:
        return {}
    everything, embedding = Operands.of(network.order), network.embedding
    sums: dict[str, Any] = dict.fromkeys(names, 0)
    for span in everything.spans():
        values = one_pass(network, embedding, everything.part(span))
        for name in names:
            sums[name] += values[name].sum(0, dtype=torch.float64)
    return {name: (total / len(everything.a)).to(embedding.dtype) for name, total in sums.items()}


def _listed(given: Any) -> list[Any]:
    """One item, or any collection of them, as a list."""
    given = given.tolist() if isinstance(given, Tensor | np.ndarray) else given
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _unit_masks(examples: Mapping[str, Tensor], units: str, chosen: Any) -> dict[str, Tensor]:
    """`chosen` is a list of units, or a dict of such lists by layer."""
    if not isinstance(chosen, Mapping) and not _listed(chosen):
        return {}
    kind, axis = _UNITS[units]
    layers = [name for name in examples if site_kind(name) == kind]
    if not layers:
        raise InputError(f"the network has no {units}")
    sizes = [examples[name].shape[axis] for name in layers]
    mask = torch.zeros(sum(sizes), dtype=torch.bool)
    by_layer = mask.split(sizes)  # views of the mask
    if isinstance(chosen, Mapping):
        for layer, numbers in chosen.items():
            within = by_layer[int(whole_numbers(layer, len(layers), "layers"))]
            within[_unit_numbers(numbers, len(within), units)] = True
    else:
        mask[_unit_numbers(chosen, len(mask), units)] = True
    trailing = [1] * (-1 - axis)
    return {name: part.view(-1, *trailing) for name, part in zip(layers, by_layer, strict=True) if part.any()}


def _unit_numbers(chosen: Any, count: int, units: str) -> Tensor:
    numbers = _listed(chosen)
    if any(isinstance(number, Iterable) for number in numbers):
        raise InputError(f"{units} must be a list of numbers, or a dict of such lists by layer, such as {{1: [0, 2]}}")
    return whole_numbers(numbers, count, units)


def _block_part(network: Network, blocks: list[Any], group: VerifiedGroup | None) -> Tensor:
    embedding = network.embedding
    if not blocks:
        return torch.zeros_like(embedding)
    if group is None:
        raise InputError("blocks belong to a group: pass group= as well")
    group = group_of_order(group, network.order)
    numbers = {block.name: block.index for block in group.blocks}
    if unknown := [block for block in blocks if isinstance(block, str) and block not in numbers]:
        raise InputError(f"{group.label} has no block {unknown[0]!r}; its blocks are {', '.join(numbers)}")
    indices = [block.index if isinstance(block, Block) else numbers.get(block, block) for block in blocks]
    columns = np.isin(group.block_of_column, whole_numbers(indices, len(group.blocks), "blocks").numpy())
    basis = torch.tensor(group.basis[:, columns])
    return (basis @ (basis.T @ embedding.double())).to(embedding.dtype)
