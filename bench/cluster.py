"""Spread jobs over a Dask cluster. Workers share the workspace's file system, and leave MLflow to the driver."""

import logging
import os
import pickle
import shutil
import subprocess
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import dask.config
from distributed import Client, Future, KilledWorker, LocalCluster, get_worker
from distributed.client import FutureCancelledError

from ..datasets import plugins
from ..datasets.threads import thread_count
from ..datasets.workspace import home
from .executor import Call, Spread, Work
from .fingerprint import code_digest
from .jobs import Outcome, attempt
from .progress import err

_LOOPBACK = "127.0.0.1"
_ONE_JOB = threading.Lock()
"""Dask may still give a second job to a worker with several threads."""


@contextmanager
def dask_cluster(workers: int | None, scheduler: Any, marker: Path) -> Iterator[Spread]:
    """Start `workers` local processes, or join `scheduler`: an address, or a cluster object.

    `marker` is a file of this run in the workspace. A worker that can't see it can't do the work.
    """
    with ExitStack() as stack:
        if workers:
            scheduler = stack.enter_context(_local_cluster(workers))
        try:
            client = stack.enter_context(Client(scheduler, timeout=20, set_as_default=False))
        except (OSError, ValueError) as error:
            raise ConnectionError(f"no Dask scheduler answers at {scheduler}: {error}") from None
        if not _worker_count(client):
            err.print("Waiting for workers to join the scheduler.")
        gpus = _gpus() if workers else ()
        yield partial(_spread, client, Driver(home(), marker, code_digest(), gpus))


@dataclass(frozen=True)
class Driver:
    """What a worker must have in common with the process that runs `bench`."""

    home: Path
    marker: Path
    code: str
    gpus: tuple[str, ...]
    """To be dealt out to local workers."""


@contextmanager
def _local_cluster(workers: int) -> Iterator[Any]:
    threads = max(1, thread_count() // workers)
    pools = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")
    settings = {
        "distributed.scheduler.worker-ttl": None,  # A long call that holds the GIL is no sign of death.
        "distributed.worker.profile.enabled": False,
        "distributed.nanny.pre-spawn-environ": dict.fromkeys(pools, threads),
    }
    with (
        dask.config.set(settings),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            memory_limit=None,
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            security=True,  # Other users of a shared node reach loopback too, and a scheduler runs what it is sent.
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _gpus() -> tuple[str, ...]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return tuple(filter(None, visible.split(",")))
    if not shutil.which("nvidia-smi"):
        return ()
    listing = subprocess.run(
        ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True
    )
    return () if listing.returncode else tuple(listing.stdout.split())


def _spread(client: Client, driver: Driver, work: Work, calls: Sequence[Call]) -> Iterator[tuple[int, Outcome]]:
    """Give each worker one job at a time, to run on all its threads: its models and cores are not fought over."""
    waiting, finished = deque(enumerate(calls)), SimpleQueue[Future]()
    running: dict[Future, int] = {}
    while waiting or running:
        # Not by Dask's worker restrictions or resources: under those, a job is stuck once its only worker has died.
        for _ in range(min(len(waiting), max(1, _worker_count(client)) - len(running))):
            position, (job, *arguments) = waiting.popleft()
            # Pickled here, since a worker can load them only after it has imported the plug-in files.
            parts = pickle.dumps(job), pickle.dumps(arguments)
            files = plugins.files_needed_by(b"".join(parts))
            future = client.submit(_on_worker, driver, work, files, *parts, pure=False)
            future.add_done_callback(finished.put)
            running[future] = position
        with suppress(Empty):  # Workers may have joined meanwhile.
            future = finished.get(timeout=1)
            yield running.pop(future), _outcome(future)


def _worker_count(client: Any) -> int:
    return len(client.nthreads())


def _outcome(future: Future) -> Outcome:
    try:
        return future.result()
    except KilledWorker as error:
        return Outcome(failure=f"{error.allowed_failures + 1} workers died on it; it may need more memory")
    except FutureCancelledError:
        raise ConnectionError("the Dask scheduler was lost; the same command goes on from the finished work") from None


def _on_worker(driver: Driver, work: Work, plugin_files: list[Path], job: bytes, arguments: bytes) -> Outcome:
    worker = get_worker()
    if not driver.marker.exists():
        raise ConnectionError(f"the worker {worker.address} can't see {driver.home}: put it on a shared file system")
    if code_digest() != driver.code:
        raise ConnectionError(
            f"the worker {worker.address} runs other splatbench code: restart it from the same install"
        )
    with _ONE_JOB:
        os.environ.update(SPLATBENCH_HOME=str(driver.home), SPLATBENCH_THREADS=str(worker.state.nthreads))
        if driver.gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = driver.gpus[int(worker.name) % len(driver.gpus)]
        for path in plugin_files:
            plugins.import_file(path)
        return attempt(work, pickle.loads(job), *_restored(driver, arguments))


@lru_cache(maxsize=8)
def _restored(_run: Driver, arguments: bytes) -> list[Any]:
    """Within one run a method stays one object, so what it has read is read once."""
    return pickle.loads(arguments)
