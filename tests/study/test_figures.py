"""The public figures show what the network or the study holds. Planted networks give the known answers."""

import subprocess
import sys

import matplotlib
import numpy as np
import pytest

import irrepscope as ir
from instruments.explain import explain
from model.planted import coset_circuit, fourier_circuit, frequency_blocks, to_mlp, to_transformer
from model.planted.sieve import planted_sieve
from study.figures.elements import Cosets, by_nested_cosets, natural_order
from study.figures.program import votes
from study.figures.style import BLUE, ORANGE
from study.report.sparks import bars
from tests.helpers import ROOT, group

pytestmark = pytest.mark.xdist_group("campaigns")

figures = ir.figures


def words(figure):
    assert figure._repr_png_().startswith(b"\x89PNG")
    return [text.get_text() for text in figure.findobj(matplotlib.text.Text) if text.get_visible()]


@pytest.fixture(scope="module")
def fourier():
    c13 = group("C13")
    return to_transformer(fourier_circuit(c13, frequency_blocks(c13, [2, 5]))), c13


def test_the_sieve_narrows_down_to_the_product():
    d8 = group("8,3")
    found = explain(planted_sieve(d8, [1, 2, 4]).network, d8)
    for a, b in [(1, 2), (2, 1), (5, 7)]:
        *stages, whole = votes(found, (a, b)).rows
        assert [(row.colours.count(BLUE), row.colours.count(ORANGE)) for row in stages] == [(4, 4), (2, 2), (1, 1)]
        for row in stages:
            kept, dropped = (row.scores[np.array(row.colours) == colour] for colour in (BLUE, ORANGE))
            assert kept.min() > dropped.max()
        scores = found.program.scores(a, b)
        assert np.sort(whole.scores) == pytest.approx(np.sort(scores - scores.mean()))
        assert whole.colours[whole.scores.argmax()] == BLUE
    names = d8.element_names
    shown = words(figures.sieve(found, pair=(names[1], 2)))
    assert {"8 → 4", "4 → 2", "2 → 1", f"xy = {names[d8.table[1, 2]]}"} <= set(shown)


def test_a_missing_stage_is_marked():
    d8 = group("8,3")
    shown = words(figures.sieve(planted_sieve(d8, [1, 2]).network, d8))
    assert "2 → 1\nmissing" in shown and any("not faithful" in text for text in shown)


def test_a_cyclic_group_is_drawn_by_frequency(fourier):
    assert {"Frequency 2", "Frequency 5"} <= set(words(figures.sieve(*fourier)))
    (axes,) = figures.spectrum(*fourier).axes
    heights = {round(bar.get_center()[0]): bar.get_height() for bar in axes.patches}
    assert heights == pytest.approx({1: 0, 2: 0.5, 3: 0, 4: 0, 5: 0.5, 6: 0}, abs=1e-6)
    assert axes.get_xlabel() == "frequency"


def test_an_embedding_lies_on_its_circles(fourier):
    panels = {axes.get_title().split(":")[0]: axes for axes in figures.embedding(*fourier).axes}
    for k in (2, 5):
        points = np.asarray(panels[f"frequency {k}"].collections[0].get_offsets()) @ [1, 1j]
        assert np.abs(points) == pytest.approx(1, abs=1e-4)
        assert np.abs(np.angle(points[1:] / points[:-1])) == pytest.approx(2 * np.pi * k / 13, abs=1e-4)


def test_an_untrained_embedding_is_not_drawn_as_a_circle():
    untrained = ir.train(group("C47"), ir.Settings(width=8, epochs=1))
    (axes,) = figures.embedding(untrained, "C47", blocks=[3]).axes
    assert np.linalg.norm(axes.collections[0].get_offsets(), axis=1).min() < 0.3


def test_a_neuron_is_constant_between_the_lines_of_its_cosets():
    s4 = group("S4")
    subgroup = s4.mask([g for g, name in enumerate(s4.element_names) if "4" not in name])
    network = to_mlp(coset_circuit(s4, [subgroup]))
    axes = figures.neurons(network, s4, numbers=3).axes[0]
    table = np.asarray(axes.images[0].get_array())
    assert np.ptp(table) > 0 and np.ptp(table.reshape(4, 6, 4, 6), axis=(1, 3)).max() < 1e-5
    assert np.sort(table, axis=None) == pytest.approx(np.sort(network.run().post[:, 3].numpy()), abs=1e-5)
    assert "4 cosets" in axes.get_xlabel() and "4 cosets" in axes.get_ylabel()


def test_attention_shows_which_operand_a_head_copies(fourier):
    to_a, to_b = figures.attention(*fourier).axes[:2]
    assert to_a.images[0].get_array().min() > 0.99 and to_b.images[0].get_array().max() < 0.01
    assert to_b.get_title() == "head 1: 0% to a, 100% to b"


def test_orders_of_the_elements():
    assert natural_order(group("C12")).tolist() == list(range(12))
    s4 = group("S4")
    chain = [s4.derived(np.ones(24, bool)), s4.derived(s4.derived(np.ones(24, bool)))]
    order = by_nested_cosets(s4, chain)
    for members in chain:
        assert not np.ptp(s4.cosets(members)[order].reshape(-1, members.sum()), axis=1).any()
    subgroup = s4.mask([g for g, name in enumerate(s4.element_names) if "4" not in name])
    for side in ("left", "right"):
        found = Cosets.of(s4, s4.cosets(subgroup, side)[:, None] ** 2.0)
        assert found.side == side and (found.members == subgroup).all()


def test_the_bars_of_a_seeds_panel():
    assert bars(np.array([1.0, 1, -1, 0]), ["red", "blue", "blue", "red"]) == {
        "red": "M0 0V-9h1V0M3 0V0h1V0",
        "blue": "M1 0V-9h1V9h1V0",
    }


def test_a_seed_is_drawn_without_its_weights(study):
    for path in study.rglob("*.safetensors"):
        path.unlink()
    seed = next(seed for seed in ir.Study(study).seeds if seed.grokked)
    assert f"{seed.label}, seed {seed.number}" in words(figures.spectrum(seed))
    assert "Stage 1" in words(figures.sieve(seed))
    loss, accuracy, stages, occupancy = figures.progress(seed, measures=["occupancy_tv"]).axes
    curve, history = seed.curve[1:], {epoch: x for epoch, x in seed.history.items() if epoch}
    assert loss.lines[1].get_ydata() == pytest.approx(curve["test_loss"])
    assert accuracy.lines[1].get_ydata() == pytest.approx(curve["clean_accuracy"])
    assert list(stages.lines[0].get_ydata()) == [x.stages[0]["network_accuracy"] for x in history.values()]
    assert list(occupancy.lines[0].get_ydata()) == [x.values["occupancy_tv"] for x in history.values()]


def test_a_study_against_its_settings(finished):
    study = ir.Study(finished)
    cells = study.cells
    shown = words(figures.phase_diagram(study, "group", "epochs"))
    assert "0 of 2" in shown and any(text.startswith(f"{cells['grokked'][0]} of 7\n") for text in shown)
    (axes,) = figures.against(study, "effective_dim", "group").axes
    readings = study.measurements.query("measure == 'effective_dim'")
    for marker, rows in ((".", readings.query("not censored")), ("x", readings.query("censored"))):
        drawn = np.concatenate([line.get_ydata() for line in axes.lines if line.get_marker() == marker])
        assert len(drawn) and np.sort(drawn) == pytest.approx(np.sort(rows["value"]))
    (means,) = [line.get_ydata() for line in axes.lines if line.get_marker() == "o"]
    assert means == pytest.approx(list(study.summary.query("measure == 'effective_dim'")["value"]))


def test_bad_arguments_are_named(finished, fourier):
    study, logits = ir.Study(finished), np.eye(5)[group("C5").table]
    for draw, cause in [
        (lambda: figures.sieve(study), "choose a seed"),
        (lambda: figures.sieve(*fourier, pair=(0, 13)), "below 13"),
        (lambda: figures.embedding(logits), "exposes none"),
        (lambda: figures.embedding(*fourier, blocks=[0]), "from 1 to 6"),
        (lambda: figures.neurons(explain(logits)), "needs the weights"),
        (lambda: figures.neurons(*fourier, numbers=[-1]), "neuron's number"),
        (lambda: figures.attention(logits), "needs attention"),
        (lambda: figures.progress(study), "give a seed"),
        (lambda: figures.progress(study.seeds[0], measures=["ocupancy_tv"]), "occupancy_tv"),
        (lambda: figures.against(study, "efective_dim"), "did you mean 'effective_dim'"),
        (lambda: figures.against(study, "accuracy", "width"), "does not vary"),
        (lambda: figures.phase_diagram(study.seeds[0]), "give a Study"),
    ]:
        with pytest.raises(ir.InputError, match=cause):
            draw()


def test_matplotlib_is_left_as_it_was(fourier):
    before = dict(matplotlib.rcParams)
    figures.spectrum(*fourier)
    assert dict(matplotlib.rcParams) == before
    check = (
        "import sys, irrepscope; irrepscope.figures.sieve; assert not {'matplotlib.pyplot', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], cwd=ROOT, check=True)
