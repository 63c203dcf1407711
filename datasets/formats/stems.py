"""Finding scenes in a folder, and pairing photos, masks and poses by name."""

import os
import re
from collections import defaultdict
from pathlib import Path, PurePath

from ..errors import InputError

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")


def natural_key(name: str) -> tuple[list[str | tuple[int, str]], str]:
    """Sorts rgb_2 before rgb_10."""
    parts = re.split(r"0*([0-9]+)", name.casefold())
    return [(len(part), part) if position % 2 else part for position, part in enumerate(parts)], name


def without_suffix(name: str) -> str:
    """Only a known suffix goes, so that `shot.001` keeps its number."""
    return next((name[: -len(suffix)] for suffix in PICTURE_SUFFIXES if name.lower().endswith(suffix)), name)


def long_stem(relative: PurePath) -> str:
    """`left/001.jpg` gives `left_001`: the name of a frame whose stem is not unique."""
    return without_suffix("_".join(relative.parts))


def scene_folders(parent: Path) -> list[Path]:
    if not parent.is_dir():
        raise InputError(f"{parent}: no such folder")
    return sorted(folder for folder in parent.glob("[!.]*") if folder.is_dir())


class StemIndex:
    """The files in and below a folder, by the name of the frame that they belong to.

    `a.png`, `a.PNG` and `a.JPG.png` all belong to the frame `a`; `left/a.png` belongs to `a` or `left_a`.
    """

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        self.folder = folder
        self._by_path: dict[str, list[Path]] = defaultdict(list)
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        for parent, folders, names in os.walk(folder, followlinks=True):
            folders[:] = [name for name in folders if not name.startswith(".")]
            above = Path(parent).relative_to(folder).parts
            for name in sorted(names):
                if not name.startswith(".") and (bare := without_suffix(name)) != name:
                    stem, path = without_suffix(bare), Path(parent, name)
                    self._by_path["_".join((*above, stem))].append(path)
                    self._by_name[stem].append(path)

    def find(self, name: str) -> Path | None:
        """The file of the frame with this name, if there is one."""
        found = self._by_path.get(name) or self._by_name.get(name, [])
        if len(found) > 1:
            listed = " and ".join(str(path.relative_to(self.folder)) for path in found[:3])
            raise InputError(f"{self.folder}: {listed} each fit the frame '{name}'; keep one")
        return found[0] if found else None

    def require(self, name: str) -> Path:
        if (path := self.find(name)) is None:
            raise InputError(f"{self.folder}: no file for the frame '{name}'")
        return path
