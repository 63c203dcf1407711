"""Timing `bench` commands, and printing Markdown tables a row at a time."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from splatbench.datasets.workspace import home

BENCH = Path(sys.executable).with_name("bench")


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


@contextmanager
def scratch():
    """An empty folder. As a workspace, it has the generated scenes of the user's own, and nothing else."""
    (home() / "generated").mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as folder:
        Path(folder, "generated").symlink_to(home() / "generated")
        yield Path(folder)


def start(workspace, *arguments, **environment):
    # Without these two, as users run it: with Python's compiled files, and MLflow's store in the workspace.
    usual = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    usual.pop("MLFLOW_TRACKING_URI", None)
    with (workspace / "errors.txt").open("w") as errors:
        return subprocess.Popen(
            [BENCH, *map(str, arguments)],
            env=usual | {"SPLATBENCH_HOME": str(workspace)} | environment,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )


def bench(workspace, *arguments, **environment):
    """The wall-clock time of one whole command, and the peak resident memory of its largest process."""
    started = time.perf_counter()
    _, status, usage = os.wait4(start(workspace, *arguments, **environment).pid, 0)
    assert status == 0, (workspace / "errors.txt").read_text()
    return Cost(time.perf_counter() - started, usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20))


def table(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    print("|" + "-|" * len(columns))


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def seconds(value):
    """Two or three significant digits."""
    return f"{value:.{3 if value < 0.1 else 2 if value < 1 else 1 if value < 100 else 0}f}"


def gigabytes(*costs):
    return f"{max(cost.gigabytes for cost in costs):.1f}"
