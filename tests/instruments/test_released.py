"""An instrument that is still at version 1 gives the values that release 0.1.0 gave."""

import json

import pytest
from safetensors.torch import load_file

from instruments import battery
from instruments.core.readings import TABLES
from instruments.embedding.ablation import block_ablation
from instruments.published.ablation import published_ablation
from model.architectures import Transformer
from model.training.split import draw_split
from tests.helpers import DATA, group
from tests.instruments.helpers import measure_fixed

RELEASED = json.loads((DATA / "format-1/readings/s4.json").read_bytes())

# What version 2 of `block_ablation` and of `readout` changed. Their other values hold too.
CHANGED = ("ablation_control", "ablation_excess", "necessary_fraction", "r2_entries", "gain_over_characters")


def _kept(cells):
    return {k: x for k, x in cells.items() if k.startswith("published.") or not any(part in k for part in CHANGED)}


def _same(released):
    return pytest.approx(released, rel=1e-3, abs=1e-3)


@pytest.fixture(scope="module")
def case():
    network = Transformer(load_file(DATA / "format-1/readings/s4.safetensors"))
    return network, group("24,12"), draw_split(group("24,12"), 1, 0.6), 1


def test_values_and_tables(case):
    readings = measure_fixed(*case)
    released = _kept(RELEASED["values"])
    assert {name: readings.values.get(name) for name in released} == _same(released)
    assert RELEASED["undefined"].items() <= readings.undefined.items()
    for table in set(TABLES) & RELEASED.keys():
        assert len(getattr(readings, table)) >= len(RELEASED[table])
        for ours, theirs in zip(getattr(readings, table), map(_kept, RELEASED[table]), strict=False):
            # A nearly empty block no longer gets a held-out share, which was noise.
            theirs = {name: x for name, x in theirs.items() if name in ours or not name.endswith("heldout")}
            for name, cell in theirs.items():
                assert ours[name] == (cell if isinstance(cell, str) else _same(cell)), (table, name)


def test_the_released_ablation_is_now_the_published_one(case):
    for ours, theirs in zip(published_ablation(*case).blocks[1:], RELEASED["blocks"][1:], strict=True):
        for name in ("ablation_control_damage", "ablation_control_scale", "ablation_excess"):
            assert ours[f"published.{name}"] == _same(theirs[name])


def test_the_instruments_whose_values_changed_have_new_versions():
    changed = RELEASED["values"].keys() - _kept(RELEASED["values"]).keys()
    assert {battery.find_measure(name).version for name in changed} == {2}


def test_the_new_excess_of_a_trained_network_s_main_block(case):
    assert block_ablation(*case).values["ablation_excess"] > 0.5 > 0.3 > RELEASED["values"]["ablation_excess"]
