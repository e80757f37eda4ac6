"""`import irrepscope`, as from a notebook or a script."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import irrepscope as ir
from model.planted import irrep_circuit, to_mlp
from tests.helpers import ROOT, invoke, refusal
from tests.study.conftest import TINY

pytestmark = pytest.mark.xdist_group("python")

# With no guard for __main__, on two workers.
EXAMPLE = """
import irrepscope as ir

study = ir.Study("runs/sweep")
study.run("S4", seeds=6, architecture="mlp", activation="quadratic", width=48, learning_rate=0.01, epochs=1500,
          settle=100, snapshots="none", train_fraction=[0.3, 0.85], weight_decay=[1.0, 2.0], workers=2)


@ir.measure(label="Norm of the embedding")
def embedding_norm(seed):
    "The length of the embedding, taken as one vector."
    return seed.network.embedding.norm()


study.measure(embedding_norm)
norms = study.measurements.query("measure == 'embedding_norm'")
axes = norms.pivot_table("value", "train_fraction", "weight_decay").plot(marker="o")
axes.figure.savefig("norms.png")
"""


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    (folder / "example.py").write_text(EXAMPLE)
    subprocess.run([sys.executable, "example.py"], cwd=folder, check=True, timeout=280)
    assert len(EXAMPLE.strip().splitlines()) <= 20 and (folder / "norms.png").stat().st_size > 5000
    return ir.Study(folder / "runs/sweep")


def test_a_sweep_is_labelled_by_the_settings_that_differ(sweep):
    labels = [f"S4, train_fraction={x}, weight_decay={y}" for x in (0.3, 0.85) for y in (1, 2)]
    assert list(sweep.cells["label"]) == labels
    assert labels[0] in invoke("status", sweep.path).stdout
    assert set(ir.Settings().as_dict()) <= set(sweep.measurements)
    assert {"label", "train_fraction", "weight_decay"} <= set(pd.read_csv(sweep.path / "measurements.csv"))


def test_an_own_measure_reaches_the_tables_intervals_and_contrasts(sweep):
    seed = sweep.seed(2, train_fraction=0.85, weight_decay=1)
    assert seed.readings.values["embedding_norm"] == pytest.approx(seed.network.embedding.norm().item(), rel=1e-5)
    norms = sweep.measurements.query("measure == 'embedding_norm' and not censored")
    means = norms.groupby("weight_decay")["value"].mean()
    summary = sweep.summary.query("measure == 'embedding_norm'")
    assert list(summary["value"]) == pytest.approx(list(means)) and (summary["low"] < summary["value"]).all()
    (contrast,) = sweep.contrasts.query("measure == 'embedding_norm'").itertuples()
    assert (contrast.setting, contrast.difference) == ("weight_decay", pytest.approx(means[2] - means[1]))
    assert contrast.q > 0
    assert "embedding_norm" in (sweep.path / "report.html").read_text(encoding="utf-8")


def test_censored_seeds_are_read_and_marked_but_not_summarised(sweep):
    accuracy = sweep.measurements.query("measure == 'accuracy'")
    assert len(accuracy) == 24 and accuracy["censored"].sum() == sum(not seed.grokked for seed in sweep.seeds)
    assert accuracy.query("censored")["value"].min() < 0.5 < 0.99 < accuracy.query("not censored")["value"].min()
    assert set(sweep.summary.query("measure == 'accuracy'")["train_fraction"]) == {0.85}
    files = ("measurements.csv", "tables/censored_measurements.csv")
    found = [set(pd.read_csv(sweep.path / x).query("measure == 'accuracy'")["train_fraction"]) for x in files]
    assert found[0] == {0.85} and 0.3 in found[1]


def test_the_published_reading_is_taken_only_when_asked_for(sweep):
    assert not sweep.measurements["measure"].str.startswith("published.").any() and sweep.table("claims").empty


def test_every_table_is_a_data_frame(sweep):
    assert {"seeds", "curves", "blocks", "contrasts", "panel"} <= set(sweep.table_names)
    assert all(isinstance(sweep.table(name), pd.DataFrame) for name in sweep.table_names)
    with pytest.raises(ir.InputError, match="the tables are"):
        sweep.table("measurement")


def test_from_a_study_to_a_seed(tmp_path, no_report):
    study = ir.Study(tmp_path)
    result = study.run(ir.load_group("C23"), seeds=1, snapshots=np.int64(50), **TINY)
    (seed,) = study.seeds
    answers = seed.network.run().logits.argmax(-1).numpy()
    assert (answers == seed.group.table.ravel())[seed.split.clean].mean() == seed.readings.values["accuracy"]
    assert set(range(0, seed.progress.epoch, 50)) <= set(seed.snapshots)
    assert not np.allclose(seed.snapshots[0].embedding, seed.network.embedding)
    assert seed.curve["epoch"].iloc[-1] == seed.progress.epoch

    shown = (study, study.seeds, result, seed, seed.group, seed.settings, seed.split, seed.network, seed.snapshots)
    for text in map(repr, (*shown, seed.readings, seed.progress)):
        assert len(text.splitlines()) <= 8 and len(text) < 600 and " at 0x" not in text


def test_an_edited_measure_replaces_its_old_values_unless_it_has_a_version(tmp_path, no_report):
    study = ir.Study(tmp_path)
    study.run("C23", seeds=1, **TINY)
    for value, version, expected in ((1, None, 1), (2, None, 2), (3, 5, 3), (4, 5, 3), (None, 6, None)):
        study.measure(ir.measure(name="mine", version=version)(lambda seed, value=value: value))
        assert study.seeds[0].readings.values.get("mine") == expected
    assert "mine" in study.seeds[0].readings.undefined

    (file := tmp_path / "mine.py").write_text(
        "import irrepscope\n@irrepscope.measure\ndef size(s): return s.group.order"
    )
    invoke("measure", tmp_path, "--own", file)
    assert study.seeds[0].readings.values["size"] == 23
    file.write_text("import irrepscope\n@irrepscope.measure\ndef size(s): return s.grup.order")
    assert f"size fails on seed 0 of C23, at line 3 of {file}: Attr" in refusal("measure", tmp_path, "--own", file)
    file.write_text("def size(:")
    assert "cannot be run: SyntaxError" in refusal("measure", tmp_path, "--own", file)
    with pytest.raises(ir.InputError, match="one number"):
        study.measure(ir.measure(name="table")(lambda seed: seed.group.table))
    with pytest.raises(ir.InputError, match="is not a measure"):
        study.measure(lambda seed: 1)
    with pytest.raises(ir.InputError, match="one of irrepscope's"):
        ir.measure(name="accuracy")(lambda seed: 1)


def test_a_label_that_looks_like_a_formula_stays_text(tmp_path):
    study = ir.Study(tmp_path)
    study.run("C23", seeds=1, train_only=True, **TINY)
    study.measure(ir.measure(name="mine", label="=1+1<script>")(lambda seed: 1))
    assert "'=1+1" in (tmp_path / "tables/measures.csv").read_text()
    assert "1+1<script>" not in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("way", ["options", "file", "keywords"])
def test_a_list_sweeps_a_setting_in_each_interface(tmp_path, way):
    options = ("S4", "--architecture", "mlp,transformer", "--heads", "2,4", "--beta2", "0.9", "--relabel", "0,1")
    keywords = {"architecture": ["mlp", "transformer"], "heads": np.array([2, 4]), "beta2": 0.9, "relabel": range(2)}
    text = 'group = "S4"\narchitecture = ["mlp", "transformer"]\nheads = [2, 4]\nbeta2 = 0.9\nrelabel = [0, 1]'
    (config := tmp_path / "sweep.toml").write_text(text)
    if way == "keywords":
        printed = str(ir.Study(tmp_path / "new").estimate("S4", **keywords))
    else:
        given = options if way == "options" else ("--config", config)
        printed = invoke("run", *given, "--out", tmp_path / "new", "--dry-run").stdout
    labels = ["S4, architecture=mlp", "S4, heads=2", "S4"]
    assert [line.split("  ")[0] for line in printed.splitlines()[1:7]] == labels + [f"{x}, relabelled" for x in labels]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--epochs", "60,000"), "write 60,000 as 60000"),
        (("--train-fraction", "0.5,"), "each value must be a number"),
        (("--train-fraction", "0.5,1.5"), "not 1.5"),
        (("--architecture", "mlp", "--heads", 8), "does not apply to the mlp"),
        (("--activation", "tanh"), "'relu' or"),
        (("--settle", ",".join(map(str, range(50))), "--neurons", ",".join(map(str, range(50)))), "2,500 cells"),
    ],
)
def test_a_bad_sweep(tmp_path, options, cause):
    assert cause in refusal("run", "S4", *options, "--out", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_shared_setting_goes_to_the_cells_that_have_it_and_a_copy_may_come_first(tmp_path):
    cells = ('group = "S4"\nrelabel = 5', 'group = "S4"', 'group = "A4"\narchitecture = "mlp"')
    (config := tmp_path / "mixed.toml").write_text("\n[[cell]]\n".join(("heads = 8", *cells)))
    labels = [cell.label for cell in ir.Study(tmp_path / "new").estimate(config=config).cells]
    assert labels == ["S4, relabelled", "S4", "A4, architecture=mlp"]


def test_a_mistyped_keyword(tmp_path):
    with pytest.raises(ir.InputError, match="did you mean 'train_fraction'"):
        ir.Study(tmp_path).run("S4", train_frac=0.5)


def test_every_public_name_is_there():
    assert all(getattr(ir, name).__doc__ for name in dir(ir))


def test_a_run_with_nothing_to_do_loads_no_heavy_library(sweep):
    ir.Study(sweep.path).run(workers=1)
    code = f"import sys, irrepscope; irrepscope.Study({str(sweep.path)!r}).run(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True)
    assert not {"torch", "pandas", "matplotlib", "distributed"} & set(loaded.stdout.split())
    (sweep.path / "report.html").unlink()
    assert ir.Study(sweep.path).run(workers=1).report.exists()


def test_a_users_own_model_py_is_noticed(tmp_path):
    (tmp_path / "model.py").write_text("raise SystemExit('the wrong model was imported')")
    result = subprocess.run([sys.executable, "-c", "import irrepscope"], cwd=tmp_path, capture_output=True, text=True)
    assert "model.py hides irrepscope's own `model` package: rename it" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(("package", "hidden"), [("study", "model.py"), ("verify", "algebra.py")])
def test_the_commands_work_beside_a_users_file_of_our_name(tmp_path, package, hidden):
    (tmp_path / hidden).write_text("raise SystemExit('the wrong file was imported')")
    command, installed = [sys.executable, "-m", package, "--help"], os.environ | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(command, cwd=tmp_path, env=installed, capture_output=True, text=True)
    assert result.stdout.startswith(f"Usage: python -m {package}"), result.stderr


def test_a_group_may_be_named_wherever_one_is_taken(tmp_path):
    c5 = ir.load_group("C5")
    assert ir.load_group(c5) is c5 and ir.load_group((8, 4)).hash == ir.load_group("Q8").hash
    inputs, targets = ir.draw_words("C5", 200, 3)
    assert (targets == inputs.cumsum(1) % 5).all() and (ir.running_products("C5", inputs) == targets).all()
    assert ir.track("C5", inputs, targets).positions[-1].accuracy == 1
    network = to_mlp(irrep_circuit(c5, [1]))
    assert [network.ablate(blocks=[block], group="C5").accuracy("C5") == 1 for block in (1, 2)] == [False, True]
    for takes_a_group in (ir.load_group, ir.Study(tmp_path).run):
        with pytest.raises(ir.InputError, match="group_from_table"):
            takes_a_group(c5.table)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--train-fraction", "0.5", "0.7"], "a sweep as --width 32,64"),
        (["plan.toml"], "--config plan.toml"),
        (["--epochs", "2,500"], "write 2500 for one value, or 500,2 for a sweep"),
    ],
)
def test_a_slip_in_a_command_is_told_how_to_write_it(tmp_path, arguments, advice):
    assert advice in refusal("run", "S4", *arguments, "--out", tmp_path, "--dry-run")


def test_a_faulty_line_of_toml_is_shown_with_its_invisible_characters(tmp_path):
    (config := tmp_path / "plan.toml").write_text('group = "S4"\nseeds =\xa04\n', encoding="utf-8")
    assert r"'seeds =\xa04'" in refusal("run", "--config", config, "--out", tmp_path / "new")
