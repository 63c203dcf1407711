"""Workers: real Dask processes on loopback."""

import json
import os
import shutil
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import psutil
import pytest

BIN = Path(sys.executable).parent
METHOD = """
import json, os, time
from pathlib import Path
import psutil
from splatbench.datasets.threads import thread_count
from splatbench.methods.contract import Method
from splatbench.methods.physics.contract import MassPrediction

HERE = Path(__file__).parent

class ByName(Method):
    tasks = ("mass",)
    tunable = ("factor",)
    factor: float = 1

    def prepare(self, scene, context):
        if (HERE / f"kill-once-{scene.id}").exists():
            (HERE / f"kill-once-{scene.id}").unlink()
            os._exit(1)
        if (HERE / f"kill-always-{scene.id}").exists():
            os._exit(1)
        start = time.time()
        time.sleep(0.1)
        family = [psutil.Process(), psutil.Process().parent()]
        sockets = [one.laddr.ip for process in family for one in process.net_connections() if one.status == "LISTEN"]
        seen = dict(pid=os.getpid(), start=start, end=time.time(), threads=thread_count(), sockets=sockets)
        with open(HERE / "seen.jsonl", "a") as log:
            print(json.dumps(seen | {"gpu": os.environ.get("CUDA_VISIBLE_DEVICES")}), file=log)
        return int(scene.id) ** 1.2

    def predict(self, prepared):
        return MassPrediction(prepared * self.factor, prepared * self.factor)
"""


@pytest.fixture
def protocol(tmp_path, write_protocol):
    (tmp_path / "method.py").write_text(METHOD)
    (tmp_path / "splits.json").write_text(json.dumps({"val": ["1", "2"], "test": list("345678")}))
    (tmp_path / "filtered_product_weights.json").write_text(json.dumps({name: 2 * int(name) for name in "12345678"}))
    splits = {role: {"dataset": "abo500", "root": ".", "split": role[:3]} for role in ("validation", "test")}
    splits["test"]["split"] = "test"
    methods = {"m": {"use": "method.py:ByName", "select": {"factor": [1, 2, 4]}}}
    return write_protocol(task="mass", splits=splits, methods=methods)


@pytest.fixture
def undisturbed(bench, protocol, workspace, tmp_path):
    """The summary of a run in one process, whose cache is then gone."""
    summary = (bench("run", protocol).folder / "summary.csv").read_text()
    shutil.rmtree(workspace / "cache")
    (tmp_path / "seen.jsonl").unlink()
    return summary


def seen(tmp_path):
    return [json.loads(line) for line in (tmp_path / "seen.jsonl").read_text().splitlines()]


def test_local_workers_survive_a_death_and_give_the_same_scores(bench, protocol, undisturbed, tmp_path, monkeypatch):
    monkeypatch.setenv("SPLATBENCH_THREADS", "6")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,7")
    (tmp_path / "kill-once-5").touch()
    outcome = bench("run", protocol, "--workers", 2)
    assert (outcome.folder / "summary.csv").read_text() == undisturbed
    assert not (tmp_path / "kill-once-5").exists()
    jobs = seen(tmp_path)
    assert os.getpid() not in {job["pid"] for job in jobs}
    assert {job["threads"] for job in jobs} == {3}
    assert {job["gpu"] for job in jobs} == {"4", "7"}
    assert {address for job in jobs for address in job["sockets"]} == {"127.0.0.1"}


def test_a_scene_that_kills_every_worker_fails_alone(bench, protocol, tmp_path):
    import dask.config

    (tmp_path / "kill-always-5").touch()
    with dask.config.set({"distributed.scheduler.allowed-failures": 1}):
        outcome = bench("run", protocol, "--workers", 1)
    assert [(one["scene"], "workers died" in one["cause"]) for one in outcome.record["failures"]] == [("5", True)]


def test_a_separate_scheduler_and_worker_run_one_job_at_a_time(bench, protocol, undisturbed, tmp_path, started):
    contact = tmp_path / "scheduler.json"
    on_loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    started(BIN / "dask", "scheduler", *on_loopback, "--port", 0, "--scheduler-file", contact)
    started(BIN / "dask", "worker", *on_loopback, "--nthreads", 3, "--no-nanny", "--scheduler-file", contact)
    deadline = time.monotonic() + 120
    while not (contact.exists() and contact.read_text().endswith("}")) and time.monotonic() < deadline:
        time.sleep(0.1)
    outcome = bench("run", protocol, "--scheduler", json.loads(contact.read_text())["address"])
    assert (outcome.folder / "summary.csv").read_text() == undisturbed
    jobs = seen(tmp_path)
    assert {job["threads"] for job in jobs} == {3}
    assert all(earlier["end"] <= later["start"] for earlier, later in pairwise(jobs))


def test_the_slurm_recipe_runs_on_a_stand_in_for_sbatch(protocol, undisturbed, tmp_path, workspace):
    stand_ins = {
        "sbatch": f'cp "$1" "{tmp_path}/job-$$"; setsid bash "{tmp_path}/job-$$" >/dev/null 2>&1 & echo "$!"',
        "scancel": 'kill -- "-$1"',
    }
    (tmp_path / "bin").mkdir()
    for name, script in stand_ins.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    loopback = next(name for name, all in psutil.net_if_addrs().items() if "127.0.0.1" in [one.address for one in all])
    recipe = tmp_path / "recipe" / "slurm.py"
    recipe.parent.mkdir()
    text = (Path(__file__).parents[2] / "docs" / "examples" / "slurm.py").read_text()
    recipe.write_text(text.replace("jobs=4", "jobs=1"))
    environment = os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    subprocess.run([sys.executable, recipe, protocol, loopback], env=environment, cwd=tmp_path, check=True, timeout=300)
    assert [path.read_text() for path in workspace.glob("results/*/summary.csv")] == [undisturbed] * 2
    assert "#SBATCH --gres=gpu:1" in next(tmp_path.glob("job-*")).read_text()
    assert {job["threads"] for job in seen(tmp_path)} == {8}


def test_processes_take_turns_on_one_gpu(tmp_path):
    script = """if True:
        import sys, time
        from splatbench.methods import gpu
        gpu._current_gpu = lambda: "stand-in"
        for _ in range(10):
            with gpu.gpu_turn(), gpu.gpu_turn(), open("turns", "a", buffering=1) as log:
                print("in", file=log), time.sleep(0.05), print("out", file=log)
    """
    processes = [subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert (tmp_path / "turns").read_text() == "in\nout\n" * 20
