"""The stored campaign, and the page that is made from it."""

import pandas as pd
import pytest

from results.findings import programs
from results.findings.campaign import Campaign
from results.findings.page import PLAN, page
from study.analysis.tables import analyse
from study.plan.requests import make_plan
from study.store.folder import StudyFolder
from tests.helpers import ROOT, group

pytestmark = pytest.mark.xdist_group("results")


@pytest.fixture(scope="module")
def campaign():
    folder = StudyFolder(ROOT / "results/campaign")
    return Campaign(folder, analyse(folder))


def test_the_findings_are_current(campaign):
    assert page(campaign) == (ROOT / "docs/findings.md").read_text(encoding="utf-8")


def test_a_sentence_that_the_readings_contradict_stops_the_page(campaign, monkeypatch):
    monkeypatch.setitem(campaign.tables, "stages", campaign.tables["stages"].assign(attention_share=0.9))
    with pytest.raises(ValueError, match="no longer support"):
        page(campaign)


def test_only_cells_that_the_reference_study_has_are_set_beside_it(campaign):
    assert {"128_1494_w128", "128_1508_w128"} == campaign.panel_cells.keys() - campaign.shared.keys()
    tv = campaign.beside("published.pooled_tv")
    assert "127_1_w128" not in tv.index  # the study trained this group, and gives no figure for it
    seeds, ours, theirs, gap = tv.loc["64_74_w128"]
    assert (seeds, theirs, gap) == (150, 0.685, pytest.approx(ours - 0.685))


def test_each_stored_cell_is_one_of_the_plan_s_and_is_whole(campaign):
    planned = {(x.cell.experiment, x.cell.seeds) for x in make_plan([], PLAN, {}).requests}
    assert {(cell.experiment, cell.seeds) for cell in campaign.cells.values()} <= planned
    readings = pd.concat([campaign.tables["measurements"], campaign.tables["censored_measurements"]])
    with_a_program = readings[readings["measure"] == "program_proved"].groupby("cell").size()
    assert with_a_program.to_dict() == {name: cell.seeds for name, cell in campaign.cells.items()}


@pytest.mark.parametrize(
    ("faithful", "shares", "holds"),
    [
        ([1] * 9 + [0], [0.91] * 9 + [0.0], True),  # an unfaithful seed's share does not count
        ([1] * 8 + [0] * 2, [1.0] * 10, False),
        ([1] * 10, [0.89] * 10, False),
    ],
)
def test_the_plan_s_rule_for_the_sieve(faithful, shares, holds):
    assert programs.sieve_holds(pd.Series(faithful), pd.Series(shares)) == holds


def test_blocks_count_by_their_real_dimension_and_kind():
    q8 = group("Q8")  # three signs, and the quaternions
    stages = pd.DataFrame({"seed": [0, 0, 0, 1, 1], "blocks": [[1], [2], [4], [1, 2], [4]]})
    assert programs.dimensions(stages, q8).to_dict("list") == {"blocks": [6, 6], "late": [4, 4]}
    assert list(programs.single_block_stages(stages, q8)["kind"]) == ["real", "real", "quaternionic", "quaternionic"]


def test_a_seed_s_weakest_stage():
    columns = ["cell", "seed", "stage", "present", "network_accuracy"]
    rows = [("x", 0, 1, True, 1.0), ("x", 0, 2, False, 0.6), ("x", 0, 3, False, 0.7), ("x", 1, 1, True, 0.98)]
    weakest = programs.weakest_stages(pd.DataFrame(rows, columns=columns))
    assert weakest[["seed", "stage", "stages", "lacks"]].values.tolist() == [[0, 2, 3, 2], [1, 1, 1, 0]]
