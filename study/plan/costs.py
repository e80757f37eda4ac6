"""Rough costs of one seed."""

from model.engines.cost import step_flops
from model.settings import Settings
from model.weights import parameter_count, weight_shapes


def step_seconds(settings: Settings, order: int, peak: float) -> float:
    return step_flops(settings, order) / (0.75 * peak) + 1e-4 + 1e-9 * parameter_count(weight_shapes(settings, order))


def training_bytes(settings: Settings, order: int) -> float:
    return 4e8 + 64 * parameter_count(weight_shapes(settings, order))


def measuring_seconds(settings: Settings, order: int, published: bool) -> float:
    return (order / 64) ** 2.5


def measuring_bytes(settings: Settings, order: int) -> float:
    return 7e8
