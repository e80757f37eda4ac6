"""The fused kernel's short cuts, activations and losses, held to torch."""

import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from algebra.verified import InputError
from model.architectures.nonlinearities import NONLINEARITIES
from model.engines.autograd import LOSSES
from model.engines.fused.pair_stage.pairs import FusedPairStage, arrange, losses
from model.engines.fused.vectors.lowering import FEATURES
from model.engines.tables import Tables, pair_stage
from model.settings import Settings
from model.training.loop import advance, network_from_flat, one_core
from model.training.run import Run
from tests.helpers import ROOT, group

ORDER = 64


@cache
def memorised():
    """A seed of (64,74) whose loss has fallen so far that its gradient is sparse.

    Its activation is smooth: rounding can switch a ReLU on or off, which moves any engine's gradient by up to 1e-2.
    """
    settings = Settings(width=64, neurons=300, activation="gelu", epochs=400, learning_rate=4e-3, weight_decay=0.1)
    run = Run.start(settings, group("64,74"), 0)
    advance(group("64,74"), [run])
    return run


def torch_gradient(tables, positions, labels, dtype):
    tables = Tables(*(table.to(dtype, copy=True).requires_grad_() for table in tables))
    logits = pair_stage(tables, "gelu", torch.tensor(positions)).logits
    answers = torch.tensor(labels.ravel()[positions]).long()
    return torch.autograd.grad(LOSSES["exact"](logits, answers).mean(), tables)


def fused_gradient(settings, weights, device="cpu"):
    """With beta1 = 0, the first moment after one update is the gradient."""
    run = Run.start(settings.replace(epochs=1, beta1=0.0), group("64,74"), 0)
    run.weights = weights.copy()
    advance(group("64,74"), [run], device)
    return run.first_moment


def through_the_kernel(tables, positions, labels, activation="gelu", loss="exact"):
    """The pairs as the kernel left them, their positions, the tables' gradient, and the share of logits used."""
    stage, (pairs, positions) = FusedPairStage(tables, activation, loss), arrange(positions, labels)
    stage.set_tables(tables)
    with one_core():
        used = stage.prepare(pairs, learn=True)()
    return pairs, positions, stage.gradient, used / len(positions) / len(labels)


def assert_as_near_the_truth_as_torch(tables, positions, labels):
    """Returns the share of logits that the kernel used."""
    _, _, ours, share = through_the_kernel(tables, positions, labels)
    truth, dense = (torch_gradient(tables, positions, labels, dtype) for dtype in (torch.float64, torch.float32))
    for exact, rounded, found in zip(truth, dense, ours, strict=True):
        assert (found - exact).norm() < 3 * (rounded - exact).norm() + 1e-5 * exact.norm() < 1e-3 * exact.norm()
    return share


@pytest.mark.parametrize("growth", [1, 1.1])  # the second upsets some pairs, which then carry the loss
def test_a_trained_network_s_sparse_gradient(growth):
    run = memorised()
    tables = network_from_flat(run.settings, ORDER, run.weights * np.float32(growth)).fold()
    assert assert_as_near_the_truth_as_torch(tables, run.train_pairs, group("64,74").table) < 0.2


def random_tables(order, neurons, size):
    """Tables of four heads, with logits that grow with `size`; and labels that are each pair's best output."""
    random = torch.Generator().manual_seed(0)
    shapes = (4, 2, order, neurons + order), (neurons + order,), (neurons, order), (4, 2, order)
    values, constant, readout, scores = (torch.randn(shape, generator=random) for shape in shapes)
    tables = Tables(values, constant / 10, readout * size / neurons**0.5, scores)
    return tables, pair_stage(tables, "gelu").logits.argmax(-1).view(order, order).numpy()


@pytest.mark.parametrize(
    ("order", "neurons", "size", "least", "most"),
    [
        (101, 300, 12, 0.15, 0.3),  # lists that are long enough to have minor entries
        (101, 40, 30, 0.01, 0.1),  # short lists, and fewer neurons than the registers hold
        (101, 300, 2, 1, 1),  # nothing is negligible
        (101, 300, 10, 0.4, 0.99),  # tiles on both sides of the threshold
    ],
)
def test_each_way_through_a_tile(order, neurons, size, least, most):
    tables, labels = random_tables(order, neurons, size)
    assert least <= assert_as_near_the_truth_as_torch(tables, np.arange(0, order**2, 2), labels) <= most


def test_logits_that_16_bits_cannot_resolve_are_computed_in_full():
    """One huge neuron, which no output reads, leaves no bits for the others."""
    tables, _ = random_tables(101, 300, 20)
    tables.constant[0], tables.readout[0] = 1e5, 0
    labels = pair_stage(tables, "gelu").logits.argmax(-1).view(101, 101).numpy()
    pairs, positions, *_ = through_the_kernel(tables, np.arange(2000), labels)
    best = pair_stage(tables, "gelu", torch.tensor(positions)).logits.topk(2).values
    assert pairs.margin == pytest.approx((best[:, 0] - best[:, 1]).numpy(), abs=1e-3)


@pytest.mark.skipif("+avx2" not in FEATURES, reason="the processor has no AVX2")
def test_the_short_cuts_with_avx2_alone(tmp_path):
    narrow = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        f"{__file__}::test_each_way_through_a_tile",
    ]
    subprocess.run(command, env=os.environ | narrow, cwd=ROOT, check=True)


def test_margins_and_losses_survive_the_short_cuts():
    run, table = memorised(), group("64,74").table
    network = network_from_flat(run.settings, ORDER, run.weights)
    pairs, positions, _, share = through_the_kernel(network.fold(), np.arange(ORDER**2), table)
    logits, answers = (
        network.run(torch.tensor(positions)).logits.double(),
        torch.tensor(table.ravel()[positions]).long(),
    )
    right = (logits.argmax(-1) == answers).numpy()
    assert share < 0.2 and 0.8 < right.mean() < 1
    assert np.array_equal(pairs.margin > 0, right)
    assert losses(pairs) == pytest.approx(LOSSES["exact"](logits, answers).numpy(), rel=1e-3, abs=1e-5)


def test_a_sparse_run_resumes_bit_for_bit():
    straight, paused = memorised().with_ceiling(430), memorised().with_ceiling(413)
    advance(group("64,74"), [straight])
    advance(group("64,74"), [paused])
    paused = paused.with_ceiling(430)
    advance(group("64,74"), [paused])
    assert straight.progress.epoch == 430
    assert np.array_equal(straight.weights, paused.weights)


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_an_element_that_diverges_late_in_a_sparse_pass_is_noticed(poison):
    run = memorised()
    tables = network_from_flat(run.settings, ORDER, run.weights).fold()
    tables.values[0, 1, ORDER - 1, 0] = poison
    pairs, *_ = through_the_kernel(tables, run.train_pairs, group("64,74").table)
    with np.errstate(all="ignore"):
        assert not np.isfinite(losses(pairs).mean())


@pytest.mark.parametrize("activation", NONLINEARITIES)
def test_the_whole_gradient_at_trained_weights_is_the_plain_network_s(activation):
    settings = memorised().settings.replace(activation=activation)
    weights = memorised().weights
    ours, expected = (fused_gradient(settings, weights, device) for device in ("cpu", "cpu-autograd"))
    assert np.linalg.norm(ours - expected) < (1e-2 if activation == "relu" else 2e-4) * np.linalg.norm(expected)


def test_an_unknown_activation_is_refused():
    tables = network_from_flat(memorised().settings, ORDER, memorised().weights).fold()
    with pytest.raises(InputError, match="no activation 'tanh'"):
        FusedPairStage(tables, "tanh")


def test_the_float32_loss_rounds_as_torch_does():
    """One pair for each left operand, whose direct logits put the wrong outputs' share anywhere from 1e-11 to 1."""
    order, random = 90, torch.Generator().manual_seed(0)
    logits = torch.randn(order, order, generator=random) + torch.linspace(0, 30, order).diag()
    values = torch.zeros(4, 2, order, 1 + order)
    values[0, 0, :, 1:] = logits
    tables = Tables(values, torch.zeros(1 + order), torch.zeros(1, order), None)
    labels = np.arange(order).repeat(order).reshape(order, order)
    gradient = through_the_kernel(tables, np.arange(order) * order, labels, loss="float32")[2]
    ours = order * gradient.values[0, 0, :, 1:]

    (theirs,) = torch.autograd.grad(
        cross_entropy(logits.requires_grad_(), torch.arange(order), reduction="sum"), logits
    )
    torch.testing.assert_close(ours.diag(), theirs.diag(), rtol=1e-5, atol=2.5e-7)  # two steps of float32 at 1
    vanishes = theirs.diag() == 0
    assert 20 < vanishes.sum() < 60
    assert ((ours.diag() == 0) != vanishes).sum() <= 2  # at the very edge, the order of the sum decides
    torch.testing.assert_close(ours.fill_diagonal_(0), theirs.fill_diagonal_(0), rtol=1e-5, atol=0)


def test_importing_needs_no_writable_cache():
    """Numba is told to look only where notebooks keep their cache, so it finds no place, as on a read-only system."""
    script = (
        "import numba.core.caching as caching; caching.CacheImpl._locator_classes = [caching.IPythonCacheLocator]\n"
        "import numpy as np, model.engines.fused.pair_stage.kernel\n"
        "import model.engines.fused.adamw as adamw, model.settings as s\n"
        "state = tuple(np.zeros((3, 1), np.float32))\n"
        "adamw.adamw_step(s.Settings(), 1, state, (np.ones(1, np.float32),))\n"
        "print(round(float(state[0][0]), 6), adamw._update.stats.cache_path)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=os.environ, capture_output=True, text=True)
    assert done.stdout.split() == ["-0.001", "None"], done.stderr
