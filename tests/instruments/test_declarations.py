"""Measures and columns are declared once, and everything else follows from the declarations."""

import gzip
import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from algebra import InputError
from instruments import battery
from instruments.core.instrument import Undefined, instrument
from instruments.core.measures import Measure
from instruments.core.readings import TABLES, Readings, rows
from instruments.core.subject import Subject
from model.planted import irrep_circuit, to_mlp
from tests.helpers import ROOT, group
from tests.instruments.helpers import TableModel
from tools.write_measures import PAGE, measures_page

SIZE = Measure("size", "Size", "The order of the group.")


@pytest.fixture
def subject():
    return Subject(to_mlp(irrep_circuit(group("S3"), [2])), group("S3"))


def test_each_measure_and_column_has_one_owner():
    owners = battery.declarations()
    names = Counter(measure.name for owner in owners for measure in owner.measures)
    names.update((table, name) for owner in owners for table, columns in owner.columns.items() for name in columns)
    assert [name for name, count in names.items() if count > 1] == []


def test_each_measure_is_fully_declared():
    measures = battery.declared_measures(6)
    for name, measure in measures.items():
        assert measure.label and measure.meaning.endswith(".") and "{p}" not in measure.label + measure.meaning, name
        assert measure.null is not None or measure.better is None, name
        assert not isinstance(measure.null, str) or measure.null in measures, name
        assert battery.find_measure(name) == measure


def test_the_published_reading_keeps_to_its_own_folder():
    for owner in battery.declarations():
        assert (owner.reading == "published") == owner.__module__.startswith("instruments.published."), owner.name


def test_the_published_reading_costs_nothing_unless_it_is_wanted(subject):
    battery.read(subject, battery.wanted())
    assert not any(getattr(tool, "reading", None) == "published" for tool, _ in subject.results)


def test_the_reference_study_s_eight_questions_have_both_readings():
    questions = Counter(measure.question for measure in battery.declared_measures().values() if measure.question)
    published = [x.question for x in battery.declared_measures().values() if x.question and x.reading == "published"]
    assert len(set(published)) == 8 and {questions[question] for question in published} == {2}


def test_a_pattern_gives_a_measure_for_each_prime():
    measure = battery.find_measure("power_13_carried")
    assert (measure.null, measure.label, measure.instrument) == ("power_13_carried_null", "g^13 carried", "power_maps")
    assert [x for x in battery.declared_measures(104) if x.endswith("_carried")] == ["power_2_carried", measure.name]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ocupancy_tv", "occupancy_tv"),
        ("Effective_Dim", "effective_dim"),
        ("power_3_use_excess", "power_3_used_excess"),
    ],
)
def test_a_mistyped_measure_gets_a_suggestion(typed, meant):
    with pytest.raises(InputError, match=f"did you mean {meant}\\?"):
        battery.find_measure(typed)


def test_an_unknown_instrument_or_column_is_refused(subject):
    with pytest.raises(InputError, match="did you mean readout"):
        battery.read(subject, ["read_out"])
    with pytest.raises(InputError, match="did you mean rank"):
        battery.owner_of_column("blocks", "ranks")


@pytest.mark.parametrize(
    "readings",
    [Readings({"sise": 6}), Readings(undefined={"sise": "no reason"}), Readings(blocks=rows("block", sise=[1]))],
)
def test_recording_an_undeclared_name_is_an_error(subject, readings):
    with pytest.raises(ValueError, match="sise"):
        instrument(SIZE, columns={"blocks": {"size": "Its rank."}})(lambda _: readings).on(subject)


@pytest.mark.parametrize("wrong", [{"needs": ["neuron"]}, {"moments": ["final"]}, {"reading": "published"}])
def test_a_wrong_declaration_is_an_error(wrong):
    with pytest.raises(ValueError, match=r"unknown|does not suit"):
        instrument(SIZE, **wrong)(lambda _: Readings())


def test_an_instrument_can_decline_all_of_its_measures(subject):
    @instrument(SIZE, Measure("root_{p}", "Root", "A root."))
    def declining(subject):
        raise Undefined("not today")

    assert declining.on(subject).undefined == dict.fromkeys(["size", "root_2", "root_3"], "not today")


def test_a_measure_that_needs_more_than_the_model_has_is_declined_even_if_it_was_recorded():
    width = Measure("width", "Width", "How many neurons there are.", needs=("neurons",))
    tool = instrument(SIZE, width)(lambda subject: Readings().record(size=6, width=subject.widths["pre"]))
    readings = tool(TableModel(np.ones((6, 6, 6))), group("S3"))
    assert (readings.values, readings.undefined) == ({"size": 6}, {"width": "the model exposes no neurons"})


def test_all_that_format_1_stored_has_an_owner():
    paths = sorted((ROOT / "tests/data/format-1").glob("study/cells/*/seed-000/readings.json.gz"))
    records = [json.loads(gzip.decompress(path.read_bytes())) for path in paths]
    records.append(json.loads((ROOT / "tests/data/format-1/readings/s4.json").read_bytes()))
    for record in records:
        for name in (*record["values"], *record["undefined"]):
            assert battery.find_measure(name).instrument
        for table in set(TABLES) & record.keys():
            for name in {name for cells in record[table] for name in cells}:
                assert battery.owner_of_column(table, name) in battery.INSTRUMENTS
    moments = {"memorised": records[0]["memorised"], "snapshots": records[0]["history"][0]["values"]}
    for moment, names in moments.items():
        assert names and {battery.find_measure(x).instrument for x in names} <= set(battery.wanted(True, moment))


def test_readings_print_in_a_few_lines(subject):
    text = repr(battery.measure(subject.network, subject.group))
    assert "accuracy=1" in text and "blocks (3)" in text and len(text.splitlines()) <= 5 and len(text) < 500


def test_the_declarations_and_costs_do_not_load_torch():
    code = "import sys, instruments.battery, instruments.costs; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "False"


def test_the_page_of_measures_is_current():
    assert PAGE.read_text(encoding="utf-8") == measures_page(), "run python -m tools.write_measures"
