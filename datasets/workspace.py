"""Where splatbench keeps what it makes, and how it writes there without leaving half a file."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


def home() -> Path:
    """The workspace: `SPLATBENCH_HOME`, or `./runs`."""
    return Path(os.environ.get("SPLATBENCH_HOME") or "runs").expanduser().resolve()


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
            if not (draft.is_dir() and target.is_dir()):  # Else another process made the same folder first.
                raise
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)
