"""Imports Ultralytics, and reads its checkpoints, without the side effects that it has on a process."""

import io
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
import torch
import torchvision  # noqa: F401  Ultralytics uses its NMS only if it is already loaded.
from PIL import Image

from ...datasets.errors import InputError

_MODULES = ("data.augment", "nn.autobackend", "nn.tasks", "utils.nms", "utils.ops")
_PATCHED = ((Image, "open"), (torch, "save"), (cv2, "imread"), (cv2, "imwrite"), (cv2, "imshow"))
_SILENCED_LOGGERS = ("coremltools", "sentry_sdk")


def import_ultralytics() -> None:
    """Import the parts that inference needs. Its predictor, which sends analytics, and its trainer are never made."""
    if all(f"ultralytics.{module}" in sys.modules for module in _MODULES):
        return
    # Its logger keeps the stdout that it finds at import.
    with _process_state_restored(), TemporaryDirectory() as settings, redirect_stdout(io.StringIO()):
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=settings)
        for module in _MODULES:
            import_module(f"ultralytics.{module}")


@contextmanager
def _process_state_restored() -> Iterator[None]:
    with ExitStack() as undo:
        undo.callback(_restore_environment, dict(os.environ))
        undo.callback(cv2.setNumThreads, cv2.getNumThreads())
        for module, name in _PATCHED:
            undo.callback(setattr, module, name, getattr(module, name))
        for logger in map(logging.getLogger, _SILENCED_LOGGERS):
            undo.callback(logger.setLevel, logger.level)
        undo.enter_context(warnings.catch_warnings())
        undo.enter_context(np.printoptions())
        undo.enter_context(torch._tensor_str.printoptions())  # pyright: ignore[reportAttributeAccessIssue]
        yield


def _restore_environment(before: dict[str, str]) -> None:
    for name in os.environ.keys() - before.keys():
        del os.environ[name]
    os.environ.update(before)


def read_checkpoint(file: Path) -> Any:
    """Rebuild only tensors and the layers on Ultralytics' list of known classes.

    Its own loader is not used: that drops apostrophes from a path, and then downloads the file that it can't find.
    """
    import_ultralytics()
    from ultralytics.nn.tasks import _SafeLoad

    allowed = torch.serialization.get_safe_globals()
    try:
        with _SafeLoad.loading(file):
            return torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # Each kind of damage has an exception of its own.
        raise InputError(
            f"{file}: not a plain Ultralytics .pt checkpoint: it is cut off, is of another format, or holds objects "
            "other than Ultralytics' layers, which are never unpickled"
        ) from error
    finally:
        torch.serialization.clear_safe_globals()
        torch.serialization.add_safe_globals(allowed)
