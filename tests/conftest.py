import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
import yaml
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and the yardstick, which are not part of this repository."""
    if not (folder := os.environ.get("SPLATBENCH_SHARED")):
        pytest.skip("SPLATBENCH_SHARED does not name the folder of real data and the yardstick")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def yardstick(shared):
    """The modules `workload` and `tiled_torch`."""
    sys.path.append(str(shared / "yardstick"))
    import tiled_torch
    import workload

    return workload, tiled_torch


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test has its own workspace."""
    monkeypatch.setenv("SPLATBENCH_HOME", str(tmp_path / "runs"))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    return tmp_path / "runs"


@dataclass
class Outcome:
    """What one `bench` command did."""

    status: int
    out: str
    err: str

    @property
    def folder(self):
        assert "Results: " in self.out, self.err
        return Path(self.out.partition("Results: ")[2].splitlines()[0])

    @property
    def record(self):
        return json.loads((self.folder / "run.json").read_text())

    def csv(self, name):
        return pd.read_csv(self.folder / f"{name}.csv", dtype={"scene": str, "class": str}).fillna({"class": ""})

    def values(self, method, split="test"):
        rows = self.csv("summary").query("method == @method and split == @split")
        return dict(zip(rows.metric, rows.value, strict=True))


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """A real MLflow database. Copying it spares each test the migrations."""
    from splatbench.bench.tracking import connect

    folder = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPLATBENCH_HOME", str(folder))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        connect()
    return folder / "mlflow.db"


@pytest.fixture
def bench(workspace, empty_store, capsys, monkeypatch):
    """Run the real command line in this process: `bench("run", path)`."""
    from splatbench.bench.cli import main

    def run(*arguments):
        if not workspace.exists():
            workspace.mkdir()
            shutil.copy(empty_store, workspace)
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["bench", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def write_protocol(tmp_path):
    def write(**fields):
        path = tmp_path / "protocol.yaml"
        path.write_text(yaml.safe_dump({"name": "trial"} | fields, sort_keys=False))
        return path

    return write


@pytest.fixture
def started(tmp_path):
    """Start a program in the background. It and its children are ended after the test."""
    processes = []

    def start(*command, **options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": tmp_path}
        processes.append(subprocess.Popen(list(map(str, command)), start_new_session=True, **quiet | options))
        return processes[-1]

    yield start
    for process in processes:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
