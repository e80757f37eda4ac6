"""The ways in which some matrices and vectors could be an MLP with one hidden layer, found from their shapes.

Each operand reaches the neurons by a route of one or two matrices: a *table* with a row for each token, and then
perhaps a *layer*. The two routes may share either. One more matrix takes the neurons to the logits.
"""

import re
from collections.abc import Iterator
from functools import partial
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from algebra.verified import InputError
from model.answers.recovery import MAX_TOKENS
from model.architectures import MLP
from model.importing.choices import Choices
from model.importing.files import Weights
from model.importing.layouts import (
    MOST_SPARE,
    Layout,
    is_unlearnt,
    listed,
    names_a_part,
    require_finite,
    unsupported,
)

_MOST_MATRICES, _MOST_VECTORS = 5, 3  # two tables, two layers and the readout; a bias for each layer and the readout
_READOUT = re.compile(r"(un|de|out|output)_?emb|(^|\.)W_U$", re.I)
_TABLE = re.compile(rf"^(?!.*({_READOUT.pattern})).*(emb|(^|\.)W_[Exy]$|wte)", re.I)
_BIAS = re.compile(r"(?i:bias|shift|offset)|(^|[._])[bB](?![a-z]{2})")  # any other vector may be a gain
# Two names that differ by one of these pairs say which is the left operand's.
_SIDES = [("l", "r"), ("left", "right"), ("x", "y"), ("a", "b"), ("0", "1"), ("1", "2"), ("first", "second")]
_SIDES += [("row", "col"), ("row", "column"), ("src", "dst")]


class _Matrix(NamedTuple):
    name: str
    values: Tensor  # [in, out]
    usual: bool  # whether it faces the way that its name suggests, or the only way that its shape allows


class _Routes(NamedTuple):
    """Tables [token, feature] and layers [feature, neuron] for the operands. With no layer, features are neurons."""

    tables: tuple[Tensor, Tensor]
    layers: tuple[Tensor, Tensor] | None
    description: str

    @property
    def neurons(self) -> int:
        return (self.layers or self.tables)[0].shape[1]


def mlp_layouts(tensors: Weights, order: int | None = None) -> list[Layout]:
    """Every layout that accounts for all the tensors, or failing that for all that may have been learnt.

    An MLP has no fixed tokens to find, so the `order` makes no difference.
    """
    for name in tensors:
        if names_a_part(name):
            raise unsupported(name)
    learnt = {name: x for name, x in tensors.items() if not is_unlearnt(name, tensors)}
    spare = [name for name, x in tensors.items() if name not in learnt and x.ndim == 2 and x.is_floating_point()]
    require_finite(learnt | {name: tensors[name] for name in spare})
    # A fixed basis may be unused, or it may be the embedding. So may one name of a table that has two.
    attempts = [learnt, *(learnt | {name: tensors[name]} for name in spare[:_MOST_MATRICES])]
    if len(spare) > 1:
        attempts.append(learnt | {name: tensors[name] for name in spare})
    for name, tensor in learnt.items():
        if tensor.squeeze().ndim != 2 and not (tensor.squeeze().ndim == 1 and _BIAS.search(name)):
            raise unsupported(name)
    if layouts := listed(layout for weights in attempts for layout in _layouts(weights)):
        return layouts
    shapes = ", ".join(f"{name[:40]} {list(x.shape)}" for name, x in list(learnt.items())[:8])
    raise InputError(
        f"its weights ({shapes}) are no transformer's under TransformerLens's names, and their shapes fit no MLP "
        "with one hidden layer: has it a second layer?"
    )


def _layouts(weights: Weights) -> Iterator[Layout]:
    vectors = {name: x.flatten() for name, x in weights.items() if x.squeeze().ndim == 1}
    matrices = sorted(name for name, x in weights.items() if x.ndim == 2 and name not in vectors)
    if len(matrices) + len(vectors) < len(weights) or len(matrices) > _MOST_MATRICES or len(vectors) > _MOST_VECTORS:
        return
    for tables, layers, readout in _roles(matrices):
        names = [*tables, *layers, readout]
        for *inward, outward in product(*(_facings(name, weights[name], name in tables) for name in names)):
            usual = all(x.usual for x in (*inward, outward)) and _left_first(*layers)
            values = [x.values for x in inward]
            for routes in _routes(values[: len(tables)], values[len(tables) :]):
                tokens, (neurons, outputs) = len(routes.tables[0]), outward.values.shape
                if neurons != routes.neurons or abs(tokens - outputs) > MOST_SPARE or not 2 <= tokens <= MAX_TOKENS:
                    continue
                for biases in _biases(vectors, layers or tables, outward):
                    sides = tables if len(tables) == 2 else layers
                    yield _layout(routes, outward.values, biases, usual, sides)


def _roles(matrices: list[str]) -> Iterator[tuple[tuple[str, ...], tuple[str, ...], str]]:
    """Tables, layers and the readout. Of two, the left operand's comes first."""
    for *inward, readout in permutations(matrices) if matrices else ():
        if any(map(_READOUT.search, inward)) or _TABLE.search(readout):
            continue
        for count in range(max(1, len(inward) - 2), min(2, len(inward)) + 1):
            tables, layers = tuple(inward[:count]), tuple(inward[count:])
            sides = tables if count == 2 else layers
            if _left_first(*sides) and not any(map(_TABLE.search, layers)):
                yield tables, layers, readout


def _facings(name: str, matrix: Tensor, is_table: bool) -> list[_Matrix]:
    """A `Linear` keeps its weight as [out, in], and an `Embedding` or a bare parameter usually as [in, out]."""
    oblong = matrix.shape[0] != matrix.shape[1]
    is_linear = name.endswith(".weight") and not _TABLE.search(name)
    transposed = _Matrix(name, matrix.T, oblong or is_linear)
    if is_linear and not is_table:
        return [transposed]
    return [_Matrix(name, matrix, oblong or not is_linear), transposed]


def _routes(tables: list[Tensor], layers: list[Tensor]) -> Iterator[_Routes]:
    left, right = tables[0], tables[-1]
    if len(left) != len(right):
        return
    widths = [left.shape[1], right.shape[1]]
    embeddings = "a shared embedding" if len(tables) == 1 else "two embeddings"
    if not layers and widths[0] == widths[1]:
        yield _Routes((left, right), None, "one-hot inputs, added" if len(tables) == 1 else "two one-hot inputs")
        if len(tables) == 1 and len(left) % 2 == 0:
            top, bottom = left.chunk(2)
            yield _Routes((top, bottom), None, "one-hot inputs, joined")
    elif len(layers) == 1 and len(layers[0]) == sum(widths):
        top, bottom = layers[0].split(widths)
        yield _Routes((left, right), (top, bottom), f"{embeddings}, joined")
    elif layers and [len(layers[0]), len(layers[-1])] == widths and layers[0].shape[1] == layers[-1].shape[1]:
        how = "added" if len(layers) == 1 else "with a layer for each operand"
        yield _Routes((left, right), (layers[0], layers[-1]), f"{embeddings}, {how}")


def _biases(vectors: Weights, before_neurons: tuple[str, ...], readout: _Matrix) -> Iterator[Weights]:
    """The neurons' bias `b` and the logits' `b_U`. A vector named `x.bias` belongs to the matrix `x.weight`."""

    def roles(name: str) -> list[str]:
        owner = name.removesuffix("bias") + "weight" if name.endswith(".bias") else None
        owners = {"b": before_neurons, "b_U": (readout.name,)}
        sizes = dict(zip(owners, readout.values.shape, strict=True))
        return [role for role in owners if len(vectors[name]) == sizes[role] and owner in (None, *owners[role])]

    for assigned in product(*map(roles, vectors)):
        if assigned.count("b_U") <= 1 and assigned.count("b") <= len(before_neurons):
            biases: Weights = {}
            for role, vector in zip(assigned, vectors.values(), strict=True):
                biases[role] = biases.get(role, 0) + vector
            yield biases


def _layout(routes: _Routes, readout: Tensor, biases: Weights, usual: bool, sides: tuple[str, ...]) -> Layout:
    operands, outputs = np.arange(min(len(routes.tables[0]), readout.shape[1])), np.arange(readout.shape[1])
    description, mirrored = f"an MLP on {routes.description}", None
    if len(sides) == 2 and not _names_tell_sides(*sides):
        exchanged = _Routes(routes.tables[::-1], routes.layers and routes.layers[::-1], routes.description)
        left_is = description + ", of which {!r} takes the left operand"
        mirrored = Layout(
            partial(_build, exchanged, readout, biases), operands, outputs, usual, left_is.format(sides[1])
        )
        description = left_is.format(sides[0])
    return Layout(partial(_build, routes, readout, biases), operands, outputs, usual, description, mirrored=mirrored)


def _left_first(*names: str) -> bool:
    """Unless the names tell, the left operand's is taken to be the first in the alphabet."""
    if len(names) < 2 or _names_tell_sides(*names):
        return True
    return not _names_tell_sides(*names[::-1]) and names[0].lower() <= names[1].lower()


def _names_tell_sides(first: str, second: str) -> bool:
    first, second = first.lower(), second.lower()
    return any(
        first[: found.start()] + right + first[found.end() :] == second
        for left, right in _SIDES
        for found in re.finditer(left, first)
    )


def _build(routes: _Routes, readout: Tensor, biases: Weights, choices: Choices) -> MLP:
    left, right = (table[: readout.shape[1]] for table in routes.tables)
    if routes.layers is None:
        weights = {"W_E": torch.eye(len(left)), "W": torch.cat([left, right])}
    else:
        shared = routes.tables[0] is routes.tables[1]
        weights = ({"W_E": left} if shared else {"W_x": left, "W_y": right}) | {"W": torch.cat(routes.layers)}
    weights |= {"W_U": readout} | biases
    return MLP({name: x.contiguous() for name, x in weights.items()}, str(choices.activation))
