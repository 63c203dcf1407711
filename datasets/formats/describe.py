"""What a splat file or a capture folder holds, in lines for a person to read."""

import os
from collections import Counter
from math import isqrt
from pathlib import Path

import numpy as np

from ..capture import Capture, Frame
from ..errors import InputError, name_some
from ..splat_file import DATAPARSER_FILE, locate_splat
from .captures.capture_folder import MASKS_FOLDER, find_poses, read_capture
from .splats.splat_formats import is_sog, splat_format


def _box(points: np.ndarray) -> str:
    low, high = (", ".join(f"{value + 0:.4g}" for value in end) for end in (points.min(0), points.max(0)))
    return f"({low}) to ({high})"


def _describe_splat(path: Path) -> list[str]:
    file = locate_splat(path)
    kind, gaussians = splat_format(file.path)[0], file.read()
    colours = "no colours" if gaussians.sh is None else f"SH degree {isqrt(gaussians.sh.shape[1]) - 1}"
    lines = [
        f"Splat: {kind}",
        f"Gaussians: {len(gaussians):,}, {colours}",
        f"Extent: {_box(gaussians.means)}",
        f"Median size (largest standard deviation): {np.median(gaussians.scales.max(1)):.3g}",
    ]
    if invisible := int((gaussians.opacities == 0).sum()):
        lines.append(f"Invisible (opacity 0, or not finite in the file): {invisible:,}")
    if file.to_world is not None:
        lines.append(f"Frame: nerfstudio's normalisation is undone, by the {DATAPARSER_FILE} beside it")
    elif kind == "gsplat checkpoint":
        lines.append("Frame: gsplat normalises the world by default and does not save how; if it did, give `transform`")
    return lines


def _camera_kind(frame: Frame) -> str:
    model = "pinhole" if frame.lens is None else {"opencv": "distorted", "fisheye": "fisheye"}[frame.lens.model]
    return f"{frame.camera.width} x {frame.camera.height} {model}"


def _check_files(capture: Capture) -> None:
    """Every named file is there, and the first photo and mask can be read."""
    for frame in capture.frames:
        for path in (frame.valid_mask, frame.depth_file and frame.depth_file.path):
            if path and not path.is_file():
                raise InputError(f"{path}: no such file, though the frame '{frame.name}' names it")
    capture.frames[0].image()
    if masked := next((frame for frame in capture.frames if frame.valid_mask), None):
        masked.valid()


def _describe_capture(path: Path) -> list[str]:
    poses, capture = find_poses(path), read_capture(path)
    _check_files(capture)
    frames, points = capture.frames, capture.points()
    kinds = [f"{count} of {kind}" for kind, count in Counter(map(_camera_kind, frames)).most_common()]
    lines = [
        f"Capture: {'COLMAP model in ' if poses.is_dir() else ''}{poses}",
        f"Frames: {len(frames):,} ({name_some(kinds, 4)})",
        f"Camera positions: {_box(np.array([camera.centre for camera in capture.cameras]))}",
        f"Points: {len(points[0]):,}, {_box(points[0])}" if points else "Points: none",
    ]
    if masks := sum(frame.valid_mask is not None for frame in frames):
        lines.append(f"Masks of the pixels to use: {masks:,}")
    elif (path / MASKS_FOLDER).is_dir():
        lines.append(f"Not used: {MASKS_FOLDER}/ holds no black-and-white masks with the photos' names")
    with_depth = [frame for frame in frames if frame.depth_file]
    if with_depth and (depth := with_depth[0].depth()) is not None:
        lines.append(f"Depth maps: {len(with_depth):,}; the first reaches {depth.max():.3g}, in the poses' units")
    if capture.missing:
        lines.append(f"Missing photos: {len(capture.missing):,} ({name_some(capture.missing, 20)})")
    return lines


def describe(path: str | Path) -> list[str]:
    """Raises InputError for whatever would stop the file or folder from being used."""
    path = Path(os.path.abspath(path))
    if not is_sog(path) and (path.is_dir() or path.suffix.lower() == ".json"):
        return _describe_capture(path)
    return _describe_splat(path)
