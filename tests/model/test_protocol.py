import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algebra import InputError
from model.settings import Settings
from model.training.checkpoints import DamagedCheckpoint, decode_run, encode_run
from model.training.loop import advance, train
from model.training.progress import Scores
from model.training.run import Run
from model.training.split import draw_split
from tests.helpers import group, groups

SMALL = Settings(width=16, epochs=130)


@given(groups(24, 4), st.integers(0, 99))
def test_the_split_follows_its_definition(found, seed):
    split, n = draw_split(found, seed), found.order
    trained = set(np.random.default_rng(seed).permutation(n * n)[: round(0.8 * n * n)].tolist())
    tested = [(a, b) for a in range(n) for b in range(n) if a * n + b not in trained]
    clean = [a * n + b for a, b in tested if found.table[a, b] != found.table[b, a] or b * n + a not in trained]
    assert (set(split.train.tolist()), split.clean.tolist()) == (trained, clean)


def _observed(settings, clean, test=lambda epoch: 1.0):
    run, epoch = Run.start(settings, group("S4"), 0), 0
    while run.running:
        run.observe(epoch, lambda e=epoch: Scores(1.0, 1.0, 1.0, test(e), clean(e)), lambda e=epoch: np.array([e]))
        epoch += 1
    return run


def test_a_grok_is_five_evaluations_running_and_then_the_run_settles():
    run = _observed(Settings(width=4, settle=300), lambda e: float(100 <= e <= 160 or 400 <= e < 690))
    progress = run.progress
    assert (progress.status, progress.grok_epoch, progress.epoch) == ("grokked", 400, 700)
    assert progress.analysed_epoch == run.analysed[0] == 680  # not the collapsed last weights
    assert list(run.snapshots) == [0, 20, 40, 80, 160, 320, 640]


def test_exactly_the_threshold_is_censored():
    run = _observed(Settings(width=4, epochs=210), lambda e: 0.99)
    assert (run.progress.status, run.progress.epoch, run.analysed) == ("censored", 210, None)


def test_the_published_protocol():
    settings = Settings(width=4, epochs=1500, protocol="published")
    run = _observed(settings, lambda e: float(e >= 33), test=lambda e: 0.99 if e < 1290 else 0.5)
    assert (run.progress.grok_epoch, run.progress.epoch, run.progress.analysed_epoch) == (33, 1500, 1200)
    assert settings.split_seed(7) == 0


@pytest.mark.parametrize("protocol", ["default", "published"])
def test_a_seed_repeats_bit_for_bit_however_it_is_cut_or_accompanied(protocol):
    found, settings = group("24,3"), SMALL.replace(protocol=protocol)
    whole, other, cut = (Run.start(settings, found, seed) for seed in (1, 0, 1))
    advance(found, [other, whole])
    while cut.running:
        advance(found, [cut], seconds=0)
        cut = decode_run(settings, 1, encode_run(cut), cut.train_pairs)
    assert cut.weights.tobytes() == whole.weights.tobytes() != other.weights.tobytes()
    assert cut.progress == whole.progress


def test_a_batch_retires_seeds_and_admits_them_at_different_epochs():
    found, settings = group("24,3"), SMALL.replace(epochs=60)
    runs = [Run.start(settings, found, seed) for seed in (0, 1, 1)]
    advance(found, runs[:1], seconds=0)
    advance(found, runs[:2], "cpu-batched")
    advance(found, runs[2:])
    assert [run.progress.epoch for run in runs] == [60, 60, 60]
    assert np.abs(runs[1].weights - runs[2].weights).max() < 2e-3


@pytest.mark.parametrize("device", ["cpu", "cpu-batched"])
def test_divergence_is_recorded(device):
    assert train(group("24,3"), SMALL.replace(learning_rate=1e9), device=device).progress.status == "diverged"


def test_a_damaged_state_is_refused():
    data = encode_run(Run.start(SMALL, group("S4"), 0))
    for damaged in (data[:-1], data[:2000] + bytes([data[2000] ^ 1]) + data[2001:], b""):
        with pytest.raises(DamagedCheckpoint):
            decode_run(SMALL, 0, damaged, np.arange(5))


@pytest.mark.parametrize(
    "wrong", [{"width": 30}, {"width": True}, {"epochs": 0}, {"learning_rate": float("nan")}, {"embedding": "separate"}]
)
def test_bad_settings_are_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        Settings(**wrong)
