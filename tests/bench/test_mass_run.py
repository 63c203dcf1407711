"""Stored mass predictions, from files to tables."""

import json
import math

import pytest

MASSES = {"A1": 1.0, "B2": 2.0, "C3": 4.0, "0123": 8.0}
METRICS = ("ade", "alde", "ape", "mnre")


@pytest.fixture
def score(tmp_path, bench, write_protocol):
    """Score a predictions file with this text against MASSES."""
    (tmp_path / "splits.json").write_text(json.dumps({"test": ["A1_SHOP", "B2", "C3", "0123"]}))
    (tmp_path / "filtered_product_weights.json").write_text(json.dumps(MASSES))

    def run(text, *arguments, name="guesses.json", command="run"):
        (tmp_path / name).write_bytes(text.encode())
        split = {"dataset": "abo500", "root": ".", "split": "test"}
        methods = {"mine": {"use": "predictions", "path": name}}
        return bench(command, write_protocol(task="mass", splits={"test": split}, methods=methods), *arguments)

    return run


def guesses(**changes):
    return json.dumps({"A1_SHOP": [1, 3], "B2": 2, "C3": [0.5, 1.5], "0123": [8, 8]} | changes)


@pytest.mark.parametrize(
    ("clamp", "expected"),
    [("null", [9.871, 0.779, 1.148, 0.551]), ("[0.01, 100]", [8.763, 0.768, 1.111, 0.554])],
)
def test_real_abo500_predictions_get_the_released_evaluators_scores(shared, bench, write_protocol, clamp, expected):
    root = shared / "data" / "abo500"
    protocol = write_protocol(
        task="mass",
        splits={"test": {"dataset": "abo500", "root": str(root), "split": "test"}},
        methods={"rerun": {"use": "predictions", "path": str(root / "preds_mass.json")}},
    )
    run = bench("run", protocol, "--set", f"scoring.clamp_kg={clamp}")
    values = run.values("rerun")
    assert run.status == 0
    assert [round(values[metric], 3) for metric in (*METRICS, "pra")] == [*expected, 0.825]
    stated = "no clamp" if clamp == "null" else "0.01 to 100 kg"
    assert stated in (run.folder / "table.tex").read_text()
    assert stated in " ".join(run.out.split())


def test_metrics_equal_their_closed_forms(score):
    # The midpoints are 2, 2, 1 and 8. Of the six pairs one is tied, and two are reversed.
    expected = {"ade": 1, "alde": math.log(8) / 4, "ape": 1.75 / 4, "mnre": 2.75 / 4, "pra": 0.5}
    assert score(guesses()).values("mine") == pytest.approx(expected | {"log_bias": math.log(0.5) / 4})


def test_the_clamp_cuts_each_end_before_the_midpoint(score):
    rows = score(guesses(B2=[1, 9]), "--set", "scoring.clamp_kg=[0.01, 5]").csv("scenes")
    assert rows.query("scene == 'B2' and metric == 'predicted'").value.item() == 3


@pytest.mark.parametrize(
    "text",
    [
        "scene,mass\nA1_SHOP,2\nB2,2\nC3,1\n0123,8\n",
        "scene,name,predicted_mass,unit\nA1_SHOP,a,2,kg\nB2,b,2,KG\nC3,c,1,\n0123,d,8,kg\n,a note,,\n",
        "\ufeffMy run\r\n\r\nName;Low (kg);High (kg)\r\nA1_SHOP;1;3\r\n\r\nB2;2;2\r\nC3;0,5;1,5\r\n0123;8;8\r\n;;\r\n",
    ],
)
def test_a_table_scores_as_the_json_does(score, text):
    assert score(text, name="guesses.csv").values("mine") == score(guesses()).values("mine")


@pytest.mark.parametrize("bad", [0, -1, [-1, 5], math.nan, [1, math.inf], None, "heavy", [1, 2, 3], True])
def test_a_bad_prediction_is_a_named_failure_even_under_the_clamp(score, bad):
    run = score(guesses(C3=bad), "--set", "scoring.clamp_kg=[0.01, 100]")
    assert run.status == 1
    assert [failure["scene"] for failure in run.record["failures"]] == ["C3"]
    assert "C3" in run.err
    assert "guesses.json" in run.err
    summary = run.csv("summary")
    assert summary[["value", "low", "high"]].isna().all(axis=None)
    assert set(zip(summary.scenes, summary.failed, strict=True)) == {(3, 1)}
    assert "incomplete (3/4)" in (run.folder / "table.tex").read_text()
    assert set(run.csv("scenes").scene) == {"A1_SHOP", "B2", "0123"}


def test_missing_predictions_are_foreseen_and_never_dropped(score):
    check = score('{"B2": 2}', command="check")
    assert (check.status, check.err.count("has no prediction")) == (1, 3)
    assert len(score("{}").record["failures"]) == 4


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("guesses.json", '{"B2": [1,', "cut off"),
        ("guesses.json", "[1, 2]", "must map each scene"),
        ("guesses.csv", "scene,mass,predicted_mass\nB2,1,2\n", "'mass' and 'predicted_mass'"),
        ("guesses.csv", "scene,mass,mass_est_kg\nB2,1,2\n", "'mass' and 'mass_est_kg'"),
        ("guesses.csv", "scene,mass,unit\nB2,2000,g\n", "line 2: states the unit 'g'"),
        ("guesses.csv", "scene,mass\nunit,(g)\nB2,2000\n", "line 2: states the unit '(g)'"),
        ("guesses.csv", "scene,mass\n,g\nB2,2000\n", "line 2: a value with no scene"),
        ("guesses.json", '{"unit": "grams", "B2": 2000}', "states the unit 'grams'"),
        ("guesses.csv", "scene,grams\nB2,2000\n", "scene and mass"),
        ("guesses.csv", "scene,mass\nB2,2\nB2,3\n", "a second prediction for B2"),
    ],
)
def test_a_bad_file_gets_one_error(score, workspace, name, text, cause):
    run = score(text, name=name)
    assert run.status == 2
    assert run.err.count(cause) == 1
    assert name in run.err
    assert not list(workspace.glob("results/*"))


def test_an_edited_prediction_is_rescored_and_no_other(score):
    score(guesses())
    run = score(guesses(C3=[3.5, 4.5]))
    assert run.values("mine")["ade"] == 0.25
    assert run.record["steps"] == {"computed": {"evaluation": 1}, "reused": {"evaluation": 3}}


def test_the_resolved_protocol_runs_to_the_same_summary(score, bench):
    first = score(guesses(), "--set", "scoring.clamp_kg=[1.5, 5]")
    second = bench("run", first.folder / "protocol.yaml")
    assert second.folder != first.folder
    assert (second.folder / "summary.csv").read_bytes() == (first.folder / "summary.csv").read_bytes()


def test_results_are_never_overwritten(score, tmp_path):
    assert score(guesses(), "--out", tmp_path / "kept").folder == tmp_path / "kept"
    before = (tmp_path / "kept" / "summary.csv").read_bytes()
    again = score(guesses(B2=50), "--out", tmp_path / "kept")
    assert again.status == 2
    assert (tmp_path / "kept" / "summary.csv").read_bytes() == before
