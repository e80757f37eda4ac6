"""AdamW in one pass over memory. Even fused, torch's own takes a fifth of a step on a small group."""

import math

import numpy as np

from model.engines.fused.compiling import entry_point
from model.settings import ADAM_EPSILON, Settings
from model.weights import Flat


def adamw_step(settings: Settings, epoch: int, state: tuple[Flat, ...], gradients: tuple[Flat, ...]) -> None:
    """Make update number `epoch` to the weights and both moments, along which the gradients lie end to end."""
    rate, beta1, beta2 = settings.learning_rate, settings.beta1, settings.beta2
    decay, stride = 1 - rate * settings.weight_decay, rate / (1 - beta1**epoch)
    factors = (decay, stride, 1 - beta1, 1 - beta2, (1 - beta2**epoch) ** -0.5, ADAM_EPSILON)
    _update(state, gradients, np.array(factors, dtype=np.float32))


@entry_point
def _update(state: tuple[Flat, ...], gradients: tuple[Flat, ...], factors: Flat) -> None:
    decay, stride, pull1, pull2, correction, epsilon = factors
    start = 0
    for gradient in gradients:
        weights, first, second = state[0][start:], state[1][start:], state[2][start:]
        for i in range(len(gradient)):
            g = gradient[i]
            mean, square = first[i] + pull1 * (g - first[i]), second[i] + pull2 * (g * g - second[i])
            first[i], second[i] = mean, square
            weights[i] = weights[i] * decay - stride * mean / (math.sqrt(square) * correction + epsilon)
        start += len(gradient)
