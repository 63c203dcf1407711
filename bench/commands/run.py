"""`bench run`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from ...datasets.errors import InputError
from ...datasets.extras import require
from ...reports.results import Results
from ...reports.tables import default_tables
from ...reports.terminal import to_terminal
from .. import progress
from ..activity import at_work
from ..cache import workspace_cache
from ..collect import collect
from ..executor import Executor, Spread, in_this_process
from ..outbox import deliver
from ..plan import make_plan
from ..progress import err, out
from ..protocol import VALIDATION
from ..protocol_file import load_protocol
from ..results_folder import choose_folder, write_folder
from ..runner import execute

_FAILURES_SHOWN = 10


def run_protocol(
    reference: str | Path,
    overrides: Sequence[str] = (),
    out_folder: Path | None = None,
    workers: int | None = None,
    scheduler: Any = None,
) -> int:
    """Run, write and log a protocol, and return the exit status. `scheduler` is an address, or a Dask cluster."""
    started = datetime.now().astimezone()
    if workers and scheduler:
        raise InputError("--workers starts a cluster and --scheduler joins one: give one of the two")
    if workers or scheduler:
        require("cluster", "Running on workers", "distributed")
    protocol = load_protocol(reference, overrides)
    folder = choose_folder(out_folder, protocol.header.name, started)
    with at_work() as marker, progress.bars():
        cache = workspace_cache()
        with _spread(workers, scheduler, marker) as spread:
            executor = Executor(cache.computed, cache.reused, spread)
            run = execute(make_plan(protocol, cache, executor), executor, cache)
        results = collect(run, executor, started)
        write_folder(folder, run, results)
    return announce(results, folder)


def announce(results: Results, folder: Path) -> int:
    """Show results that are on disk, log them to MLflow, and return the exit status."""
    try:
        _show(results, folder)
    finally:  # Also if nobody reads the output any more, as with `| head`.
        run_id = deliver(results, folder)
    if run_id:
        out.print(f"MLflow:  run {run_id}; see it with `bench ui`")
    return 1 if results.run.failures else 0


def _spread(workers: int | None, scheduler: Any, marker: Path) -> AbstractContextManager[Spread]:
    if not (workers or scheduler):
        return nullcontext(in_this_process)
    from ..cluster import dask_cluster

    return dask_cluster(workers, scheduler, marker)


def _show(results: Results, folder: Path) -> None:
    run = results.run
    # The validation tables would push the ones that matter off the screen. They are in the files.
    splits = {name: split for name, split in run.splits.items() if name != VALIDATION} or run.splits
    for table in default_tables(replace(results, run=run.model_copy(update={"splits": splits}))):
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
