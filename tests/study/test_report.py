"""The report, and the findings that open it."""

import html
import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import irrepscope as ir
from instruments.explain import INSTRUMENTS, Explanation
from study.analysis.tables import analyse
from study.report import scores
from study.report.comparisons import pair_name
from study.report.findings import findings
from study.report.seeds import seed_views
from study.store.files import read_packed, write_packed
from study.store.folder import StudyFolder
from tests.helpers import invoke
from tests.study.conftest import TINY

pytestmark = pytest.mark.xdist_group("campaigns")


def page_of(folder):
    return (folder / "report.html").read_text(encoding="utf-8")


def text_of(markup):
    """What a reader sees, on one line."""
    markup = re.sub(r"<style>.*?</style>", "", markup, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</(td|th|p|li)>|<br>", " ", markup))).split())


def panels_of(page):
    return dict(re.findall(r'<article class="seed" id="([^"]*)">(.*?)</article>', page, re.S))


def pictures_of(page):
    return [b64decode(data).decode() for data in re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', page)]


@pytest.fixture(scope="module")
def analysed(finished):
    folder = StudyFolder(finished)
    tables = analyse(folder).tables
    return tables, [seed for seeds in seed_views(folder, tables).values() for seed in seeds]


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """A cyclic group that groks with most of its pairs, and not with few. It has a measure of the user's own."""
    study = ir.Study(tmp_path_factory.mktemp("sweep"))
    study.run(
        "C29", seeds=2, epochs=1000, snapshots="x8", train_fraction=[0.1, 0.85], **TINY, workers=1, train_only=True
    )

    @ir.measure(label="<b>$Seed$", null=1)
    def numbered(seed):
        "Its number, plus one half."
        return seed.number + 0.5

    return study, study.measure(numbered, workers=1).findings


def test_the_report_stands_alone(finished):
    page = page_of(finished)
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(link.startswith(("data:", "#")) for link in links) and "<script" not in page
    assert {link[1:] for link in links if link[0] == "#"} <= set(re.findall(r' id="([^"]*)"', page))
    assert sorted(pictures_of(page)) == sorted(x.read_text(encoding="utf-8") for x in finished.glob("figures/*.svg"))
    assert {"sieve", "learning-curves", "contrasts-calibrated"} <= {x.stem for x in finished.glob("figures/*.svg")}
    assert not re.search(r"\b(nan|inf)\b|[:(] ?None\b", text_of(page))


def test_every_seed_opens_on_its_own_algorithm(finished):
    seeds, panels = ir.Study(finished).seeds, panels_of(page_of(finished))
    for seed, panel in zip(seeds, panels.values(), strict=True):
        found, shown = Explanation(seed.group, seed.readings, seed.history), text_of(panel)
        assert f"{seed.label}, seed {seed.number}" in shown and found.summary in shown
        assert " ".join(str(found).partition("\n\n")[2].split()) in shown
        assert ("It counts in no score" in shown) == (not seed.grokked)


def test_the_findings_are_printed_and_open_the_report(sweep):
    study, said = sweep
    assert text_of(page_of(study.path).partition("</h1>")[2]).startswith(" ".join(said.replace("`", "").split()))
    assert invoke("report", study.path).stdout.startswith(said)
    epochs = sorted(seed.progress.grok_epoch for seed in study.seeds if seed.grokked)
    assert "Of 4 networks in 2 cells" in said and ", 2 grokked" in said and f"{epochs[-1]} epochs" in said
    assert "None grokked with train_fraction=0.1." in said and "too few seeds" in said
    assert "Fourier" in said and "frequency" in said


def test_cells_go_by_their_labels_and_never_by_their_folders(sweep):
    study, said = sweep
    page = page_of(study.path)
    shown = " ".join([said, re.sub(r"Its folder is \S+", "", text_of(page)), *pictures_of(page)])
    for cell in study.cells.itertuples():
        assert cell.label in text_of(page) and cell.cell not in shown
        assert cell.label in (study.path / "figures/learning-curves.svg").read_text(encoding="utf-8")


def test_the_reference_study_appears_only_when_asked_for(finished, sweep):
    asked, plain = text_of(page_of(finished)), text_of(page_of(sweep[0].path))
    assert asked.index("Stefanou") < asked.index("Some seeds never grok")
    assert not re.search("Stefanou|claim|published|reference study", plain.replace("protocol=", ""), re.I)


def test_an_own_measure_has_its_table_and_figure_and_stays_text(sweep):
    study, page = sweep[0], page_of(sweep[0].path)
    assert "<b>$Seed$" not in page and "Its number, plus one half." in page
    assert "<b>$Seed$ C29, train_fraction=0.85 1 † null 1" in text_of(page)
    assert "&lt;b&gt;$Seed$" in (study.path / "figures/against-numbered.svg").read_text(encoding="utf-8")


def test_censored_seeds_are_shown_apart(sweep):
    sections = {x[0]: text_of(x[1]) for x in re.findall(r'<h2 id="(\w+)">(.*?)(?=<h2)', page_of(sweep[0].path), re.S)}
    assert "train_fraction=0.1" in sections["censored"] and "29 → 1 (2)" in sections["censored"]
    assert "train_fraction=0.85" not in sections["censored"] and "train_fraction=0.1" not in sections["scores"]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"epochs": 200, "train_fraction": 0.3}, ("memorised the training pairs", "--train-fraction 0.8", "--epochs")),
        ({"epochs": 20, "width": 2}, ("fitted its training pairs", "--width 128")),
        ({"epochs": 100, "learning_rate": 1e9}, ("diverged", "--learning-rate")),
    ],
)
def test_what_to_try_if_nothing_grokked(tmp_path, settings, advice):
    said = ir.Study(tmp_path).run("C29", seeds=1, snapshots="none", workers=1, **TINY | settings).findings
    assert "none grokked" in said and all(words in said for words in advice)
    assert set(re.findall(r'<h2 id="(\w+)"', page_of(tmp_path))) <= {"cells", "censored", "provenance"}


def test_a_folder_with_neither_weights_nor_programs(sweep, tmp_path):
    """As the first release stored them. One seed's occupancy is made older than the other's, too."""
    for path in sweep[0].path.rglob("*"):
        if path.is_file() and path.suffix != ".safetensors":
            (copy := tmp_path / path.relative_to(sweep[0].path)).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes())
    for path in tmp_path.rglob("readings.json.gz"):
        record = read_packed(path)
        for checkpoint in record["checkpoints"].values():
            parts = checkpoint["parts"]
            for instrument in INSTRUMENTS:
                parts.pop(instrument.name, None)
            parts["occupancy"]["version"] -= path.parent.name == "seed-001"
            parts["occupied_set"]["version"] -= 1
        write_packed(path, record)
    said, shown = ir.Study(tmp_path).report().findings, text_of(page_of(tmp_path))
    assert "No algorithm is stored" in said and "frequency" in said and not (tmp_path / "figures/sieve.svg").exists()
    assert "1 outdated seed left out" in shown and "follow an older definition" in shown
    assert "outdated" not in text_of(page_of(sweep[0].path)) and "Occupied blocks, with their shares" in shown


def test_only_a_resolved_difference_is_stated(analysed):
    tables, seeds = analysed
    nothing = {x: tables[x].assign(survives_05=False) for x in ("contrasts", "grok_contrasts")}
    assert findings(tables | nothing, seeds)[-1].startswith("No difference between cells is resolved")

    contrasts = nothing["contrasts"].copy()
    place = contrasts.query("measure == 'effective_dim' and verdict == 'indicator-flip'").index[0]
    contrasts.loc[place, ["difference", "p", "q", "survives_05"]] = -1.5, 0.001, 0.01, True
    said = findings(tables | nothing | {"contrasts": contrasts}, seeds)[-1]
    assert "“Effective dimension” is 1.50 lower with (32,46) than with (32,47)" in said and said.count("“") == 1


def test_the_time_to_grok_is_worded_from_the_seeds_that_its_test_counts(analysed):
    """The first cell never groks, so no difference of epochs exists to take the direction from."""
    tables, seeds = analysed
    grokking = tables["grok_contrasts"][:1].assign(difference=np.nan, sign_p=0.001, q=0.001, survives_05=True)
    never = tables["seeds"]["cell"] == grokking["first"][0]
    changed = {"grok_contrasts": grokking, "seeds": tables["seeds"].assign(grok_epoch=np.where(never, np.nan, 100))}
    changed["contrasts"] = tables["contrasts"].assign(survives_05=False)
    said = findings(tables | changed, seeds)[-1]
    assert "sooner with (32,47) than with (32,46)" in said and "7 of 7 paired seeds" in said


def test_the_findings_do_not_grow_with_the_study(analysed):
    tables, seeds = analysed

    def copies(name):
        table = tables[name]
        renamed = [x for x in ("cell", "first", "second") if x in table]
        return pd.concat([table.assign(**{x: table[x] + "+" * k for x in renamed}) for k in range(50)])

    many = {name: copies(name) for name in ("cells", "seeds", "contrasts", "grok_contrasts")}
    many["contrasts"]["survives_05"] = True
    varied = [
        replace(seed, algorithm=seed.algorithm._replace(account=account))
        for seed in seeds * 10
        for account in ("sieve", "loose sieve", "fourier", "characters", "none")
    ]
    said = " ".join(findings(tables | many, varied))
    assert "in 200 cells" in said and len(said.split()) < 260


@pytest.mark.parametrize(
    ("values", "nulls", "better", "beats"),
    [
        ([0.9, 0.8], [0.5, 0.7], "higher", True),
        ([0.9, 0.6], [0.5, 0.7], "higher", False),  # one of too few seeds falls short
        ([0.9, 0.8], [0.5, 0.7], "lower", False),
        ([0.1, 0.2], [0.5, 0.7], "lower", True),
        ([0.1, 0.2], [0.5, 0.7], None, True),
        ([0.999], [0.995], "higher", False),  # the null is at the ceiling
        ([1e-7] * 5, [0] * 5, "higher", False),
        ([1] * 5, [0] * 5, "higher", True),
        ([0.3, 0.4] * 15 + [-0.1], [0] * 31, "higher", True),
        ([0.01, 0.02, 0.01, 0.02, 0.9], [0] * 5, "higher", False),
    ],
)
def test_what_beats_a_null(values, nulls, better, beats):
    assert scores.beats_null(np.array(values, float), np.array(nulls, float), better) == beats


def test_a_score_is_marked_by_its_null_and_its_memorised_snapshot(analysed):
    tables = analysed[0]

    def score(**values):
        readings = tables["measurements"]
        changed = readings["measure"].map({f"{prefix}product_{name}_post": x for name, (prefix, x) in values.items()})
        found = scores.score_tables(tables | {"measurements": readings.assign(value=changed.fillna(readings["value"]))})
        place = [x.measure for x in found["product"].measures].index("product_share_post")
        return found["product"].rows[0][1][place]

    assert score(null=("", 1.0)).level_with_null and not score(null=("", 0.0)).level_with_null
    assert score(null=("", 0.0), share=("memorised.", 1.0)).memoriser_reaches
    assert not score(null=("", 0.0), share=("memorised.", 0.01)).memoriser_reaches


def test_a_mistyped_column_is_an_error(analysed, monkeypatch):
    monkeypatch.setitem(scores.TOPICS, "blocks", ("ocupancy_tv",))
    with pytest.raises(ir.InputError, match="occupancy_tv"):
        scores.score_tables(analysed[0])


def test_a_pair_is_named_by_what_differs():
    assert pair_name("SL(2, 3), width=64, heads=2", "SL(2, 3), width=32, heads=2") == (
        "SL(2, 3), heads=2: width=64 less width=32"
    )
    assert pair_name("S4", "S4, relabelled") == "S4 less S4, relabelled"
    assert pair_name("S4", "S4, width=64") == "S4: width=128 less width=64"
