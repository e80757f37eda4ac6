"""The benchmark's peers train the same network as we do."""

import numpy as np
import pytest
import torch

from benchmarks import peers
from benchmarks.training import require_same_loss
from model.settings import Settings
from model.training.loop import advance
from model.training.run import Run
from model.training.split import seed_split
from tests.helpers import group


@pytest.mark.parametrize("name", peers.PEERS)
@pytest.mark.parametrize(
    "settings",
    [Settings(width=16), Settings(architecture="mlp", width=16, activation="quadratic", embedding="separate")],
    ids=["transformer", "mlp"],
)
def test_a_peer_takes_our_steps(name, settings, monkeypatch):
    if name == "jax":
        pytest.importorskip("optax")
    monkeypatch.setattr(torch, "compile", lambda function, **_: function)  # the benchmark checks the compiled loss
    monkeypatch.setattr(torch.compiler, "reset", lambda: None)
    for chunk in ("TORCH_CHUNK", "JAX_CHUNK"):
        monkeypatch.setattr(peers, chunk, 100)  # several, of which the last is padded
    found, settings = group("21,1"), settings.replace(epochs=10)
    run, split = Run.start(settings, found, 0), seed_split(found, settings, 0)
    start, peer = run.weights.copy(), peers.PEERS[name](found, settings)
    peer.start(start, split)
    advance(found, [run])
    with pytest.raises(SystemExit, match="has a test loss of"):
        run.weights *= 2
        require_same_loss(name, peer, found, run, split)
    run.weights /= 2

    for _ in range(10):
        peer.step()
    assert np.linalg.norm(peer.weights() - run.weights) < 5e-3 * np.linalg.norm(run.weights - start)
    require_same_loss(name, peer, found, run, split)
