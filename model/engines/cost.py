"""What training will cost in time and memory, known beforehand and without torch.

The constants are fitted on one core of a Zen 5 processor. `python -m benchmarks.costs` checks them on any machine.
"""

import math
import time
import timeit

from model.settings import Settings
from model.weights import has_fold, parameter_count, weight_shapes

FLOAT = 4  # bytes
PROCESS_BYTES = 6.6e8  # Python, numba and the usual build of torch, whose CUDA libraries are half of it
COMPILER_BYTES = 1.6e8  # more, while numba compiles the kernel


def peak_flops(repeats: int = 10) -> float:
    """The best float32 rate of one core, per second of CPU time, so that other work does not count.

    It is that of the trainer's own matrix product. A BLAS may be using narrower instructions than the processor has.
    """
    from model.engines.fused.tape.products import prepared_product
    from model.engines.fused.vectors.arrays import aligned_zeros

    size, calls = 192, 10  # a product that stays in the cache
    multiply = prepared_product(*aligned_zeros(3, size, size).reshape(3, size, size))
    return 2 * size**3 * calls / min(timeit.repeat(multiply, timer=time.thread_time, number=calls, repeat=repeats))


def _parameters(settings: Settings, order: int) -> int:
    return parameter_count(weight_shapes(settings, order))


def _mixed_size(settings: Settings, order: int) -> int:
    """How many numbers of the folded tables belong to one element on one side: heads times channels."""
    if settings.architecture == "mlp":
        return settings.neuron_count
    return settings.heads * (settings.neuron_count + order)


def _fold_multiplications(settings: Settings, order: int) -> int:
    width, neurons = settings.width, settings.neuron_count
    if settings.architecture == "mlp":
        return 2 * order * width * neurons
    rows, channels = order + 3, neurons + order
    by_element = rows * width**2 + settings.heads * rows * width * channels
    by_head = (width + rows) * width * channels
    return rows * width**2 + min(by_element, by_head) + neurons * width * order


def _plain_multiplications(settings: Settings, order: int) -> int:
    """In one pair's plain forward pass."""
    if settings.architecture != "transformer":
        return _parameters(settings, order)  # for want of knowing better, each weight once
    width = settings.width
    at_one_position = 4 * width**2 + 2 * width * settings.neuron_count
    # The last layer works out one position, but needs the keys and values of the two others.
    return (3 * settings.layers - 2) * at_one_position + 4 * width**2 + width * order


def step_flops(settings: Settings, order: int) -> float:
    """The operations in a step's products, with no short cut. Each is done once forwards and twice backwards."""
    pairs = settings.train_fraction * order**2
    if not has_fold(settings, order):
        return 6 * pairs * _plain_multiplications(settings, order)
    per_pair = settings.neuron_count * order + 2 * _mixed_size(settings, order)
    return 6 * (_fold_multiplications(settings, order) + pairs * per_pair)


def step_seconds(settings: Settings, order: int, peak: float) -> float:
    """The mean time of an epoch over a whole run on one core, evaluation included.

    `peak` is what `peak_flops` gives. The answer is for a usual group: one whose gradient never becomes sparse, such
    as a cyclic group of prime order, takes up to twice as long.

    >>> round(1000 * step_seconds(Settings(), 64, peak=250e9), 1)
    1.9
    """
    # A test pair needs only the forward pass, which is about two fifths of the work.
    evaluated = 0.4 * (1 - settings.train_fraction) / settings.rule.interval
    pairs = (settings.train_fraction + evaluated) * order**2
    if has_fold(settings, order):
        return _fused_flops(settings, order, pairs) / peak
    return _general_flops(settings, order, pairs) / peak


def _fused_flops(settings: Settings, order: int, pairs: float) -> float:
    """The operations that the core could have done, at its peak, in the time of a fused step."""
    neurons, outputs = (32 * math.ceil(count / 32) for count in (settings.neuron_count, order))  # whole vectors
    # The readout's cost is counted in dot products over the neurons. The dense way takes three for each output.
    # The sparse way takes half of one for each output, and six for each entry that it lists.
    listed = 6 + order / 11
    dots = min(outputs + 2 * order, 0.55 * outputs + 6 * listed + 20)
    # Mixing is three passes of two sides, which the cache holds to half of the peak.
    per_pair = 2 * neurons * dots + 24 * _mixed_size(settings, order) + 70 * outputs + 2_000
    fold = 7 * _fold_multiplications(settings, order) + 200 * order * _mixed_size(settings, order)
    # AdamW is bound by memory, and the rest is Python's part in a step and in an evaluation.
    return pairs * per_pair + fold + 220 * _parameters(settings, order) + 1e7 + 2e7 / settings.rule.interval


def _general_flops(settings: Settings, order: int, pairs: float) -> float:
    """The same for autograd. Its products reach under half of the peak, and each activation is a pass over memory."""
    per_pair = 15 * _plain_multiplications(settings, order) + 450 * _plain_activations(settings, order)
    return pairs * per_pair + 1500 * _parameters(settings, order) + 2e8 * settings.layers


def _plain_activations(settings: Settings, order: int) -> int:
    """About how many numbers autograd keeps for one pair."""
    return (3 * settings.layers - 1) * (8 * settings.width + 2 * settings.neuron_count) + 4 * order


def training_bytes(settings: Settings, order: int) -> float:
    """The peak memory of one process that trains a seed on the processor.

    >>> round(training_bytes(Settings(width=2048), 24) / 1e9, 1)
    2.2
    """
    # The weights and two moments, in the run and again in the engine; the gradient; the analysed weights, old and
    # new; and a snapshot that is not yet stored.
    floats = 10 * _parameters(settings, order)
    floats += 30 * order**2  # the pairs, their order of visit and their scores
    if has_fold(settings, order):
        floats += 12 * order * _mixed_size(settings, order)  # the tables and their gradients, in and out of the kernel
    else:
        floats += 2 * 512 * _plain_activations(settings, order)  # a pass of PASS_PAIRS pairs, and its gradients
    return PROCESS_BYTES + (COMPILER_BYTES if has_fold(settings, order) else 0) + FLOAT * floats


def batched_bytes(settings: Settings, order: int) -> int:
    """The peak size of one seed's tensors in the batched engine, which runs the whole table at once."""
    neurons = settings.neuron_count
    # The peak comes either in the loss or in passing back through the neurons, which a square needs more room for.
    in_the_loss = 2 * neurons + (5 if settings.loss == "exact" else 3) * order
    in_the_neurons = (5 if settings.activation == "quadratic" else 3) * neurons + 3 * order
    per_pair = max(in_the_loss, in_the_neurons) + 8 * settings.heads + 20
    # The weights stand beside two moments and two forms of the gradient. A copy is kept at each look within a stretch
    # of twenty epochs, and a GPU's warm-up needs three.
    looks = 20 // settings.rule.interval + len(settings.schedule.epochs(20)) + settings.rule.closing_epochs
    copies = 5 + max(3, min(looks, 20))
    return FLOAT * (
        order**2 * per_pair + 8 * order * _mixed_size(settings, order) + copies * _parameters(settings, order)
    )
