"""The headerless `.splat` of antimatter15's viewer."""

from pathlib import Path

import numpy as np

from ...errors import InputError
from ...gaussians import Gaussians, sh_of_colours
from .stored_splat import harmless

_ROW = np.dtype([("mean", "<f4", 3), ("scale", "<f4", 3), ("rgba", "u1", 4), ("quat", "u1", 4)])


def check_dot_splat(path: Path) -> None:
    if (size := path.stat().st_size) % _ROW.itemsize:
        raise InputError(f"{path}: cut off, or not a .splat: {size:,} bytes is no multiple of {_ROW.itemsize}")


def read_dot_splat(path: Path) -> Gaussians:
    check_dot_splat(path)
    rows = np.fromfile(path, _ROW)
    if (rows["scale"] < 0).any():
        raise InputError(f"{path}: damaged, or not a .splat: it has negative scales")
    rgba = rows["rgba"] / np.float32(255)
    quats = rows["quat"] / np.float32(128) - 1
    return harmless(rows["mean"].copy(), quats, rows["scale"].copy(), rgba[:, 3], sh_of_colours(rgba[:, :3]))
