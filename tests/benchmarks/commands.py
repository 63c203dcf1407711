"""Every `bench` command, with nothing of its work cached and then again. Each is a single run."""

import runpy
import socket
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

from measure import Cost, bench, row, scratch, seconds, start, table

# A segmenter and an observer that answer at once, so that no model is timed.
STAND_INS = runpy.run_path(str(Path(__file__).parents[1] / "methods/physics/test_predict.py"))["MODELS"]


def ui(workspace):
    """The time until its first page."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    started, server = time.perf_counter(), start(workspace, "ui", "--port", port)
    try:
        while server.poll() is None:
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}", timeout=60):
                return Cost(time.perf_counter() - started, 0)
            time.sleep(0.05)
        raise RuntimeError((workspace / "errors.txt").read_text())
    finally:
        server.terminate()
        server.wait()


def report(label, run):
    row(label, *(seconds(run(attempt).seconds) for attempt in ("cold", "warm")))


def command(workspace, label, *arguments, out=None):
    """`out` names what it writes in the workspace, with `-cold` or `-warm` before the suffix."""

    def run(attempt):
        place = out and (workspace / out).with_stem(f"{Path(out).stem}-{attempt}")
        return bench(workspace, *arguments, *(("--out", place) if out else ()))

    report(label, run)


def settings(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]


def main(home, other):
    for demo in ("demo-semantic", "demo-mass"):  # Generates their scenes, if this is the first time.
        bench(other, "export", demo, "--out", other / demo)
    room, thing = (min((other / demo / "test").iterdir()) for demo in ("demo-semantic", "demo-mass"))
    results, models = home / "semantic-cold", other / "models.py"
    models.write_text(STAND_INS)
    masks = min((room / "detections").iterdir()) / "labels"
    label = ["predict", "lifter", room, *settings(f"masks.path={masks}", "classes=[chair, couch, dining table]")]
    weigh = settings(
        "metric=true", f"observer.use={models}:Wood", f"segmenter.use={models}:Whole", "train.iterations=200"
    )

    table("Commands", "`bench`", "Cold, s", "Warm, s")
    command(home, "`--help`", "--help")
    command(home, "`list`", "list")
    for words in (("check", "demo-semantic"), ("run", "demo-mass", "--dry-run")):
        with scratch() as fresh:
            command(fresh, f"`{' '.join(words)}`", *words)
    with scratch() as fresh:
        command(fresh, "`export demo-semantic`", "export", "demo-semantic", out="export")
    command(home, "`run demo-semantic`", "run", "demo-semantic", out="semantic")
    command(home, "`run demo-mass`", "run", "demo-mass", out="mass")
    command(home, "`table`", "table", results)
    command(home, "`compare`", "compare", results, "--baseline", "lifter")
    command(home, "`report`", "report", results, out="report")
    command(home, "`score`, by the official rule", "score", results, *settings("scoring.rule=official"), out="score")
    report("`ui`, until its first page", lambda _: ui(home))
    command(home, "`train`, 200 steps", "train", thing, *settings("iterations=200"), out="splat.ply")
    command(
        home, "`predict physgs`, with 200 training steps and no models", "predict", "physgs", thing, *weigh, out="kg"
    )
    command(home, "`predict lifter`, with a splat and masks", *label, out="labels")
    with scratch() as fresh:
        empty = {"NUMBA_CACHE_DIR": str(fresh / "kernels")}
        report(
            "The same in a new install, which compiles the kernels",
            lambda at: bench(fresh, *label, "--out", fresh / at, **empty),
        )
    command(home, "`cache`", "cache")
    command(home, "`cache prune`", "cache", "prune")


if __name__ == "__main__":
    with scratch() as home, scratch() as other:
        main(home, other)
