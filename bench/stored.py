"""Open stored results, from folders or MLflow, as one."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..datasets import plugins
from ..datasets.errors import InputError, unknown_name
from ..datasets.workspace import home
from ..metrics.intervals import DEFAULT_INTERVAL
from ..reports.results import Results, RunRecord
from .comparable import check_comparable
from .merging import Source, merge
from .progress import err
from .results_folder import newest_folders, open_folder
from .summary import summarise
from .tasks.contract import Task
from .tracking import connect, tracking_uri, without_passwords


def is_run_id(reference: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-fA-F]{32}", reference))


def open_results(references: Sequence[str]) -> Results:
    """Merge results folders, protocols' newest runs and MLflow runs. A child run stands for its method alone.

    Raises InputError for runs that were not scored on the same scenes, truths and rule.
    """
    sources = [_open(reference) for reference in references]
    check_comparable({source.reference: source.results for source in sources})
    merged = merge(sources)
    if not sources[1:] and merged.run.task not in plugins.registered("tasks"):
        return merged
    interval = "percentile" if merged.run.interval == "percentile" else DEFAULT_INTERVAL
    return replace(merged, summary=summarise(task_of(merged.run), merged.run, merged.scenes, interval))


def task_of(run: RunRecord) -> Task:
    """The task that scored a run. Results may come from anyone, so a file that they name is never imported."""
    if run.task not in plugins.registered("tasks"):
        raise InputError(f"{run.name} was scored by the task '{run.task}': install it as an entry point")
    try:
        task = plugins.load_class("tasks", run.task, Path.cwd()).model_validate(run.scoring)
    except ValueError as error:
        raise InputError(f"{run.name} has scoring rules that this release can't read: {error}") from None
    assert isinstance(task, Task)
    return task


def _open(reference: str) -> Source:
    path = Path(reference).expanduser()
    if not (path / "run.json").is_file() and (newest := newest_folders().get(reference)):
        err.print(f"{reference}: its newest run in the workspace is {newest}", style="dim")
        path = newest
    if path.is_dir():
        results = open_folder(path).located_in(path.resolve())
        return Source(reference, path.resolve().name, results, list(results.run.methods))
    if is_run_id(reference):
        return _from_mlflow(reference.lower())
    if (path.parent / "run.json").is_file() and path.is_file():
        raise InputError(f"{reference} is a file: name its results folder, {path.parent}")
    if path.is_file():
        raise InputError(
            f"{reference} is a file, not results. `bench run` makes those from a protocol, "
            "which scores a file of predictions as a method: `{use: predictions, path: FILE}`"
        )
    raise InputError(
        f"{reference} is neither a results folder nor an MLflow run id of 32 hexadecimal digits, nor a protocol with "
        f"a run in {home()}: {unknown_name('name', reference, newest_folders())}"
    )


def _from_mlflow(run_id: str) -> Source:
    if not os.environ.get("MLFLOW_TRACKING_URI") and not (home() / "mlflow.db").is_file():
        raise InputError(f"no MLflow run {run_id}: {home()} has no mlflow.db; set SPLATBENCH_HOME to its workspace")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    client = connect()
    from mlflow.exceptions import MlflowException

    with TemporaryDirectory() as download:
        try:
            tags = client.get_run(run_id).data.tags
            parent = tags.get("mlflow.parentRunId", run_id) if "method" in tags else run_id
            if "results" not in tags:
                raise InputError(f"the MLflow run {run_id} was not logged by `bench`")
            for name in ("run.json", "summary.csv", "scenes.csv"):
                client.download_artifacts(parent, name, download)
            results = Results.read(Path(download))
        except (MlflowException, OSError, ValueError) as error:
            store = without_passwords(tracking_uri())
            raise InputError(f"the MLflow run {run_id} can't be read from {store}: {error}") from None
    with suppress(OSError, ValueError):  # The folder may be gone, or hold another run by now.
        if RunRecord.model_validate_json((Path(tags["results"]) / "run.json").read_bytes()) == results.run:
            results = results.located_in(Path(tags["results"]))
    methods = [name for name in results.run.methods if parent == run_id or name == tags["method"]]
    if not methods:
        raise InputError(f"the MLflow run {run_id} is tagged with a method that its parent did not run")
    return Source(run_id, run_id[:8], results, methods)
