"""What a released version stored must open whole. The folders in format_1/ are never regenerated."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from splatbench.bench.stored import open_results, task_of

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.fixture(params=["mass", "semantic"])
def stored(request, tmp_path):
    folder = shutil.copytree(FORMAT_1 / request.param, tmp_path / request.param)
    assert json.loads((folder / "run.json").read_text())["format_version"] == 1
    return folder


def test_its_numbers_reach_tables_comparisons_and_reports(bench, stored, tmp_path):
    summary = pd.read_csv(stored / "summary.csv").query("split == 'test' and metric in ['alde', 'miou']")
    table = bench("table", stored, "--format", "markdown").out
    assert len(summary) == 2
    assert all(f"{value:.3f}" in table for value in summary.value)
    assert summary.method.iloc[1] in bench("compare", stored, "--baseline", summary.method.iloc[0]).out
    assert bench("report", stored, "--out", tmp_path / "report").status == 0
    assert f"{summary.value.iloc[0]:.3f}" in (tmp_path / "report" / "report.html").read_text()


def test_its_semantic_predictions_hold_the_claims_that_were_counted():
    results = open_results([str(FORMAT_1 / "semantic")])
    counts = results.scenes.query("metric in ['tp', 'fp']").groupby(["method", "split", "seed", "scene"]).value.sum()
    for unit, counted in counts.items():
        prediction = task_of(results.run).load(results.predictions(*unit), "prediction")
        assert 0 < counted <= len(prediction.vertices) == len(prediction.classes) == len(prediction.scores)


def test_its_masses_are_scored_again_to_the_same_numbers(bench):
    roots = [f"--set=splits.{split}.root={FORMAT_1 / 'masses'}" for split in ("validation", "test")]
    again = bench("score", FORMAT_1 / "mass", *roots).csv("summary")
    before = pd.read_csv(FORMAT_1 / "mass" / "summary.csv")
    assert again.value.tolist() == pytest.approx(before.value.tolist())


def test_a_later_format_is_refused_by_name(bench, stored):
    record = json.loads((stored / "run.json").read_text())
    (stored / "run.json").write_text(json.dumps(record | {"format_version": 99}))
    assert "format version 99" in bench("table", stored).err
