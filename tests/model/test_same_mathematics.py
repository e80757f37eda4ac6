"""The folded, fused and batched paths, held to plain PyTorch."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import cross_entropy

from benchmarks.plain import mlp_logits, transformer_logits
from model.architectures import Transformer, build_network
from model.architectures import transformer as names
from model.settings import Settings
from model.training.loop import advance
from model.training.run import Run
from model.training.split import seed_split
from model.weights import initial_weights, named, weight_shapes
from tests.helpers import ROOT, group, groups

ACTIVATIONS = st.sampled_from(["relu", "quadratic"])
# The kernel is compiled once for each head count, so there are few of them.
TRANSFORMERS = st.builds(
    lambda heads, size, neurons: Settings(width=heads * size, heads=heads, neurons=neurons),
    *(st.sampled_from([1, 3, 4]), st.integers(1, 24), st.integers(1, 70)),
)
MLPS = st.builds(
    Settings,
    architecture=st.just("mlp"),
    width=st.integers(1, 40),
    neurons=st.integers(1, 70),
    activation=ACTIVATIONS,
    embedding=st.sampled_from(["shared", "separate"]),
)


def _plain_weights(run, order):
    shapes = weight_shapes(run.settings, order)
    return {
        name: torch.tensor(x, dtype=torch.float64, requires_grad=True) for name, x in named(run.weights, shapes).items()
    }


def _plain_logits(settings, weights, pairs, order):
    a, b = torch.tensor(pairs // order), torch.tensor(pairs % order)
    if settings.architecture == "mlp":
        return mlp_logits(weights, a, b, settings.activation)
    return transformer_logits(weights, a, b)


def _plain_loss(found, run, weights, pairs):
    labels = torch.tensor(found.table.ravel()[pairs])
    return cross_entropy(_plain_logits(run.settings, weights, pairs, found.order), labels)


def _flat(tensors):
    return torch.cat([x.detach().flatten() for x in tensors]).numpy()


@given(st.integers(2, 50), TRANSFORMERS | MLPS)
def test_logits(order, settings):
    weights = _plain_weights(SimpleNamespace(settings=settings, weights=initial_weights(settings, order, 0)), order)
    network, pairs = build_network(settings, weights), np.arange(order**2)
    expected = _plain_logits(settings, weights, pairs, order)
    torch.testing.assert_close(network.run().logits, expected)
    torch.testing.assert_close(network.run(torch.tensor(pairs[::-3].copy())).logits, expected.flip(0)[::3])


@pytest.mark.parametrize("device", ["cpu", "cpu-batched", "cpu-autograd"])
@given(groups(70, 12), TRANSFORMERS | MLPS)
def test_gradients_across_shapes(device, found, settings):
    """After one update, Adam's first moment is a tenth of the gradient."""
    run = Run.start(settings.replace(epochs=1, train_fraction=0.6), found, 1)
    weights, split = _plain_weights(run, found.order), seed_split(found, run.settings, 1)
    losses = [_plain_loss(found, run, weights, pairs) for pairs in (split.train, split.test)]
    expected = _flat(torch.autograd.grad(losses[0], list(weights.values())))
    advance(found, [run], device)
    assert np.linalg.norm(10 * run.first_moment - expected) <= 1e-3 * np.linalg.norm(expected)
    assert [run.progress.curve[0][column] for column in (1, 3)] == pytest.approx([x.item() for x in losses], rel=1e-3)


@pytest.mark.parametrize("device", ["cpu", "cpu-batched", "cpu-autograd", "cuda"])
@pytest.mark.parametrize("architecture", ["transformer", "mlp"])
def test_first_optimiser_steps(device, architecture):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    found, settings = group("21,1"), Settings(architecture=architecture, width=32, epochs=25)
    runs = [Run.start(settings, found, seed) for seed in (0, 1)]
    plain = [_plain_weights(run, found.order) for run in runs]
    advance(found, runs, device)
    for run, weights in zip(runs, plain, strict=True):
        start, split = _flat(weights.values()), seed_split(found, settings, run.seed)
        optimiser = torch.optim.AdamW(weights.values(), 1e-3, (0.9, 0.98), 1e-8, weight_decay=1.0)
        for _ in range(25):
            optimiser.zero_grad()
            _plain_loss(found, run, weights, split.train).backward()
            optimiser.step()
        expected = _flat(weights.values())
        assert np.linalg.norm(run.weights - expected) < 5e-3 * np.linalg.norm(expected - start)
        right = _plain_logits(settings, weights, split.clean, 21).argmax(-1).numpy() == found.table.ravel()[split.clean]
        assert run.progress.curve[-1][-1] == pytest.approx(right.mean(), abs=0.02)


def test_the_kernel_for_narrower_processors(tmp_path):
    """Compiled for no extensions at all, the kernel takes its other tile shape."""
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    test = f"{__file__}::test_first_optimiser_steps[transformer-cpu]"
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test], env=environment, cwd=ROOT, check=True
    )


@pytest.mark.parametrize("device", ["cpu", "cpu-batched", "cpu-autograd"])
@pytest.mark.parametrize("loss", ["exact", "float32"])
def test_the_loss_decides_the_right_class_gradient_when_its_probability_rounds_to_one(device, loss):
    found = group("C7")
    settings = Settings(architecture="mlp", width=14, neurons=49, epochs=1, train_fraction=0.5, embedding="separate")
    run = Run.start(settings.replace(loss=loss), found, 0)
    w, (a, b) = named(run.weights, weight_shapes(settings, 7)), np.divmod(np.arange(49), 7)
    w["W_x"][:], w["W_y"][:], w["W"][:] = np.eye(7, 14), np.eye(7, 14), 0
    w["W"][:7], w["W"][14:21] = np.eye(7)[:, a] - 1, np.eye(7)[:, b]  # one neuron for each pair
    w["W_U"][:] = 25 * np.eye(7)[found.table.ravel()]
    advance(found, [run], device)
    slopes = named(run.first_moment, weight_shapes(settings, 7))["W_U"][seed_split(found, settings, 0).train]
    assert (slopes.max(1) > 0).all()
    assert slopes.min(1) == pytest.approx(-6 * slopes.max(1) if loss == "exact" else 0, rel=1e-4, abs=0)


def biased_weights(order=5, width=8, heads=2):
    random = torch.Generator().manual_seed(0)
    shapes = weight_shapes(Settings(width=width, heads=heads), order)
    shapes |= dict.fromkeys([names.B_Q, names.B_K, names.B_V], (heads, width // heads))
    shapes |= {names.B_O: (width,), names.B_IN: (2 * width,), names.B_OUT: (width,), names.B_U: (order,)}
    return {name: torch.randn(shape, generator=random) / 2 for name, shape in shapes.items()}


def _tokens(order):
    return torch.cartesian_prod(torch.arange(order), torch.arange(order), torch.tensor([order]))


@pytest.mark.parametrize("order", [3, 20])  # either route of the fold
def test_biases(order):
    w = biased_weights(order)
    x = w[names.W_E][_tokens(order)] + w[names.W_POS]
    q, k, v = (
        torch.einsum("ptd,hdk->phtk", x, w[f"blocks.0.attn.W_{part}"]) + w[f"blocks.0.attn.b_{part}"][:, None]
        for part in "QKV"
    )
    heads = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    x = x + torch.einsum("phtk,hkd->ptd", heads, w[names.W_O]) + w[names.B_O]
    x = x + (x @ w[names.W_IN] + w[names.B_IN]).relu() @ w[names.W_OUT] + w[names.B_OUT]
    torch.testing.assert_close(
        Transformer(w).run().logits, x[:, -1] @ w[names.W_U] + w[names.B_U], atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("with_biases", [False, True])
def test_transformer_lens_gives_the_same_logits(with_biases):
    pytest.importorskip("transformer_lens")
    from model.export import to_transformer_lens

    network = Transformer({name: x for name, x in biased_weights().items() if with_biases or ".b_" not in name})
    torch.testing.assert_close(
        to_transformer_lens(network)(_tokens(5))[:, -1], network.run().logits, atol=1e-4, rtol=1e-4
    )
