"""Kills, a full disk, a tracking server that is down, and two runs at once."""

import errno
import json
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from contextlib import closing
from pathlib import Path

import pytest

from splatbench.bench import mlflow_process, tracking
from splatbench.bench.activity import at_work

BIN = Path(sys.executable).parent
METHOD = """
import errno, os, time
from pathlib import Path
from splatbench.methods.contract import Method
from splatbench.methods.physics.contract import MassPrediction

HERE = Path(__file__).parent

class ByName(Method):
    tasks = ("mass",)

    def prepare(self, scene, context):
        if (fault := HERE / f"fault-{scene.id}").exists():
            kind = fault.read_text()
            fault.unlink()
            if kind == "full":
                raise OSError(errno.ENOSPC, "No space left on device")
            os.kill(os.getpid(), int(kind))
            time.sleep(60)
        with open(HERE / "done", "a") as log:
            log.write(scene.id)
        return int(scene.id)

    def predict(self, prepared):
        return MassPrediction(prepared, prepared)
"""


@pytest.fixture
def protocol(tmp_path, write_protocol):
    (tmp_path / "method.py").write_text(METHOD)
    (tmp_path / "splits.json").write_text(json.dumps({"test": list("1234")}))
    (tmp_path / "filtered_product_weights.json").write_text(json.dumps(dict.fromkeys("1234", 5)))
    splits = {"test": {"dataset": "abo500", "root": ".", "split": "test"}}
    return write_protocol(task="mass", splits=splits, methods={"m": "method.py:ByName"})


def runs():
    client = tracking.connect()
    return client.search_runs([client.get_experiment_by_name("trial").experiment_id])


def wait_for(url):
    for _ in range(1200):
        try:
            return urllib.request.urlopen(url, timeout=5).read()
        except OSError:
            time.sleep(0.1)
    raise TimeoutError(url)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.mark.parametrize(("fault", "status"), [(signal.SIGKILL.value, -9), (signal.SIGINT.value, 130), ("full", 2)])
def test_a_stopped_run_goes_on_from_the_finished_work(bench, protocol, tmp_path, workspace, fault, status):
    (tmp_path / "fault-3").write_text(str(fault))
    stopped = subprocess.run(
        [BIN / "bench", "run", protocol],
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background shell ignores it.
    )
    assert (stopped.returncode, "Traceback" in stopped.stderr) == (status, False)
    assert ("the disk is full" in stopped.stderr) == (fault == "full")
    assert not list(workspace.glob("results/*"))
    assert bench("run", protocol).values("m")["ade"] == 2.5
    assert (tmp_path / "done").read_text() == "1234"


def test_two_runs_share_a_new_workspace(protocol, tmp_path, monkeypatch, started):
    monkeypatch.setenv("SPLATBENCH_HOME", str(tmp_path / "José's 100%41 runs?"))
    both = [started(BIN / "bench", "run", protocol) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert sorted((tmp_path / "done").read_text()) == list("1234")
    assert [run.info.status for run in runs()] == ["FINISHED"] * 4


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError(errno.ENOSPC, "No space left on device")])
def test_logging_that_was_cut_short_is_redone_and_nothing_is_left_running(bench, protocol, monkeypatch, fault):
    def fail(*_):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr(tracking, "_log_method", fail)
        folder = bench("run", protocol).folder
    assert (folder / "summary.csv").exists()
    assert {run.info.status for run in runs()} == {"KILLED"}
    bench("run", protocol)
    assert [run.info.status for run in runs()] == ["FINISHED"] * 4
    assert sum(run.data.tags["results"] == str(folder) for run in runs()) == 2


def test_the_process_that_logs_passes_on_its_faults(protocol, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nowhere://store")
    refused = subprocess.run([BIN / "bench", "run", protocol], capture_output=True, text=True)
    assert (refused.returncode, "Traceback" in refused.stderr) == (0, False)
    assert re.search("MLflow did not take them: .*nowhere://store", refused.stderr)


def test_the_process_that_logs_ends_with_its_input(workspace):
    command = [sys.executable, "-P", "-m", mlflow_process.__name__]
    ended = subprocess.run(command, input=b"", capture_output=True, timeout=60)
    assert (ended.stdout, ended.stderr, workspace.exists()) == (b"", b"", False)


def test_the_process_that_logs_leaves_a_users_store_alone_until_there_is_a_run(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/theirs.db")
    # Its queue says when it has loaded all and waits for a run.
    script = f"import {mlflow_process.__name__} as m, os; m._listen = id; m.SimpleQueue = lambda: type('Q', (), "
    script += "{'get': lambda _: os._exit(7)})(); m._serve()"
    assert subprocess.run([sys.executable, "-P", "-c", script], timeout=120).returncode == 7
    assert not (tmp_path / "theirs.db").exists()


def test_a_tracking_uri_that_a_plug_in_sets_is_followed(protocol, tmp_path, empty_store):
    shutil.copy(empty_store, tmp_path / "theirs.db")
    (tmp_path / "dotenv_user.py").write_text(
        "import os\nfrom splatbench.methods.physics.baselines import Median\n"
        f"os.environ['MLFLOW_TRACKING_URI'] = 'sqlite:///{tmp_path}/theirs.db'\nclass Mine(Median): pass\n"
    )
    setting = f"methods.extra={{use: '{tmp_path}/dotenv_user.py:Mine', kilograms: 1}}"
    subprocess.run([BIN / "bench", "run", protocol, "--set", setting], check=True, capture_output=True)
    with closing(sqlite3.connect(tmp_path / "theirs.db")) as store:
        assert store.execute("SELECT count(*) FROM runs WHERE status = 'FINISHED'").fetchone()[0] > 1


def test_a_remote_server_gets_the_runs_that_it_missed(bench, protocol, tmp_path, monkeypatch, started, empty_store):
    port, server = free_port(), tmp_path / "server"
    server.mkdir()
    shutil.copy(empty_store, server)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://user:hunter2@127.0.0.1:{port}")
    missed = bench("run", protocol)
    assert (missed.status, "MLflow did not take them" in missed.err, "hunter2" in missed.err) == (0, True, False)
    with monkeypatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI")
        patch.setenv("SPLATBENCH_HOME", str(server))
        started(BIN / "bench", "ui", "--port", port)
    assert b"MLflow" in wait_for(f"http://127.0.0.1:{port}")
    assert str(missed.folder) in bench("run", protocol).err
    assert [run.data.metrics["test/ade"] for run in runs() if "method" in run.data.tags] == [2.5, 2.5]
    assert len(list((server / "artifacts").rglob("table.tex"))) == 2
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_pruning_keeps_results_and_paid_replies_unless_they_are_named(bench, protocol, workspace):
    folder = bench("run", protocol).folder
    reply = workspace / "cache" / "replies" / "reply.json"
    reply.parent.mkdir(exist_ok=True)
    reply.write_bytes(bytes(2000))
    (parts := workspace / "cache" / "steps" / "parts").mkdir()
    listing = bench("cache").out
    assert "2.0 kB  replies" in listing
    assert "evaluation" in listing
    with at_work():
        assert "another command is at work" in bench("cache", "prune").err
    assert "did you mean 'replies'" in bench("cache", "prune", "replys").err
    assert bench("cache", "prune").status == 0
    assert (reply.exists(), parts.exists()) == (True, True)
    assert bench("run", protocol).record["steps"]["reused"] == {}
    bench("cache", "prune", "replies")
    assert (reply.exists(), folder.exists()) == (False, True)
    assert bench("run", protocol).record["steps"]["computed"] == {}
