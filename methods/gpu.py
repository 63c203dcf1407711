"""Take turns on a GPU, so that two workers never fill its memory together."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from filelock import FileLock

from ..datasets.workspace import home

_IN_THIS_PROCESS = threading.RLock()


@contextmanager
def gpu_turn() -> Iterator[None]:
    """Wait until no other process of this workspace works on the same GPU. Without one, this does nothing.

    Take no cached step inside it: the process that is computing that step may be waiting for the GPU.
    """
    if (gpu := _current_gpu()) is None:
        yield
        return
    with _IN_THIS_PROCESS, _lock(home() / "locks" / f"{socket.gethostname()}-{gpu}.gpu"):
        yield


def _current_gpu() -> str | None:
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_available():
        return None
    return str(torch.cuda.get_device_properties(torch.cuda.current_device()).uuid)


@cache
def _lock(path: Path) -> FileLock:
    """One object for each file, as only that is re-entrant."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path)
