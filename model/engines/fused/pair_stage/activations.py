"""The neurons' activation functions and their derivatives."""

import math
from typing import Any

from model.engines.fused.compiling import inlined, stage
from model.engines.fused.pair_stage.buffers import Layout, Tile
from model.engines.fused.vectors.simd import LANES, choose, exp, fma, load, maximum, splat, store

ACTIVATIONS = ("relu", "quadratic", "gelu", "gelu_tanh", "silu")
RELU, QUADRATIC, GELU, GELU_TANH, SILU = range(5)


@inlined
def _minus_size(x: Any) -> Any:
    return splat(0) - maximum(x, splat(0) - x)


@inlined
def _gelu(x: Any) -> Any:
    """The normal distribution's tail is formula 26.2.17 of Abramowitz and Stegun, which is right to 7.5e-8."""
    density = exp(x * x * splat(-0.5)) * splat(1 / math.sqrt(2 * math.pi))
    t = splat(1) / fma(_minus_size(x), splat(-0.2316419), splat(1))
    series = splat(1.330274429)
    for coefficient in (-1.821255978, 1.781477937, -0.356563782, 0.319381530):
        series = fma(series, t, splat(coefficient))
    tail = density * series * t
    below = choose(x, splat(1) - tail, tail)
    return x * below, fma(x, density, below)


@inlined
def _gated(x: Any, gate: Any, gate_slope: Any) -> Any:
    """x * sigmoid(gate), and its derivative."""
    small = exp(_minus_size(gate))
    share = splat(1) / (splat(1) + small)
    sigmoid = choose(gate, share, small * share)
    return x * sigmoid, fma(x * gate_slope, small * share * share, sigmoid)


@inlined
def _gelu_tanh(x: Any) -> Any:
    """(1 + tanh(u)) / 2 is sigmoid(2u)."""
    linear = splat(2 * math.sqrt(2 / math.pi))
    cubic = linear * splat(0.044715) * x * x
    return _gated(x, x * (linear + cubic), fma(splat(3), cubic, linear))


@stage
def activate(layout: Layout, tile: Tile, count: int) -> None:
    """Apply a smooth activation in place, and keep its derivative. ReLU is applied while mixing, at no cost."""
    for row in range(0, count * layout.stride, layout.stride):
        for at in range(row, row + layout.neurons, LANES):
            x = load(tile.work, at)
            if layout.activation == QUADRATIC:
                value, slope = x * x, x + x
            elif layout.activation == GELU:
                value, slope = _gelu(x)
            elif layout.activation == GELU_TANH:
                value, slope = _gelu_tanh(x)
            else:
                value, slope = _gated(x, x, splat(1))  # SILU: the pair stage has refused any other
            store(tile.work, at, value)
            store(tile.slopes, at, slope)


@inlined
def pass_back(layout: Layout, tile: Tile, at: int, gradient: Any) -> None:
    """Given the gradient by a vector of activations, overwrite them with the gradient by their inputs."""
    if layout.activation == RELU:
        store(tile.work, at, choose(load(tile.work, at), gradient, splat(0)))
    else:
        store(tile.work, at, load(tile.slopes, at) * gradient)
