"""`bench run`."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from ...reports.results import Results
from ...reports.tables import default_tables
from ...reports.terminal import to_terminal
from .. import progress
from ..cache import workspace_cache
from ..collect import collect
from ..executor import Executor
from ..plan import make_plan
from ..progress import err, out
from ..protocol import Protocol
from ..protocol_file import load_protocol
from ..results_folder import choose_folder, write_folder
from ..runner import execute
from ..tracking import log_results

_FAILURES_SHOWN = 10


def run_protocol(reference: str, overrides: Sequence[str], out_folder: Path | None) -> int:
    """Run, write and log a protocol, and return the exit status."""
    started = datetime.now().astimezone()
    protocol = load_protocol(reference, overrides)
    folder = choose_folder(out_folder, protocol.header.name, started)
    results = _run(protocol, folder, started)
    _show(results, folder)
    out.print(f"MLflow:  run {log_results(results, folder)}; see it with `bench ui`")
    return 1 if results.run.failures else 0


def _run(protocol: Protocol, folder: Path, started: datetime) -> Results:
    cache = workspace_cache()
    executor = Executor(cache.computed, cache.reused)
    with progress.bars():
        run = execute(make_plan(protocol, cache), executor, cache)
        results = collect(run, executor, started)
        write_folder(folder, run, results)
    return results


def _show(results: Results, folder: Path) -> None:
    run = results.run
    for table in default_tables(results):
        out.print(to_terminal(table), soft_wrap=False)
    for name, method in run.methods.items():
        if len(method.choices) == 1:
            out.print(f"Chosen for {name}: " + ", ".join(f"{k}={v}" for k, v in method.choices[0].values.items()))
    for failure in run.failures[:_FAILURES_SHOWN]:
        err.print(f"failed: {failure.method} on {failure.scene}: {failure.cause}", style="red")
    if more := run.failures[_FAILURES_SHOWN:]:
        err.print(f"... and {len(more)} more failures, all in run.json", style="red")
    computed, reused = (sum(run.steps[kind].values()) for kind in ("computed", "reused"))
    out.print(f"Steps:   {computed} computed, {reused} reused, in {run.seconds:.1f} s")
    out.print(f"Results: {folder}")
    for path in sorted(folder.iterdir()):
        out.print(f"         {path}")
