"""Log a finished results folder to MLflow: a parent run for the protocol, and a child for each method."""

import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID

import pandas as pd
from filelock import FileLock

from ..datasets.workspace import atomic, flush, home
from ..reports.results import MethodRecord, Results, RunRecord, dotted

if TYPE_CHECKING:
    from mlflow import MlflowClient

QUIET_MLFLOW = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
"""Must be in the environment before MLflow is imported."""
_IMPATIENT = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_TIMEOUT": "30"}
"""By default MLflow would wait four minutes for a server that is down."""
_ATTEMPT_TAG = "attempt"


def tracking_uri() -> str:
    own = str(home() / "mlflow.db").replace("%", "%25").replace("?", "%3F")
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{own}"


def without_passwords(text: str) -> str:
    """For messages that quote a URI."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def load_mlflow() -> type["MlflowClient"]:
    os.environ.update(_IMPATIENT | os.environ | QUIET_MLFLOW)
    from mlflow import MlflowClient

    for name in ("mlflow", "alembic"):
        logging.getLogger(name).setLevel(logging.WARNING)
    return MlflowClient


def connect() -> "MlflowClient":
    client = load_mlflow()
    with _setup_lock():
        if not os.environ.get("MLFLOW_TRACKING_URI") and not (home() / "mlflow.db").exists():
            _create_store(home() / "mlflow.db")
        return client(tracking_uri())


def discard_attempt(attempt: str) -> None:
    """End and delete the runs of an attempt at logging that was cut short."""
    client = connect()
    experiments = [experiment.experiment_id for experiment in client.search_experiments(max_results=50_000)]
    for run in client.search_runs(experiments, f"tags.{_ATTEMPT_TAG} = '{UUID(attempt).hex}'"):
        client.set_terminated(run.info.run_id, "KILLED")
        client.delete_run(run.info.run_id)


def log_results(results: Results, folder: Path, attempt: str) -> str:
    """Log everything, and return the parent run's id."""
    client, run = connect(), results.run
    experiment = _experiment(client, run.name)
    started = datetime.fromisoformat(run.started)
    tags = {"results": str(folder), "mlflow.source.name": "bench run", "mlflow.note.content": run.rule}
    tags[_ATTEMPT_TAG] = attempt
    if commit := run.code["commit"]:
        tags["mlflow.source.git.commit"] = commit
    name = f"{run.name} {started:%Y-%m-%d %H:%M:%S}"
    with _run(client, experiment, name, started, tags | _marks(run, *run.methods.values()), not run.failures) as parent:
        _log(client, parent, _protocol_parameters(run), {"seconds": run.seconds, "failed": len(run.failures)})
        for file in sorted(folder.iterdir()):
            if file.name != "predictions":
                client.log_artifact(parent, str(file))
        _log_table(client, parent, results.summary, "summary")
        for name, method in run.methods.items():
            whole = all(failure.method != name for failure in run.failures)
            child_tags = tags | _marks(run, method) | {"mlflow.parentRunId": parent, "method": name}
            with _run(client, experiment, name, started, child_tags, whole) as child:
                _log_method(client, child, results, name)
    return parent


def _create_store(path: Path) -> None:
    """In memory first: each migration would wait for the disk, and a store that lacks some can't be opened again."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    engine = SqlAlchemyStore("sqlite:///:memory:", (home() / "artifacts").as_uri()).engine
    with atomic(path) as draft, engine.connect() as connection:
        connection.exec_driver_sql("VACUUM INTO ?", (str(draft),))
        flush(draft)
    engine.dispose()


def _setup_lock() -> FileLock:
    """Processes that set up a new SQLite store together crash in its migrations."""
    (home() / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(home() / "locks" / "mlflow")


def _experiment(client: "MlflowClient", name: str) -> str:
    with _setup_lock():
        if experiment := client.get_experiment_by_name(name):
            if experiment.lifecycle_stage == "deleted":  # MLflow keeps a deleted experiment's name taken.
                client.restore_experiment(experiment.experiment_id)
            return experiment.experiment_id
        # A server has its own artifact store; a database would use ./mlruns, wherever that is.
        served = tracking_uri().startswith(("http", "databricks"))
        location = None if served else (home() / "artifacts").as_uri()
        return client.create_experiment(name, location, {"mlflow.experimentKind": "custom_model_development"})


@contextmanager
def _run(
    client: "MlflowClient", experiment: str, name: str, started: datetime, tags: dict[str, str], whole: bool
) -> Iterator[str]:
    run_id = client.create_run(experiment, int(started.timestamp() * 1000), tags, name).info.run_id
    client.set_terminated(run_id, "KILLED")  # An ended run still takes logs, and no kill can leave it running.
    yield run_id
    client.set_terminated(run_id, "FINISHED" if whole else "FAILED")


def _marks(run: RunRecord, *methods: MethodRecord) -> dict[str, str]:
    simulated = ["scenes"] * any(split.simulated for split in run.splits.values())
    simulated += dict.fromkeys(method.simulates for method in methods if method.simulates)
    return {"simulated": ", ".join(simulated) or "no"}


def _protocol_parameters(run: RunRecord) -> dict[str, Any]:
    scenes = {split: len(record.scenes) for split, record in run.splits.items()}
    shared = {"protocol": run.name, "task": run.task, "scoring": run.scoring, "interval": run.interval}
    return shared | {"seeds": run.seeds, "scenes": scenes} | ({"train": run.training} if run.training else {})


def _log_method(client: "MlflowClient", run_id: str, results: Results, name: str) -> None:
    method = results.run.methods[name]
    parameters = method.frozen_settings()
    metrics = {f"{split}/seconds_per_scene": sum(by.values()) / len(by) for split, by in method.seconds.items()}
    summary = results.summary.loc[results.summary["method"] == name]
    for row in summary.loc[summary["metric"] != "simulated"].to_dict("records"):
        prefix = row["split"] if row["property"] == results.run.task else f"{row['split']}/{row['property']}"
        metrics |= {f"{prefix}/{row['metric']}": row["value"], f"{row['split']}/failed": row["failed"]}
        metrics |= {f"{prefix}_interval/{row['metric']}_{end}": row[end] for end in ("low", "high")}
    _log(client, run_id, _protocol_parameters(results.run) | parameters | {"version": method.version}, metrics)
    scores = results.scenes.loc[results.scenes["method"] == name]
    for table, rows in (("scenes", scores.loc[scores["class"] == ""]), ("classes", scores.loc[scores["class"] != ""])):
        if not rows.empty:
            index = ["split", "seed", "scene", "property"] + ["class"] * (table == "classes")
            _log_table(client, run_id, rows.pivot(index=index, columns="metric", values="value").reset_index(), table)
    tried = [
        {"stage": sweep.stage, "seed": choice.seed, "fold": choice.fold, **one.values, "mean": one.mean, "sd": one.sd}
        for choice in method.choices
        for sweep in choice.sweeps
        for one in sweep.candidates
    ]
    failures = [failure.model_dump() for failure in results.run.failures if failure.method == name]
    for table, rows in (("sweep", tried), ("failures", failures)):
        if rows:
            _log_table(client, run_id, pd.DataFrame(rows), table)


def _log_table(client: "MlflowClient", run_id: str, table: pd.DataFrame, name: str) -> None:
    client.log_table(run_id, table, f"{name}.json")


def _log(client: "MlflowClient", run_id: str, parameters: Mapping[str, Any], metrics: Mapping[str, float]) -> None:
    from mlflow.entities import Metric, Param

    now = int(time.time() * 1000)
    client.log_batch(
        run_id,
        metrics=[Metric(_key(key), float(value), now, 0) for key, value in metrics.items() if not pd.isna(value)],
        params=[Param(key, value) for key, value in {_key(key): value for key, value in dotted(parameters)}.items()],
    )


def _key(name: str) -> str:
    """MLflow refuses keys with other characters."""
    return re.sub(r"[^\w\-./ ]", "_", name)[:250]
