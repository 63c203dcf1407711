"""`bench predict`: hand a capture to the command of the method's task."""

from collections.abc import Sequence
from pathlib import Path

from ...datasets import plugins
from ...datasets.errors import InputError, unknown_name
from ..activity import at_work
from ..problems import Problems
from ..progress import out
from .settings import parse_overrides


def predict_capture(method: str, capture: Path, out_folder: Path, overrides: Sequence[str]) -> None:
    if _task_of(method) == "semantic":
        from .predict_semantic import predict_semantic as predict
    else:
        from .predict_physics import predict_physics as predict
    with at_work():
        predict(method, capture, out_folder, parse_overrides(overrides))
    for path in sorted(out_folder.resolve().iterdir()):
        out.print(f"Wrote {path}")


def _task_of(method: str) -> str:
    if ".py" in method:
        with Problems(method).at(fatal=True):
            return getattr(plugins.load_class("methods", method, Path.cwd()), "tasks", ("semantic",))[0]
    tasks = {name: task for task in ("mass", "semantic") for name in plugins.registered(f"methods.{task}")}
    del tasks["predictions"]
    if method not in tasks:
        raise InputError(unknown_name("method", method, tasks))
    return tasks[method]
