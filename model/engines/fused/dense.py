"""The readout and its gradient as whole matrix products."""

from typing import Any

from model.engines.fused.activations import pass_back
from model.engines.fused.buffers import Floats, Layout, Packed, Tile
from model.engines.fused.compiling import inlined, stage
from model.engines.fused.simd import LANES, ROW_BANK, ROWS, add_bank, add_scaled, load, zero_bank


@inlined
def _product(left: Floats, at: int, down: int, along: int, right: Floats, to: int, step: int, terms: int) -> Any:
    """A ROWS x LANES block of a matrix product.

    Entry (r, k) of the left factor is left[at + r * down + k * along]; row k of the right one starts at
    right[to + k * step].
    """
    bank = zero_bank(ROW_BANK)
    for k in range(terms):
        bank = add_scaled(bank, left, at + k * along, down, load(right, to + k * step))
    return bank


@stage
def read_out(layout: Layout, tile: Tile, count: int) -> None:
    """Add the neurons' part to the logits."""
    work, stride, neurons = tile.work, layout.stride, layout.neurons
    for row in range(0, count * stride, ROWS * stride):
        for output in range(0, layout.outputs, LANES):
            logits = _product(work, row, stride, 1, tile.panels, output * neurons, LANES, neurons)
            add_bank(work, row + neurons + output, stride, logits)


@stage
def read_out_gradient(layout: Layout, tables: Packed, tile: Tile, grad: Packed, count: int) -> None:
    """Add to the readout's gradient, and overwrite the activations with the gradient by the neurons' inputs."""
    work, stride, neurons = tile.work, layout.stride, layout.neurons
    for output in range(0, layout.order, ROWS):
        for neuron in range(0, neurons, LANES):
            block = _product(work, neurons + output, 1, stride, work, neuron, stride, count)
            add_bank(grad.readout, output * stride + neuron, stride, block)
    for neuron in range(0, neurons, LANES):
        for row in range(0, count * stride, ROWS * stride):
            block = _product(work, row + neurons, stride, 1, tables.readout, neuron, stride, layout.order)
            for pair in range(ROWS):
                pass_back(layout, tile, row + pair * stride + neuron, block[pair])
