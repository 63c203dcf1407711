"""Which kind of splat a file is, and its reader."""

from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from ..gaussians import Gaussians
from .ply import read_ply_header
from .splat_ply import check_splat_ply, read_splat_ply


def find_splat(path: Path) -> Path:
    return path


def splat_format(path: Path) -> tuple[str, Callable[[Path], Gaussians]]:
    return check_splat_ply(path, read_ply_header(path)), read_splat_ply


def read_stored(path: Path) -> Gaussians:
    """The file's rows in their order, in the file's own frame."""
    gaussians = splat_format(path)[1](path)
    if not len(gaussians):
        raise InputError(f"{path}: holds no Gaussians")
    return gaussians
