"""Get every results folder into MLflow once, although the store may be down or the process killed meanwhile."""

import json
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from ..datasets.workspace import atomic, flush, home
from ..reports.results import Results
from . import mlflow_process
from .fingerprint import fingerprint
from .progress import err
from .tracking import discard_attempt, log_results, tracking_uri, without_passwords


def deliver(results: Results, folder: Path) -> str | None:
    """Log a folder that is on disk, and any that earlier commands could not. Returns its run's id, if it was logged."""
    for path in (*folder.iterdir(), folder, folder.parent):
        flush(path)
    note = _outbox() / f"{uuid4().hex}.json"
    note.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(note.with_suffix(".lock")):
            with atomic(note) as draft:
                draft.write_text(json.dumps(str(folder)))
            run_id = mlflow_process.log(results, folder, attempt=note.stem)
            note.unlink()
        note.with_suffix(".lock").unlink(missing_ok=True)
    except Exception as error:  # MLflow passes on those of requests, SQLAlchemy and each artifact store.
        _warn(f"The results are safe in {folder}, but MLflow did not take them", error)
        return None
    deliver_earlier()
    return run_id


def deliver_earlier() -> None:
    for note in sorted(_outbox().glob("[!.]*.json")):
        try:
            with FileLock(note.with_suffix(".lock"), blocking=False):
                if note.exists():
                    _deliver_again(note)
            note.with_suffix(".lock").unlink(missing_ok=True)
        except Timeout:
            continue  # Its own command is logging it right now.
        except Exception as error:
            _warn(f"The earlier results that {note} names are still not in MLflow", error)


def _deliver_again(note: Path) -> None:
    folder = Path(json.loads(note.read_bytes()))
    discard_attempt(note.stem)
    if (folder / "run.json").is_file():
        log_results(Results.read(folder), folder, attempt=note.stem)
        err.print(f"Logged the earlier results in {folder} to MLflow.")
    note.unlink()


def _outbox() -> Path:
    """One for each store. The workspace's own keeps its name when the workspace moves."""
    return home() / "outbox" / fingerprint(tracking_uri().replace(str(home()), ""))[:16]


def _warn(what: str, error: Exception) -> None:
    cause = without_passwords(str(error).partition("\n")[0])
    err.print(f"{what}: {cause[:300]}. The next `bench run` or `bench ui` tries again.", style="yellow")
