"""Where splatbench keeps what it makes, and how it writes there without leaving half a file."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


def home() -> Path:
    """The workspace: `SPLATBENCH_HOME`, or `./runs`."""
    return Path(os.environ.get("SPLATBENCH_HOME") or "runs").expanduser().resolve()


def stop_if_disk_is_full(error: Exception) -> None:
    """That is no fault of one scene or one input, and going on would only fail all the others."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        advice = "free some space (`bench cache` shows ours); the same command then goes on from the finished work"
        raise OSError(error.errno, f"the disk is full: {advice}") from error


def flush(path: Path) -> None:
    """Return only when the file, or the folder's list of names, is on the disk."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a path at which to write a file or folder; it becomes `target` only if the block finishes."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".draft-{uuid4().hex[:12]}{target.suffix}")
    try:
        yield draft
        try:
            draft.replace(target)
        except OSError:
            if not (draft.is_dir() and target.is_dir()):
                raise
            if not any(target.iterdir()):  # A mount point can't be replaced. A full folder is another process's copy.
                for child in draft.iterdir():
                    shutil.move(child, target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)
