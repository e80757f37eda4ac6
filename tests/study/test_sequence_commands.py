"""`study words` and `study track`, on files as people save them."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from model.sequences import draw_words
from study.sequences.predictions import read_predictions
from tests.helpers import group, invoke, invoke_json, refusal


def test_words_are_the_same_printed_and_in_either_file(tmp_path):
    request = ("words", "S4", "--count", 5, "--length", 3, "--seed", 9, "--generators", "auto", "--multiply", "left")
    inputs, targets = draw_words(group("S4"), 5, 3, 9, "auto", "left")
    rows = ["9,{} {} {},{} {} {}".format(*x, *y) for x, y in zip(inputs, targets, strict=True)]
    assert invoke(*request).stdout.splitlines() == ["seed,input,target", *rows]
    for name in ("words.csv", "words.npz"):
        invoke(*request, "--out", tmp_path / name)
    assert (tmp_path / "words.csv").read_text().splitlines()[1:] == rows
    with np.load(tmp_path / "words.npz") as stored:
        assert np.array_equal(stored["inputs"], inputs) and np.array_equal(stored["targets"], targets)
    assert ".csv or .npz" in refusal(*request, "--out", tmp_path / "words.npy")
    assert "length" in refusal("words", "S4", "--length", 0)


def test_track_reads_both_kinds_of_file_and_writes_its_tables(tmp_path):
    inputs, targets = draw_words(group("C6"), 300, 4)
    predictions = np.hstack([targets[:, :1], targets[:, 1:] % 3])
    np.savez(tmp_path / "p.npz", inputs=inputs, predictions=predictions)
    columns = {"input": inputs.tolist(), "target": targets.tolist(), "prediction": predictions.tolist()}
    pd.DataFrame(columns).to_csv(tmp_path / "p.csv")

    found = invoke_json("track", tmp_path / "p.npz", "--group", "C6", "--out", tmp_path / "out")
    assert [x["subgroup_order"] for x in found["positions"]] == [1, 2, 2, 2]
    assert [x["accuracy"] for x in found["positions"]] == (predictions == targets).mean(0).tolist()
    assert invoke_json("track", tmp_path / "p.csv", "--group", "C6") == found
    assert json.loads((tmp_path / "out/tracking.json").read_text()) == found
    assert pd.read_csv(tmp_path / "out/tracking.csv").subgroup.tolist() == ["{0}", "<3>", "<3>", "<3>"]
    assert "<svg" in (tmp_path / "out/tracking.svg").read_text()
    assert "order 2: <3>, normal" in invoke("track", tmp_path / "p.csv", "--group", "C6").stdout
    assert "not running products" in refusal("track", tmp_path / "p.csv", "--group", "S3")


@pytest.mark.parametrize(
    "text",
    [
        "input,prediction\n1 2 3,4 5 0\n2,1\n",
        "\ufeffPredictions ; seed; INPUTS\r\n4 5 0;0;1  2 3\r\n;;\r\n\r\n1;0;2",
        'The predictions of run 7\n\n"input"\t"prediction"\n[1 2 3]\t[4 5 0]\ninput\tprediction\n2\t1\t\n',
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    (path := tmp_path / "p.csv").write_bytes(text.encode())
    inputs, predictions, targets = read_predictions(path)
    assert (inputs.tolist(), predictions.tolist(), targets) == (
        [[1, 2, 3], [2, -1, -1]],
        [[4, 5, 0], [1, -1, -1]],
        None,
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.csv", b"seed,input,target\n0,1,1\n", "columns input and prediction"),
        ("p.csv", b"input,prediction\n", "no words"),
        ("p.csv", b"input,prediction,input\n", "twice"),
        ("p.csv", b"input,prediction\n\n1 2,1\n", "line 3 has 2 input tokens and 1"),
        ("p.csv", b"input,prediction\n1,2,1,3\n", "more columns"),
        ("p.csv", b"input,prediction\n[1 ... 2],[1 ... 3]\n", "not whole numbers"),
        ("p.csv", "input,prediction\n".encode("utf-16"), "UTF-8"),
        ("p.npz", b"PK\x03\x04", "damaged"),
        ("p.npz", {"arr_0": [[1]]}, "np.savez"),
        ("p.npz", {"inputs": [[1]], "predictions": np.array([[1], [1, 2]], dtype=object)}, "Python objects"),
    ],
)
def test_bad_files_are_named(tmp_path, name, content, message):
    path = tmp_path / name
    np.savez(path, **content) if isinstance(content, dict) else path.write_bytes(content)
    line = refusal("track", path, "--group", "C6")
    assert message in line and name in line


def test_the_gru_example_runs():
    from examples.gru_tracking import main

    result = CliRunner().invoke(main, ["C2", "--steps", "10"], catch_exceptions=False)
    assert result.output.count("least subgroup") == 10
