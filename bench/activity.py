"""Which commands are at work in a workspace. The system drops the lock of one that was killed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from ..datasets.errors import InputError
from ..datasets.workspace import home


@contextmanager
def at_work() -> Iterator[Path]:
    """Keep `bench cache prune` away while the block runs. Yields a file that exists for as long."""
    with _gate():
        marker = home() / "locks" / f"{uuid4().hex}.active"
        lock = FileLock(marker)
        lock.acquire()
    try:
        yield marker
    finally:
        lock.release()
        marker.unlink(missing_ok=True)


@contextmanager
def alone() -> Iterator[None]:
    """Refuse if a command is at work, and make any that starts wait for the block."""
    with _gate():
        for marker in (home() / "locks").glob("*.active"):
            try:
                with FileLock(marker, blocking=False):
                    pass
            except Timeout:
                raise InputError(f"another command is at work in {home()}: try again when it has finished") from None
            marker.unlink(missing_ok=True)
        yield


def _gate() -> FileLock:
    (home() / "locks").mkdir(parents=True, exist_ok=True)
    return FileLock(home() / "locks" / "gate")
