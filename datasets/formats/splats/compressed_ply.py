"""PlayCanvas' compressed PLY: four packed words a Gaussian, between bounds that each 256 Gaussians share."""

from pathlib import Path

import numpy as np
from plyfile import PlyData

from ...errors import InputError
from ...gaussians import Gaussians, sh_of_colours
from ..ply import read_ply, scalar_fields
from .splat_ply import count_rest_fields, gather, sh_fields
from .stored_splat import harmless, restore_largest

_CHUNK = 256
_WORDS = ("packed_position", "packed_rotation", "packed_scale", "packed_color")
_POSITION, _SCALE, _COLOUR = ("x", "y", "z"), ("scale_x", "scale_y", "scale_z"), ("r", "g", "b")


def _has_bounds(ply: PlyData, names: tuple[str, ...]) -> bool:
    return {f"{end}_{name}" for end in ("min", "max") for name in names} <= set(scalar_fields(ply, "chunk"))


def check_compressed_ply(path: Path, header: PlyData) -> None:
    if not set(_WORDS) <= set(scalar_fields(header)) or not _has_bounds(header, _POSITION + _SCALE):
        raise InputError(f"{path}: a compressed PLY needs the bounds of its chunks, and {', '.join(_WORDS)}")
    count = header["vertex"].count
    if header["chunk"].count * _CHUNK < count or ("sh" in header and header["sh"].count != count):
        raise InputError(f"{path}: the compressed PLY is damaged: its chunks or SH rows don't fit {count:,} Gaussians")
    count_rest_fields(path, scalar_fields(header, "sh"))


def _fractions(words: np.ndarray, widths: tuple[int, ...]) -> np.ndarray:
    """Bit fields, highest first, each scaled to [0, 1]."""
    result = np.empty((len(words), len(widths)), np.float32)
    for column, width in enumerate(widths):
        full = (1 << width) - 1
        result[:, column] = (words >> sum(widths[column + 1 :]) & full).astype(np.float32) / full
    return result


def read_compressed_ply(path: Path) -> Gaussians:
    ply = read_ply(path)
    check_compressed_ply(path, ply)
    count, chunks = ply["vertex"].count, ply["chunk"].data

    def between_bounds(fractions: np.ndarray, names: tuple[str, ...]) -> np.ndarray:
        low, high = (np.stack([chunks[f"{end}_{name}"] for name in names], 1) for end in ("min", "max"))
        return np.repeat(low, _CHUNK, 0)[:count] + fractions * np.repeat(high - low, _CHUNK, 0)[:count]

    with np.errstate(invalid="ignore", over="ignore"):
        position, rotation, scale, colour = (np.array(ply["vertex"][word], np.uint32) for word in _WORDS)
        means = between_bounds(_fractions(position, (11, 10, 11)), _POSITION)
        scales = np.exp(between_bounds(_fractions(scale, (11, 10, 11)), _SCALE))
        quats = restore_largest((_fractions(rotation, (10, 10, 10)) - 0.5) * 2**0.5, rotation >> 30)
        rgba = _fractions(colour, (8, 8, 8, 8))
        # The first version of the format had no bounds for colours.
        sh = sh_of_colours(between_bounds(rgba[:, :3], _COLOUR) if _has_bounds(ply, _COLOUR) else rgba[:, :3])
    if rest := count_rest_fields(path, scalar_fields(ply, "sh")):
        (levels,) = gather(ply["sh"], [sh_fields(rest)[3:]])
        levels -= 127.5
        levels /= 32
        sh = np.concatenate([sh, levels.reshape(count, rest // 3, 3)], 1)
    return harmless(means, quats, scales, rgba[:, 3], sh)
