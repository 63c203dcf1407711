"""`bench cache`."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

from rich.filesize import decimal

from ...datasets.errors import InputError, unknown_name
from ...datasets.workspace import home
from ..activity import alone
from ..progress import out

PAID = "replies"
ASKED_ABOUT = "parts"
"""Replies are found by these masks' pixels, which a second run of SAM may not reproduce."""


def show_cache() -> None:
    sizes, kept = {name: _size(folder) for name, folder in _parts().items()}, _kept()
    for name, size in sorted(sizes.items(), key=lambda item: -item[1]):
        out.print(f"{decimal(size):>10}  {name}" + "  (paid replies need it: pruned only by name)" * (name in kept))
    out.print(f"{decimal(sum(sizes.values())):>10}  in all, in {home()}")


def prune_cache(names: Sequence[str]) -> None:
    """Remove the named parts, or all that paid replies don't need. Results and MLflow runs are never touched."""
    parts, kept = _parts(), _kept()
    for name in names:
        if name not in parts:
            raise InputError(unknown_name("part of the cache", name, parts))
    chosen = [folder for name, folder in parts.items() if (name in names if names else name not in kept)]
    with alone():
        # Renamed first, so that a prune which is cut short leaves no half of a scene to be read as a whole one.
        for folder in chosen:
            folder.rename(home() / f".draft-{uuid4().hex}")
        drafts = [*home().glob(".draft-*"), *(home() / "results").glob(".draft-*")]
        freed = sum(map(_size, drafts))
        for draft in drafts:
            shutil.rmtree(draft) if draft.is_dir() and not draft.is_symlink() else draft.unlink()
    left = " ".join(_kept())
    note = f" Kept what paid replies need: `bench cache prune {left}` removes it." if left else ""
    out.print(f"Freed {decimal(freed)}.{note}")


def _kept() -> list[str]:
    parts = _parts()
    return [name for name in (PAID, ASKED_ABOUT) if name in parts and PAID in parts]


def _parts() -> dict[str, Path]:
    cache = home() / "cache"
    folders = [*(cache / "steps").glob("*"), *cache.glob("*"), home() / "generated"]
    return {folder.name: folder for folder in folders if folder.is_dir() and folder != cache / "steps"}


def _size(path: Path) -> int:
    return sum(file.lstat().st_size for file in (path, *path.rglob("*")) if file.is_file())
