"""The store of step results, keyed by everything that changes them."""

import json
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Concatenate

import numpy as np
from filelock import FileLock

from ..datasets.errors import InputError
from ..datasets.workspace import atomic, home
from ..methods.contract import Arrays, P, T
from . import progress
from .fingerprint import Unkeyed, code_digest, file_digest, fingerprint

MANIFEST = ".entry.json"
"""Written last: an entry without it is unfinished, and one that disagrees with it is damaged."""


@dataclass
class StepCache(Unkeyed):
    """Implements `methods.contract.Cache`. An entry is the folder `<root>/<step>/<key>`."""

    root: Path
    owner: type | None = None
    """The method whose private steps these are."""
    computed: Counter[str] = field(default_factory=Counter)
    reused: Counter[str] = field(default_factory=Counter)
    _seconds_saved: dict[str, float] = field(default_factory=dict)

    def for_method(self, method: object) -> "StepCache":
        """A view with the same counters, whose private steps and saved time are this method's."""
        return replace(self, owner=type(method), _seconds_saved={})

    @property
    def seconds_saved(self) -> float:
        """How long the steps that this view reused took when they were computed."""
        return sum(self._seconds_saved.values())

    def arrays(self, step: Callable[P, Arrays], *args: P.args, **kwargs: P.kwargs) -> Arrays:
        def fill(entry: Path) -> None:
            save = np.savez_compressed if getattr(step, "compress", False) else np.savez
            save(entry / "arrays.npz", allow_pickle=False, **step(*args, **kwargs))

        with np.load(self._entry(step, (args, kwargs), fill) / "arrays.npz", allow_pickle=False) as stored:
            return dict(stored)

    def folder(self, step: Callable[Concatenate[Path, P], None], *args: P.args, **kwargs: P.kwargs) -> Path:
        return self._entry(step, (args, kwargs), lambda entry: step(entry, *args, **kwargs))

    def track(self, items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
        return progress.track(items, description, total)

    def _entry(self, step: Callable[..., Any], arguments: Any, fill: Callable[[Path], None]) -> Path:
        name = step.__name__.strip("_")
        key = self._key(step, arguments)
        entry = self.root / name / key
        seconds = _recorded_seconds(entry)
        if seconds is None:
            entry.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(entry.with_suffix(".lock")):
                if (seconds := _recorded_seconds(entry)) is None:  # Another process may have held the lock.
                    _compute(entry, fill, unchanged=lambda: self._key(step, arguments) == key)
                    self.computed[name] += 1
                    self._seconds_saved[key] = 0
                    return entry
        self.reused[name] += 1
        self._seconds_saved.setdefault(key, seconds)
        return entry

    def _key(self, step: Callable[..., Any], arguments: Any) -> str:
        if "<lambda>" in step.__qualname__ or getattr(step, "__closure__", None):
            raise TypeError(f"{step.__qualname__} can't be cached: a step is a named function that closes over nothing")
        version = getattr(step, "shared_version", None)
        if version is None:
            owner = None if hasattr(step, "shared_version") else self.owner
            version = code_digest(), code_digest(step.__module__), owner
        bound_to = getattr(step, "__self__", None)
        return fingerprint((step.__module__, step.__qualname__, bound_to, version, arguments))[:32]


def workspace_cache() -> StepCache:
    return StepCache(home() / "cache" / "steps")


def _compute(entry: Path, fill: Callable[[Path], None], unchanged: Callable[[], bool]) -> None:
    if (entry / MANIFEST).exists():
        shutil.rmtree(entry)
    entry.mkdir(exist_ok=True)
    start = time.perf_counter()
    try:
        fill(entry)
    finally:
        # Also after a fault: a later attempt must not resume from work on other inputs.
        if not (intact := unchanged()):
            shutil.rmtree(entry)
    if not intact:
        raise InputError("an input file changed while it was being read: run the command again")
    files = {str(file.relative_to(entry)): file_digest(file) for file in entry.rglob("*") if file.is_file()}
    with atomic(entry / MANIFEST) as draft:
        draft.write_text(json.dumps({"seconds": time.perf_counter() - start, "files": files}))


def _recorded_seconds(entry: Path) -> float | None:
    """How long a finished, undamaged entry took; None for any other."""
    try:
        manifest = json.loads((entry / MANIFEST).read_bytes())
        whole = all(file_digest(entry / name) == digest for name, digest in manifest["files"].items())
        return float(manifest["seconds"]) if whole else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
