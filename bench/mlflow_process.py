"""Load MLflow and open its store in a second process, while the command does its work: it takes half a short run.

The process logs one results folder. It ends when its input does, so it never outlives the command.
"""

import gc
import json
import os
import pickle
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..reports.results import Results

_waiting: list[subprocess.Popen[bytes]] = []


def start() -> None:
    """Call it before any heavy import."""
    if "mlflow" not in sys.modules and not _waiting:
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        _waiting.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True))


def log(results: "Results", folder: Path, attempt: str) -> str:
    """`tracking.log_results`, in the process that was started for it, if there is one."""
    if not _waiting:
        from .tracking import log_results

        return log_results(results, folder, attempt)
    with _waiting.pop() as process:
        assert process.stdin and process.stdout
        pickle.dump(pickle.dumps((dict(os.environ), results, folder, attempt)), process.stdin)
        process.stdin.flush()
        answer = json.loads(process.stdout.readline() or '{"error": "the process that logs them was ended"}')
    if "error" in answer:
        raise RuntimeError(answer["error"])
    return answer["run"]


def _serve() -> None:
    requests: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=(requests,), daemon=True).start()
    try:
        with redirect_stdout(sys.stderr):  # MLflow prints links to a server's runs.
            from .tracking import connect, load_mlflow, log_results

            load_mlflow()
            # Only the workspace's own store is made in one step. Another could be left half made when the command ends.
            if not os.environ.get("MLFLOW_TRACKING_URI"):
                with suppress(Exception):  # It comes again below, where the command hears of it.
                    connect()
            environment, *request = pickle.loads(requests.get())
            os.environ.update(environment)  # A plug-in may have set the URI since.
            answer = {"run": log_results(*request)}
    except Exception as error:
        answer = {"error": str(error)}
    print(json.dumps(answer), flush=True)


def _listen(requests: SimpleQueue[bytes]) -> None:
    with suppress(EOFError, pickle.UnpicklingError):
        requests.put(pickle.load(sys.stdin.buffer))  # Still bytes: this thread must import nothing.
        sys.stdin.buffer.read()
    os._exit(0)  # The outbox makes up for logging that is cut short.


if __name__ == "__main__":
    gc.disable()  # A quarter of the time of MLflow's imports, and nothing here lives long.
    _serve()
    os._exit(0)
