"""The readout and its gradient as whole matrix products."""

from model.engines.fused.compiling import stage
from model.engines.fused.pair_stage.activations import pass_back
from model.engines.fused.pair_stage.buffers import Layout, Packed, Tile
from model.engines.fused.vectors.blocks import block
from model.engines.fused.vectors.simd import LANES, ROWS, add_bank


@stage
def read_out(layout: Layout, tile: Tile, count: int) -> None:
    """Add the neurons' part to the logits."""
    work, stride, neurons = tile.work, layout.stride, layout.neurons
    for row in range(0, count * stride, ROWS * stride):
        for output in range(0, layout.outputs, LANES):
            logits = block(work, row, stride, 1, tile.panels, output * neurons, LANES, neurons)
            add_bank(work, row + neurons + output, stride, logits)


@stage
def read_out_gradient(layout: Layout, tables: Packed, tile: Tile, grad: Packed, count: int) -> None:
    """Add to the readout's gradient, and overwrite the activations with the gradient by the neurons' inputs."""
    work, stride, neurons = tile.work, layout.stride, layout.neurons
    for output in range(0, layout.order, ROWS):
        for neuron in range(0, neurons, LANES):
            sums = block(work, neurons + output, 1, stride, work, neuron, stride, count)
            add_bank(grad.readout, output * stride + neuron, stride, sums)
    for neuron in range(0, neurons, LANES):
        for row in range(0, count * stride, ROWS * stride):
            sums = block(work, row + neurons, stride, 1, tables.readout, neuron, stride, layout.order)
            for pair in range(ROWS):
                pass_back(layout, tile, row + pair * stride + neuron, sums[pair])
