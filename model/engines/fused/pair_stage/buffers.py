"""The memory that the kernel works on. Every array is flat; the comments give the shape that it stands for.

Pairs go through in tiles small enough to stay in the processor's cache. A tile's `work` matrix has one row per pair:
the neurons' activations and then the logits, each later overwritten by its gradient. A *channel* is a column of it.
"""

from typing import NamedTuple

from model.engines.fused.vectors.arrays import Floats, Indices

TILE = 192  # pairs; a multiple of LANES and of ROWS
EXCLUDED = -1e30  # the logit of an output that takes no part in the softmax


class Layout(NamedTuple):
    """The sizes of the padded tables, and what to compute from them."""

    order: int
    neurons: int  # rounded up to whole vectors
    outputs: int  # rounded up to whole vectors
    mixed: int  # channels that depend on the operands: the neurons, and the outputs if there is a direct path
    stride: int  # between rows of channels
    block: int  # channels that are mixed in one pass over a tile
    attends: bool
    activation: int  # its place in ACTIVATIONS
    rounds: bool  # whether the right output's gradient is p - 1 as float32 rounds it


class Packed(NamedTuple):
    """Padded tables, or their gradients."""

    values: Floats  # [side, element, head, stride]
    constant: Floats  # [stride]
    readout: Floats  # [output, stride]
    scores: Floats  # [side, element, head]


class Pairs(NamedTuple):
    """The pairs to run, and what the kernel finds for each."""

    rows: Indices  # [pair, side]: side * order + operand
    grouped: Indices  # [pair, side]: each tile's pairs, sorted by that operand
    labels: Indices
    margin: Floats  # the correct logit less the largest other one
    others: Floats  # the sum of exp(logit - largest logit) over the wrong outputs


class Tile(NamedTuple):
    """What every tile needs."""

    work: Floats  # [TILE, stride]
    slopes: Floats  # [TILE, stride]: the activation's derivative, unless it is ReLU
    attention: Floats  # [side, head, TILE]
    pulls: Floats  # [side, head, TILE]: the loss's derivative by the attention
    top: Floats  # [TILE]: the largest logit
    panels: Floats  # the readout again, as [vector of outputs, neuron, LANES]


class Lists(NamedTuple):
    """Lists of indices, each in its own stretch of `items`: first the major entries, and then the minor ones."""

    items: Indices  # [list, room]
    majors: Indices  # [list]: where its major entries end in `items`
    ends: Indices  # [list]: where it ends
    room: int


class Screen(NamedTuple):
    """The readout and a tile's activations as 16-bit integers, two neurons to a 32-bit word."""

    activations: Floats  # words: [TILE, stride]
    readout: Floats  # words: [output, stride]
    panels: Floats  # words: the readout again, as [vector of outputs, two neurons, LANES]
    units: Floats  # what 1 stands for in the activations, and in the readout
    direct: Floats  # [TILE, outputs]: the logits before the neurons' part is added
    stride: int  # in words
