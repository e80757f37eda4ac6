"""Splits, stopping rules, snapshots, and runs that are cut, stored and continued."""

from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from algebra import InputError
from model.engines.autograd import LOSSES
from model.engines.batched.engine import BatchedEngine
from model.settings import Settings
from model.training.checkpoints import DamagedCheckpoint, decode_run, encode_run
from model.training.loop import advance, engine_name, train
from model.training.progress import Scores
from model.training.run import Run
from model.training.split import draw_split, seed_split
from tests.helpers import group, groups

SMALL = Settings(width=16, epochs=130)
DEEP = Settings(width=8, heads=2, layers=2, norm="layer", activation="gelu", epochs=45)


@given(groups(24, 4), st.integers(0, 99))
def test_the_split_follows_its_definition(found, seed):
    split, n = draw_split(found, seed), found.order
    trained = set(np.random.default_rng(seed).permutation(n * n)[: round(0.8 * n * n)].tolist())
    tested = [(a, b) for a in range(n) for b in range(n) if a * n + b not in trained]
    clean = [a * n + b for a, b in tested if found.table[a, b] != found.table[b, a] or b * n + a not in trained]
    assert (set(split.train.tolist()), split.clean.tolist()) == (trained, clean)
    assert split.leak_fraction == pytest.approx(1 - len(clean) / len(tested))


@pytest.mark.parametrize(("name", "seed"), [("V4", 0), ("C6", 0), ("S3", 2), ("C13", 27)])
def test_a_split_too_small_to_tell_is_refused_with_a_fraction_that_works(name, seed):
    with pytest.raises(InputError, match=f"seed {seed} would have .* grokking from luck") as refusal:
        seed_split(group(name), Settings(), seed)
    advised = float(str(refusal.value).split()[-3])
    assert len(seed_split(group(name), Settings(train_fraction=advised), seed).clean) >= 4


def test_a_split_needs_a_training_pair():
    with pytest.raises(InputError, match="no training pair"):
        seed_split(group("A4"), Settings(train_fraction=0.001), 0)


@pytest.mark.parametrize("name", ["Q8", "A4", "C13", "S4"])
def test_small_groups_still_train(name):
    for seed in range(20):
        assert np.array_equal(Run.start(SMALL, group(name), seed).train_pairs, draw_split(group(name), seed).train)


def test_the_published_protocol_has_one_split():
    published = Run.start(SMALL.replace(protocol="published"), group("S4"), 7)
    assert np.array_equal(published.train_pairs, draw_split(group("S4"), 0).train)


@pytest.mark.parametrize("device", ["cpu", "cpu-batched", "cpu-autograd"])
def test_a_run_trains_on_the_pairs_that_it_carries(device):
    s4, split = group("S4"), draw_split(group("S4"), 99, 0.1)
    outcome = train(s4, SMALL.replace(epochs=60, learning_rate=0.02), device=device, split=split)
    assert outcome.network.activations(pairs=split.train).accuracy(s4) > 0.9
    assert outcome.network.activations(pairs=split.test).accuracy(s4) < 0.2


def _observe(run, clean, test=lambda epoch: 1.0, fit=lambda epoch: 1.0, loss=lambda epoch: 1.0):
    """Show a run the scores that these functions give. The weights at an epoch are that number."""
    epoch = run.next_look(run.progress.epoch) if run.progress.curve else 0
    while run.running:
        scores = Scores(1.0, fit(epoch), loss(epoch), test(epoch), clean(epoch))
        run.observe(epoch, lambda scores=scores: scores, lambda epoch=epoch: np.float32([epoch]))
        epoch = run.next_look(epoch)
    return run


def _observed(clean, scores=None, **values):
    return _observe(Run.start(Settings(width=4, **values), group("A4"), 0), clean, **(scores or {}))


def test_a_grok_is_five_evaluations_running_and_then_the_run_settles():
    run = _observed(lambda e: float(100 <= e <= 160 or 400 <= e < 690), settle=300)
    progress = run.progress
    assert (progress.status, progress.grok_epoch, progress.epoch, run.cut_short) == ("grokked", 400, 700, False)
    assert progress.analysed_epoch == run.analysed[0] == 680  # not the collapsed last weights
    assert _observed(lambda e: float(100 <= e <= 180), epochs=300).progress.grok_epoch == 100


def test_the_curve_is_spaced_evenly_then_geometrically_and_ends_with_the_run():
    curve = _observed(lambda e: e / 3000, epochs=510, protocol="published").progress.curve
    assert [row[0] for row in curve] == [*range(0, 421, 20), 441, 464, 488, 510]
    assert curve[1] == [20, 1, 1, 1, 1, 0.006667]


def test_exactly_the_threshold_is_censored():
    run = _observed(lambda e: 0.99, epochs=210)
    assert (run.progress.status, run.progress.epoch, run.analysed, run.cut_short) == ("censored", 210, None, True)


@pytest.mark.parametrize("protocol", ["default", "published"])
def test_lucky_guesses_of_untrained_weights_count_for_nothing(protocol):
    run = _observed(lambda e: 1.0, {"fit": lambda e: 0.5 if e else 1.0}, epochs=200, protocol=protocol)
    assert (run.progress.status, run.analysed) == ("censored", None)


@pytest.mark.parametrize(
    ("accurate_until", "drop", "analysed"),
    [(1290, 0, 1200), (1090, 0, 1024), (1290, 1250, 1250), (1496, 0, 1496), (1495, 0, 1400)],
)
def test_the_published_protocol_analyses_the_latest_accurate_weights_that_it_saved(accurate_until, drop, analysed):
    scores = {
        "test": lambda e: 0.99 if e <= accurate_until else 0.5,
        "loss": lambda e: {drop: 0.89, 1260: 0.91}.get(e, 1),
    }
    progress = _observed(lambda e: float(e >= 33), scores, epochs=1500, protocol="published").progress
    assert (progress.grok_epoch, progress.epoch, progress.analysed_epoch) == (33, 1500, analysed)


@pytest.mark.parametrize(
    ("schedule", "epochs"),
    [("x2", [0, 20, 40, 60, 80]), ("x1.5", [0, 20, 30, 45, 60, 68]), (33, [0, 33, 60, 66, 99]), ("none", [])],
)
def test_snapshots_follow_the_schedule_and_include_the_memorised_one(schedule, epochs):
    run = _observed(lambda e: 0.0, {"fit": lambda e: 0.99 + (e >= 50) / 100}, epochs=100, snapshots=schedule)
    assert {epoch: flat[0] for epoch, flat in run.snapshots.items()} == {epoch: epoch for epoch in epochs}
    assert run.progress.memorised_epoch == 60


@pytest.mark.parametrize("device", ["cpu", "cpu-batched", "cpu-autograd"])
def test_a_snapshot_between_evaluations_has_the_weights_of_its_epoch(device):
    snapshot = train(group("S4"), SMALL.replace(epochs=20, snapshots=7), device=device).snapshots[14]
    ended = train(group("S4"), SMALL.replace(epochs=14), device=device).network
    torch.testing.assert_close(snapshot.weights, ended.weights, rtol=0, atol=0)


def _stored(run):
    again = decode_run(run.settings, run.seed, encode_run(run), run.train_pairs)
    again.snapshots = run.snapshots
    return again


@settings(max_examples=150)
@given(st.sampled_from(["default", "published"]), st.integers(0, 10**6))
def test_a_raised_ceiling_leaves_no_trace_of_the_old_one(protocol, seed):
    random = np.random.default_rng(seed)
    ceilings = np.cumsum([random.integers(1, 200), *random.choice([1, 2, 3, 5, 20, 33], size=2)]).tolist()
    # Accuracies that flicker, from some epoch on.
    clean, test, fit = (random.random((3, 300)) < [[0.9], [0.4], [0.8]]) & (np.arange(300) > random.integers(150))
    scores = {"test": test.__getitem__, "fit": fit.__getitem__}
    values = {"protocol": protocol, "settle": int(random.integers(120))}

    run = _observed(clean.__getitem__, scores, epochs=ceilings[0], **values)
    for ceiling in ceilings[1:]:
        raised = _stored(run).with_ceiling(ceiling)
        assert raised.running == run.cut_short
        run = _observe(raised, clean.__getitem__, **scores)
        whole = _observed(clean.__getitem__, scores, epochs=ceiling, **values)
        assert (run.progress, run.analysed, run.snapshots) == (whole.progress, whole.analysed, whole.snapshots)


def test_a_ceiling_cannot_be_lowered_nor_raised_without_the_state_for_it():
    run = _observed(lambda e: 0.0, epochs=30)
    assert not Run.start(SMALL, group("A4"), 0).cut_short
    with pytest.raises(InputError, match="lowered"):
        run.with_ceiling(29)
    run.uncapped = None
    assert run.with_ceiling(30).progress == run.progress
    with pytest.raises(InputError, match="not kept"):
        run.with_ceiling(31)


def test_a_run_is_seen_only_at_evaluations_snapshots_and_the_ceiling():
    run, looks = Run.start(SMALL.replace(epochs=65, snapshots=25), group("A4"), 0), [0]
    while looks[-1] < 65:
        looks.append(run.next_look(looks[-1]))
    assert looks == [0, 20, 25, 40, 50, 60, 65]


@pytest.mark.parametrize("chosen", [SMALL, SMALL.replace(protocol="published"), DEEP], ids=repr)
def test_a_seed_repeats_bit_for_bit_however_it_is_cut_or_accompanied(chosen):
    found = group("24,3")
    whole, other = Run.start(chosen, found, 1), Run.start(chosen, found, 0)
    advance(found, [other, whole])
    cut = Run.start(chosen.replace(epochs=27), found, 1)
    advance(found, [cut])
    cut = _stored(cut).with_ceiling(chosen.epochs)
    while cut.running:
        advance(found, [cut], seconds=0)
        cut = _stored(cut)
    assert cut.weights.tobytes() == whole.weights.tobytes() != other.weights.tobytes()
    assert cut.progress == whole.progress


def test_a_batch_retires_seeds_and_admits_them_at_different_epochs():
    found, chosen = group("24,3"), SMALL.replace(epochs=60)
    runs = [Run.start(chosen, found, seed) for seed in (0, 1, 0, 1)]
    advance(found, runs[:1], seconds=0)
    assert runs[0].progress.epoch == 20
    advance(found, runs[:2], "cpu-batched")
    advance(found, runs[2:])
    assert [run.progress.epoch for run in runs] == [60] * 4
    for batched, alone in zip(runs[:2], runs[2:], strict=True):
        assert np.abs(batched.weights - alone.weights).max() < 2e-3


def test_a_seed_that_a_batch_carries_along_keeps_the_state_that_it_ended_with():
    found, chosen = group("A4"), SMALL.replace(epochs=60)
    runs, alone = [Run.start(chosen, found, seed) for seed in range(8)], Run.start(chosen, found, 0)
    for _ in range(2):
        advance(found, runs[:1], seconds=0)
    with patch("model.training.loop.BatchedEngine", wraps=BatchedEngine) as built:
        advance(found, runs, "cpu-batched")
    advance(found, [alone])
    assert built.call_count == 1 and [run.progress.epoch for run in runs] == [60] * 8
    assert np.abs(runs[0].weights - alone.weights).max() < 2e-3


def test_a_group_may_be_named():
    assert train("A4", SMALL.replace(epochs=1)).network.order == 12


def test_the_fast_engines_take_only_what_they_can_fold():
    chosen = [SMALL, SMALL.replace(architecture="mlp"), SMALL.replace(layers=2), SMALL.replace(norm="layer")]
    assert [engine_name(x, 24, "cpu") for x in chosen] == ["fused", "fused", "autograd", "autograd"]
    assert [engine_name(x, 24, "cuda") for x in chosen] == ["batched", "batched", "autograd", "autograd"]


@pytest.mark.parametrize("activation", ["quadratic", "gelu", "silu"])
def test_every_device_trains_the_activation_that_is_asked_for(activation):
    s4, chosen = group("S4"), SMALL.replace(activation=activation, epochs=1)
    for device in ("cpu", "cpu-batched"):
        outcome = train(s4, chosen, device=device)
        logits = outcome.snapshots[0].activations(pairs=outcome.split.train).logits
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(s4.table.ravel()[outcome.split.train]))
        assert outcome.progress.curve[0][1] == pytest.approx(loss.item(), rel=1e-3)


@pytest.mark.parametrize(("loss", "right_slope"), [("exact", -2), ("float32", 0)])
def test_the_float32_loss_rounds_the_right_classs_gradient_to_zero(loss, right_slope):
    logits = torch.tensor([[0.0, 25.0, 0.0]], requires_grad=True)
    LOSSES[loss](logits, torch.tensor([1])).backward()
    assert (logits.grad[0] * np.exp(25)).tolist() == pytest.approx([1, right_slope, 1], rel=1e-4)


def test_the_general_engine_uses_the_loss_that_is_set():
    s4, runs = group("S4"), []
    for loss in LOSSES:
        runs.append(Run.start(SMALL.replace(loss=loss, epochs=1), s4, 0))
        advance(s4, runs[-1:], "cpu-autograd")
    exact, rounded = (run.first_moment for run in runs)
    assert 0 < np.abs(exact - rounded).max() < 1e-6


@pytest.mark.parametrize("device", ["cpu", "cpu-batched", "cpu-autograd"])
def test_divergence_is_recorded(device):
    assert train(group("24,3"), SMALL.replace(learning_rate=1e9), device=device).progress.status == "diverged"


def test_given_labels_stand_in_for_the_table():
    a4 = group("A4")
    outcome = train(a4, SMALL.replace(epochs=20, learning_rate=0.02), labels=np.full((12, 12), 7))
    assert outcome.network.activations().answers.tolist() == [7] * 144


def test_bad_labels_splits_and_devices_are_named():
    a4 = group("A4")
    for wrong, message in [
        ({"labels": a4.table[:5]}, "12 x 12"),
        ({"labels": a4.table + 1}, "from 0 to 11"),
        ({"split": draw_split(a4, 0, 1.0)}, "a clean test pair"),
        ({"device": "gpu"}, "not 'gpu'"),
    ]:
        with pytest.raises(InputError, match=message):
            train(a4, SMALL, **wrong)


def test_a_resumed_run_does_not_evaluate_its_epoch_twice_beside_a_new_one():
    a4, chosen = group("A4"), SMALL.replace(epochs=40)
    runs = [Run.start(chosen, a4, seed) for seed in (0, 1)]
    advance(a4, runs[:1], seconds=0)
    seen = []
    observe = runs[0].observe
    runs[0].observe = lambda epoch, *rest: (seen.append(epoch), observe(epoch, *rest))
    advance(a4, runs, "cpu-batched")
    assert seen == [40]


def test_a_damaged_state_is_refused():
    run = Run.start(SMALL, group("A4"), 0)
    data = encode_run(run)
    for damaged in (data[:-1], data[:2000] + bytes([data[2000] ^ 1]) + data[2001:], b""):
        with pytest.raises(DamagedCheckpoint):
            decode_run(SMALL, 0, damaged, run.train_pairs)


def test_what_training_gives_prints_in_a_few_lines():
    outcome = train(group("A4"), SMALL.replace(epochs=20))
    assert repr(outcome).splitlines() == [
        "<Outcome: censored at epoch 20, 2 snapshots",
        "  <transformer (relu) for order 12, 2,496 weights>",
        "  <Split: 115 training pairs, 29 test pairs, 23 clean>>",
    ]
    assert all(len(repr(x)) < 100 for x in (outcome.network.run(), Run.start(SMALL, group("A4"), 0), outcome.progress))
