"""The reply store, the cap and the count, through the command line."""

import re
import shutil
import signal
import sys
import threading
import time
from pathlib import Path

import pytest

OBJECTS = {"test": {"dataset": "synthetic-objects", "count": 2, "views": 4, "size": 96}}
BENCH = Path(sys.executable).with_name("bench")


@pytest.fixture
def protocol(server, write_protocol):
    def write(*names, observer=(), **header):
        asked = {"observer": {"use": "openai"} | server.settings(**dict(observer))}
        methods = {
            "physgs": {"segmenter": "simulated", "views": 2},
            "gaussian-property": {"segmenter": "simulated", "views": 2},
            "nerf2physics": {"encoder": "simulated", "patch_size": 8},
            "vlm-direct": {},
        }
        chosen = {name: methods[name] | asked for name in names or methods}
        return write_protocol(task="mass", splits=OBJECTS, methods=chosen, **header)

    return write


def new_calls(outcome):
    return int(re.search(r"in all: (\d+) new", outcome.out)[1])


def test_calls_are_counted_capped_resumed_and_replayed_with_no_server_or_key(
    bench, server, protocol, workspace, monkeypatch
):
    path = protocol(observer={"key_variable": "MOCK_KEY"}, max_model_calls=5)
    refused = bench("run", path)
    assert (refused.status, "MOCK_KEY is not set" in refused.err) == (2, True)
    assert not (workspace / "cache" / "steps" / "evaluation").exists()
    counted = bench("run", path, "--dry-run")
    assert "nerf2physics: 0 stored, 6 new" in counted.out
    assert "vlm-direct: 0 stored, 2 new" in counted.out
    assert (counted.status, "MOCK_KEY is not set" in counted.err, "after 5 of its" in counted.err) == (1, True, True)
    assert not server.bodies

    monkeypatch.setenv("MOCK_KEY", "sk-test-0123456789abcdefghij")
    capped = bench("run", path)
    assert (capped.status, len(server.bodies)) == (1, 5)
    assert all("cap of 5" in failure["cause"] for failure in capped.record["failures"])
    assert new_calls(bench("run", path, "--dry-run")) == new_calls(counted) - 5
    finished = bench("run", path, "--set", "max_model_calls=100")
    assert (finished.status, len(server.bodies), server.repeats) == (0, new_calls(counted), 0)
    assert finished.values("nerf2physics")["model_calls"] == 3
    assert not any(b"sk-test" in file.read_bytes() for file in workspace.rglob("*") if file.is_file())

    server.stop()
    monkeypatch.delenv("MOCK_KEY")
    shutil.rmtree(workspace / "cache" / "steps")
    assert new_calls(bench("run", path, "--dry-run")) == 0
    replayed = bench("run", path)
    assert replayed.status == 0
    assert (
        replayed.csv("scenes").query("metric != 'seconds'").equals(finished.csv("scenes").query("metric != 'seconds'"))
    )


def test_two_servers_of_one_model_need_revisions(bench, server, write_protocol):
    def check(**others):
        moved = server.settings(base_url=server.url.replace("127.0.0.1", "localhost"), **others)
        observers = {"base": server.settings(), "tuned": moved}
        methods = {name: {"use": "vlm-direct", "observer": {"use": "openai"} | one} for name, one in observers.items()}
        return bench("run", write_protocol(task="mass", splits=OBJECTS, methods=methods), "--dry-run")

    refused = check(max_tokens=9)
    assert (refused.status, "`revision`" in refused.err) == (2, True)
    assert new_calls(check(revision="tuned")) == 4


def test_an_unscored_validation_split_costs_no_calls(bench, server, write_protocol):
    splits = OBJECTS | {"validation": OBJECTS["test"] | {"seed": 1, "count": 3}}
    methods = {"vlm-direct": {"observer": {"use": "openai"} | server.settings()}, "median": {}}
    path = write_protocol(task="mass", splits=splits, methods=methods, score_validation=False)
    assert new_calls(bench("run", path, "--dry-run")) == 2
    run = bench("run", path)
    assert (run.status, len(server.bodies), set(run.csv("summary").split)) == (0, 2, {"test"})
    assert bench("score", run.folder).status == 0


def test_the_cap_holds_across_workers(bench, server, protocol):
    capped = bench("run", protocol("vlm-direct", seeds=[0, 1, 2], max_model_calls=3), "--workers", 2)
    assert (capped.status, len(server.bodies), len(capped.record["failures"])) == (1, 3, 3)


def test_ctrl_c_keeps_the_replies_that_are_in_flight(bench, server, protocol, started, workspace):
    path, asked, interrupted = protocol("physgs", observer={"concurrency": 2}), threading.Barrier(3), threading.Event()

    def held(body):
        asked.wait(120)
        interrupted.wait(120)
        return server.sensible(body)

    server.script = [held, held]
    run = started(BENCH, "run", path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))
    asked.wait(120)
    run.send_signal(signal.SIGINT)
    time.sleep(1)
    interrupted.set()
    assert run.wait(60) != 0
    assert len(list(workspace.glob("cache/replies/*/*.json"))) == len(server.bodies) == 2


PLUG_IN = """
from typing import ClassVar
import numpy as np
from splatbench.methods.contract import Method
from splatbench.methods.observers.contract import AnyObserver
from splatbench.methods.physics.contract import MassPrediction

def weigh(observer, scene, context):
    return {"mass": np.array(observer.mass(scene, scene.capture.frames[:1], context).value)}

class Mine(Method):
    tasks: ClassVar = ("mass",)
    observer: AnyObserver
    def prepare(self, scene, context):
        return context.cache.arrays(weigh, self.observer, scene, context)["mass"]
    def predict(self, prepared):
        return MassPrediction(*prepared)
"""


def test_a_dry_run_leaves_no_made_up_reply_in_the_cache(bench, server, write_protocol, tmp_path):
    (tmp_path / "mine.py").write_text(PLUG_IN)
    methods = {"mine": {"use": "mine.py:Mine", "observer": {"use": "openai"} | server.settings()}}
    path = write_protocol(task="mass", splits=OBJECTS, methods=methods)
    assert new_calls(bench("run", path, "--dry-run")) == 2
    server.otherwise = server.says({"low": 7, "high": 7, "unit": "kg"})
    assert list(bench("run", path).csv("scenes").query("metric == 'predicted'").value) == [7, 7]
