"""Kill runs at random moments, and check what the same command then gives. The argument is how many (20)."""

import os
import random
import runpy
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

BENCH = Path(sys.executable).with_name("bench")
MockServer = runpy.run_path(str(Path(__file__).parents[1] / "methods" / "observers" / "conftest.py"))["MockServer"]


def start(protocol, workspace, workers):
    command = [BENCH, "run", protocol, *["--workers", "2"] * workers]
    environment = os.environ | {"SPLATBENCH_HOME": str(workspace)}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(command, env=environment, start_new_session=True, **quiet)


def summaries(workspace):
    return {path.read_text() for path in workspace.glob("results/[!.]*/summary.csv")}


def write_protocol(path, server):
    asked = {"observer": {"use": "openai"} | server.settings()}
    objects = {"dataset": "synthetic-objects", "views": 4, "size": 96}
    physgs = {"segmenter": "simulated", "views": 3} | asked
    protocol = {
        "name": "killed",
        "task": "mass",
        "splits": {"validation": objects | {"seed": 1, "count": 3}, "test": objects | {"seed": 2, "count": 5}},
        "methods": {"physgs": physgs, "vlm-direct": asked, "volume-prior": {}},
    }
    path.write_text(yaml.safe_dump(protocol))
    return path


def main(folder, kills):
    server, rng = MockServer(), random.Random(0)
    server.otherwise = lambda body: time.sleep(0.1) or server.sensible(body)
    server.handle_error = lambda *_: None  # A killed client hangs up.
    threading.Thread(target=server.serve_forever, daemon=True).start()
    protocol, seconds = write_protocol(folder / "protocol.yaml", server), {}
    for workers in (False, True):
        server.bodies.clear()
        began = time.perf_counter()
        assert start(protocol, folder / f"calm-{workers}", workers).wait() == 0
        seconds[workers], calls = time.perf_counter() - began, len(server.bodies)
    expected = summaries(folder / "calm-False")
    assert summaries(folder / "calm-True") == expected
    done = 0
    while done < kills:
        workspace, workers = folder / f"killed-{time.monotonic_ns()}", done % 3 == 0
        moment, process = rng.uniform(0.1, 1) * seconds[workers], start(protocol, workspace, workers)
        with suppress(subprocess.TimeoutExpired):
            process.wait(moment)
            continue  # It finished first, which tests nothing.
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        time.sleep(0.5)
        stored = len(list(workspace.glob("cache/replies/*/[!.]*.json")))
        server.bodies.clear()
        assert start(protocol, workspace, workers).wait() == 0
        assert summaries(workspace) == expected
        assert len(server.bodies) == calls - stored
        with closing(sqlite3.connect(workspace / "mlflow.db")) as store:
            statuses = store.execute("SELECT DISTINCT status FROM runs WHERE lifecycle_stage = 'active'").fetchall()
        assert statuses == [("FINISHED",)]
        done += 1
        print(
            f"killed at {moment:4.1f} s{' with two workers' * workers}, {stored} of {calls} replies stored", flush=True
        )
    print(f"{done} killed runs resumed to the undisturbed summary.csv, and no stored reply was requested again")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary:
        main(Path(temporary), int(sys.argv[1]) if sys.argv[1:] else 20)
