"""`bench run`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Any

from ...datasets.errors import InputError
from ...datasets.extras import require
from .. import progress
from ..activity import at_work
from ..cache import workspace_cache
from ..collect import collect
from ..executor import Executor, Spread, in_this_process
from ..plan import make_plan
from ..protocol_file import load_protocol
from ..results_folder import choose_folder, write_folder
from ..runner import execute
from .output import announce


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


def _spread(workers: int | None, scheduler: Any, marker: Path) -> AbstractContextManager[Spread]:
    if not (workers or scheduler):
        return nullcontext(in_this_process)
    from ..cluster import dask_cluster

    return dask_cluster(workers, scheduler, marker)
