"""What a result was made with: code, packages, machine and input files."""

import platform
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from ..datasets.options import Options
from ..datasets.threads import thread_count
from .fingerprint import code_digest, file_digest

_PACKAGES = (
    *("numpy", "scipy", "numba", "pandas", "opencv-python-headless", "pillow", "trimesh", "embreex", "pycolmap"),
    *("torch", "gsplat", "transformers", "segment-anything", "ultralytics-opencv-headless", "ultralytics", "openai"),
)


def code() -> dict[str, str | None]:
    root, commit = Path(__file__).parents[1], None
    if (root / ".git").exists():
        with suppress(OSError):
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            commit = subprocess.run(command, cwd=root, capture_output=True, text=True).stdout.strip() or None
    return {"version": version("splatbench"), "commit": commit, "digest": code_digest()}


def packages() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def device() -> str:
    """The GPU that this process has used, or 'cpu'."""
    torch = sys.modules.get("torch")
    return torch.cuda.get_device_name() if torch and torch.cuda.is_initialized() else "cpu"


def machine(devices: Iterable[str] = ()) -> dict[str, Any]:
    """`devices` are those of the jobs, which may have run elsewhere or earlier."""
    used = ", ".join(sorted(set(devices))) or device()
    return {"system": platform.platform(), "threads": thread_count(), "device": used}


def named_files(part: Options) -> Iterator[tuple[str, str]]:
    """Each file that the settings name, with its SHA-256."""
    for name in type(part).model_fields:
        value = getattr(part, name)
        if isinstance(value, Options):
            yield from named_files(value)
        elif isinstance(value, Path) and value.is_file():
            yield str(value), file_digest(value)
