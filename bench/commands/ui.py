"""`bench ui`."""

import os
import socket
import sys

from ...datasets.errors import InputError
from ...datasets.workspace import home
from ..outbox import deliver_earlier
from ..tracking import QUIET_MLFLOW, tracking_uri

_HOST = "127.0.0.1"


def serve(port: int) -> None:
    """Become MLflow's server, so that Ctrl-C reaches it."""
    uri = tracking_uri()
    if uri.startswith(("http", "databricks")):
        print("MLFLOW_TRACKING_URI names a server, which has its own UI: open that address.")
        return
    if "MLFLOW_TRACKING_URI" not in os.environ and not (home() / "mlflow.db").exists():
        raise InputError(f"{home()} holds no runs yet: start with `bench run demo-semantic`, or set SPLATBENCH_HOME")
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise InputError(f"port {port} can't be used ({error.strerror}): choose another with --port") from None
    deliver_earlier()
    # Without the query MLflow opens on its pages for tracing language models, which are empty here.
    print(f"MLflow UI: http://{_HOST}:{port}/#/experiments?workflowType=machine_learning (Ctrl-C stops it)", flush=True)
    # The URI may hold a password, so it stays off the command line. Job runners and the gateway serve nothing of ours.
    settings = {
        "MLFLOW_BACKEND_STORE_URI": uri,
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    }
    options = [
        "--host",
        _HOST,
        "--port",
        str(port),
        "--workers",
        "1",
        "--artifacts-destination",
        str(home() / "artifacts"),
    ]
    os.execve(
        sys.executable, [sys.executable, "-P", "-m", "mlflow", "ui", *options], os.environ | QUIET_MLFLOW | settings
    )
