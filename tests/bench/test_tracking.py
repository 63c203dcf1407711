"""What a run leaves in a real MLflow store."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from splatbench.bench.tracking import connect

ODD_NAME = "a_b & 50% #1 'x' <script>"


@pytest.fixture
def protocol(tmp_path, write_protocol):
    (tmp_path / "splits.json").write_text(json.dumps({"test": ["a", "b"]}))
    (tmp_path / "filtered_product_weights.json").write_text(json.dumps({"a": 1, "b": 2}))
    (tmp_path / "whole.json").write_text(json.dumps({"a": 2, "b": 4}))
    (tmp_path / "part.json").write_text(json.dumps({"a": 2}))
    return write_protocol(
        name='it\'s 100% "mine"',
        task="mass",
        splits={"test": {"dataset": "abo500", "root": ".", "split": "test"}},
        methods={
            ODD_NAME: {"use": "predictions", "path": "whole.json"},
            "=1+1": {"use": "predictions", "path": "part.json"},
        },
    )


def logged_runs():
    client = connect()
    experiment = client.get_experiment_by_name('it\'s 100% "mine"')
    return client, {run.data.tags.get("method"): run for run in client.search_runs([experiment.experiment_id])}


def test_a_parent_for_the_protocol_and_a_child_for_each_method(bench, protocol, workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = bench("run", protocol, "--set", "scoring.clamp_kg=[0.5, 3]")
    client, runs = logged_runs()
    parent, whole, part = runs[None], runs[ODD_NAME], runs["=1+1"]
    assert {run.data.tags["mlflow.parentRunId"] for run in (whole, part)} == {parent.info.run_id}
    assert (whole.info.run_name, whole.info.status, part.info.status) == (ODD_NAME, "FINISHED", "FAILED")
    assert whole.data.metrics["test/ade"] == 1
    assert whole.data.params["scoring.clamp_kg"] == "[0.5, 3.0]"
    assert "test/ade" not in part.data.metrics
    assert part.data.metrics["test/failed"] == 1
    table = json.loads(Path(client.download_artifacts(whole.info.run_id, "scenes.json", str(tmp_path))).read_text())
    assert [row[table["columns"].index("predicted")] for row in table["data"]] == [2, 3]
    logged = Path(client.download_artifacts(parent.info.run_id, "table.tex", str(tmp_path)))
    assert logged.read_bytes() == (outcome.folder / "table.tex").read_bytes()
    assert parent.info.artifact_uri.startswith(workspace.as_uri())
    assert not (tmp_path / "mlruns").exists()


def test_the_tracking_uri_is_honoured_and_a_deleted_experiment_comes_back(bench, protocol, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'elsewhere.db'}")
    bench("run", protocol)
    client, runs = logged_runs()
    client.delete_experiment(runs[None].info.experiment_id)
    bench("run", protocol)
    assert logged_runs()[1][ODD_NAME].data.metrics["test/ade"] == 1.5
    assert (tmp_path / "elsewhere.db").exists()


def test_telemetry_is_off(workspace, empty_store):
    # In a bare environment: MLflow turns telemetry off by itself under pytest and in CI.
    script = (
        "from splatbench.bench.tracking import connect; connect();"
        "from mlflow.telemetry.utils import is_telemetry_disabled; print(is_telemetry_disabled())"
    )
    environment = {"SPLATBENCH_HOME": str(workspace), "MLFLOW_TRACKING_URI": f"sqlite:///{empty_store}"}
    assert subprocess.check_output([sys.executable, "-P", "-c", script], env=environment, text=True) == "True\n"
