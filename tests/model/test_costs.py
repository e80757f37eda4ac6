"""The estimates of time and memory. benchmarks/costs.py holds the times and the processes' sizes to measurements."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.profiler import profile
from torch.utils.flop_counter import FlopCounterMode

from algebra.verified import InputError
from model.architectures.network import untouched
from model.engines.batched.capacity import batch_capacity
from model.engines.cost import batched_bytes, step_flops
from model.settings import Settings
from model.training.loop import advance, network_from_flat
from model.training.run import Run
from model.weights import initial_weights
from tests.helpers import ROOT, group


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("C64", Settings()),
        ("C90", Settings(width=8)),
        ("C90", Settings(width=8, loss="float32")),
        ("C40", Settings(width=32, neurons=512, activation="quadratic")),
        ("C40", Settings(width=32, heads=32)),
        ("C64", Settings(architecture="mlp")),
        ("C16", Settings(width=128, protocol="published", epochs=20)),
    ],
    ids=str,
)
def test_the_batched_engine_s_memory_is_a_little_under_its_estimate(text, settings):
    found, settings = group(text), settings.replace(epochs=20 if settings.protocol == "published" else 1)
    runs = [Run.start(settings, found, seed) for seed in (0, 1)]
    with profile(profile_memory=True) as recorded:
        advance(found, runs, "cpu-batched")
    events = recorded.profiler.kineto_results.events()
    changes = sorted((event.start_ns(), event.nbytes()) for event in events if event.name() == "[memory]")
    peak = np.cumsum([size for _, size in changes]).max()
    assert peak <= 2 * batched_bytes(settings, found.order) <= 1.5 * peak


def test_s6_fits_a_card_of_24_gb_and_not_one_of_8(monkeypatch):
    free = [23 * 10**9, 7 * 10**9]
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free.pop(0), None))
    assert batch_capacity(Settings(), 720, torch.device("cuda")) == 1
    with pytest.raises(InputError, match=r"needs about 8\.7 GB, and the GPU has 7\.0 GB free"):
        batch_capacity(Settings(), 720, torch.device("cuda"))


def test_a_network_with_no_fold_is_not_batched():
    assert batch_capacity(Settings(layers=2), 24, torch.device("cpu")) == 1
    assert batch_capacity(Settings(), 24, torch.device("cpu")) > 1


@pytest.mark.parametrize("settings", [Settings(norm="layer"), Settings(width=64, neurons=300, layers=3)], ids=str)
def test_the_plain_pass_s_operations_are_those_that_torch_counts(settings):
    network, pairs = network_from_flat(settings, 10, initial_weights(settings, 10, 0)), torch.arange(80)
    with FlopCounterMode(display=False) as counter:
        network.forward(network.embedding, pairs // 10, pairs % 10, untouched)
    assert step_flops(settings, 10) == pytest.approx(3 * counter.get_total_flops(), rel=0.02)


def test_estimating_needs_no_torch():
    script = (
        "import sys; from model.engines.cost import *\n"
        "assert 1e-5 < step_seconds(Settings(), 64, peak_flops()) < 1\n"
        "assert training_bytes(Settings(layers=2), 64) > 1e8\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
