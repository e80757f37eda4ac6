import json
import random

import numpy as np
import pytest

from algebra.smallgroups.catalogue import group_count
from benchmarks.agreement import mismatches
from model.training.split import draw_split
from tests.helpers import DATA, group, invoke_json


def test_the_catalogue_is_complete():
    assert sum(map(group_count, range(1, 256))) == 7012
    assert group_count(256) == 56092


def test_the_stored_sample():
    assert mismatches((DATA / "groups.jsonl").read_text().splitlines()) == []


def test_a_seeded_sample_of_all_groups(shared):
    lines = (shared / "oracle/groups.jsonl").read_text().splitlines()
    assert mismatches(random.Random(1).sample(lines, 150)) == []


def test_a_wrong_answer_is_a_mismatch():
    line = json.loads((DATA / "groups.jsonl").read_text().splitlines()[9])
    assert "normal_subgroups" in mismatches([json.dumps(line | {"normal_subgroups": 999})])[0]


def test_the_panel_and_its_presentations(shared):
    keys = ("classes", "element_orders", "min_faithful_real_dim", "tensor_rank", "normal_subgroups")
    keys += ("subgroup_classes", "corefree_classes", "min_corefree_index", "min_perm_degree")
    for theirs in json.loads((shared / "oracle/panel.json").read_text()):
        ours = invoke_json("group", "{order},{index}".format(**theirs), "--subgroups")
        assert {key: ours[key] for key in keys} == {key: theirs[key] for key in keys}
        for given in (theirs["presentation"], theirs["pc_presentation"]):
            text = f"<{','.join(given['generators'])} | {','.join(given['relators'])}>"
            assert group(text).id == (theirs["order"], theirs["index"])


def test_elements_are_in_gaps_order():
    # AsSSortedList(SmallGroup(9, 1)) is 1, a, b, a², ab, b², a²b, ab², a²b², where b = a³.
    residues = np.array([0, 1, 3, 2, 4, 6, 5, 7, 8])
    assert (residues[group("9,1").table] == np.add.outer(residues, residues) % 9).all()


@pytest.mark.parametrize(("text", "test", "clean"), [("64,74", 819, 615), ("127,1", 3226, 657)])
def test_the_published_split(text, test, clean):
    split = draw_split(group(text), 0)
    assert (len(split.test), len(split.clean)) == (test, clean)


@pytest.mark.parametrize(
    ("text", "degrees", "subgroup_classes"),
    [("S6", [1, 1, 5, 5, 5, 5, 9, 9, 10, 10, 16], 56), ("SL(2,7)", [1, 3, 3, 4, 4, 6, 6, 6, 7, 8, 8], 19)],
)
def test_groups_beyond_the_catalogue(text, degrees, subgroup_classes):
    found = group(text)
    assert (found.id, found.characters.degrees.tolist(), len(found.subgroups)) == (None, degrees, subgroup_classes)
