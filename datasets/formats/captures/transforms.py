"""`transforms.json` from nerfstudio, instant-ngp and Blender: camera-to-world matrices with OpenGL axes."""

import math
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ...camera import Camera
from ...capture import Capture, DepthFile
from ...errors import InputError
from ...geometry.similarity import split_similarity
from ..pictures import picture_size
from ..similarity import similarity
from ..text import read_json
from .colmap import MODELS
from .posed_photos import FISHEYE_COEFFICIENTS, OPENCV_COEFFICIENTS, PhotoFinder, PosedPhoto, assemble, pinhole

_OPENGL_TO_OPENCV = np.diag([1.0, -1.0, -1.0])


class _Entry:
    """One frame's keys, over those of the whole file."""

    def __init__(self, source: Path, position: int, frame: Any, shared: dict[str, Any]) -> None:
        self.where = f"{source}, frame {position + 1}"
        if not isinstance(frame, dict) or not isinstance(frame.get("file_path"), str) or not frame["file_path"]:
            raise InputError(f"{self.where}: has no `file_path`")
        self.where += f" ({frame['file_path']})"
        self.own = {key: value for key, value in frame.items() if value is not None}
        self.keys = {key: value for key, value in shared.items() if value is not None} | self.own

    def number(self, key: str, default: float = 0.0) -> float:
        try:
            if math.isfinite(value := float(self.keys.get(key, default))):
                return value
        except (TypeError, ValueError, OverflowError):
            pass
        raise InputError(f"{self.where}: `{key}` must be a number, not {self.keys[key]!r}")

    def path(self, folder: Path, *keys: str) -> Path | None:
        name = next((self.own[key] for key in keys if self.own.get(key)), None)
        return None if name is None else folder / str(name).replace("\\", "/")

    def focal(self, axis: str, side: float) -> float | None:
        for keys in (self.own, self.keys):
            if f"fl_{axis}" in keys:
                return self.number(f"fl_{axis}")
            if f"camera_angle_{axis}" in keys:
                if not 1e-9 < (angle := self.number(f"camera_angle_{axis}")) < math.pi:
                    raise InputError(f"{self.where}: `camera_angle_{axis}` must be in radians, between 0 and pi")
                return side / 2 / math.tan(angle / 2)
        return None


def _world_to_camera(entry: _Entry, to_world: np.ndarray) -> np.ndarray:
    try:
        _, rotation, centre = split_similarity(entry.own.get("transform_matrix"))  # Blender keeps an object's scale.
    except ValueError as error:
        raise InputError(f"{entry.where}: `transform_matrix` {error}") from None
    pose = np.eye(4)
    pose[:3, :3] = (to_world[:3, :3] @ rotation @ _OPENGL_TO_OPENCV).T
    pose[:3, 3] = -pose[:3, :3] @ (to_world[:3, :3] @ centre + to_world[:3, 3])
    return pose


def _camera(entry: _Entry, photo: Path | None, to_world: np.ndarray) -> Camera:
    if "w" in entry.keys and "h" in entry.keys:
        width, height = entry.number("w"), entry.number("h")
    else:
        width, height = picture_size(photo) if photo else (1, 1)
    stated = [focal for focal in (entry.focal("x", width), entry.focal("y", height)) if focal is not None]
    if not stated:
        raise InputError(f"{entry.where}: has no focal length: give `fl_x` or `camera_angle_x`")
    cx, cy = entry.number("cx", width / 2), entry.number("cy", height / 2)
    fx, fy = stated[0], stated[-1]
    return pinhole(entry.where, _world_to_camera(entry, to_world), fx, fy, cx, cy, (width, height))


def _distortion(entry: _Entry) -> tuple[bool, tuple[float, ...]]:
    model = str(entry.keys.get("camera_model", "OPENCV")).upper()
    panoramic = [key for key in ("latlong", "equirectangular", "ftheta_p0", "orthographic") if entry.keys.get(key)]
    if model not in MODELS or panoramic:
        raise InputError(f"{entry.where}: the camera model {(*panoramic, model)[0]} is not supported")
    if isinstance(listed := entry.keys.get("distortion_params"), list):
        entry.keys |= dict(zip(("k1", "k2", "k3", "k4", "p1", "p2"), listed, strict=False))
    if "FISHEYE" in model or entry.keys.get("is_fisheye"):
        return True, tuple(map(entry.number, FISHEYE_COEFFICIENTS))
    if entry.number("k4") and model != "FULL_OPENCV":
        raise InputError(f"{entry.where}: `k4` needs `camera_model` to be OPENCV_FISHEYE or FULL_OPENCV")
    coefficients = tuple(map(entry.number, OPENCV_COEFFICIENTS))
    return False, coefficients if any(coefficients[4:]) else coefficients[:4]


def _depth_file(entry: _Entry, folder: Path) -> DepthFile | None:
    if (path := entry.path(folder, "depth_file_path", "depth_path")) is None:
        return None
    # As in nerfstudio, millimetres unless the file says otherwise.
    unit = entry.number("integer_depth_scale", entry.number("depth_unit_scale_factor", 1e-3))
    return DepthFile(path, unit)


def read_transforms(json_path: Path, photos_folder: Path | None = None) -> Capture:
    """`frames` and `test_frames`, with any `applied_transform` undone, which gives the frame of the COLMAP model.

    `file_path` is relative to `photos_folder`; by default, and for all other paths, to the JSON file's folder.
    """
    given, folder = read_json(json_path), json_path.parent
    if not isinstance(given, dict) or not isinstance(given.get("frames"), list):
        raise InputError(f"{json_path}: not a transforms.json: it has no list of `frames`")
    applied = given.get("applied_transform")
    to_world = np.eye(4)
    if applied is not None:
        to_world = np.linalg.inv(similarity(applied, f"{json_path}, `applied_transform`"))
        if abs(np.linalg.det(to_world) - 1) > 1e-2:
            raise InputError(f"{json_path}: `applied_transform` must be rigid, but it scales")
        to_world[:3, :3] /= np.cbrt(np.linalg.det(to_world))
    test_frames = given.get("test_frames")
    find, posed_photos = PhotoFinder(), []
    for position, frame in enumerate(given["frames"] + (test_frames if isinstance(test_frames, list) else [])):
        entry = _Entry(json_path, position, frame, given)
        photo = entry.path(photos_folder or folder, "file_path") or folder
        found = find(photo)
        if not found and (photos_folder or PureWindowsPath(entry.own["file_path"]).anchor):  # Another machine's path.
            found = find((photos_folder or folder / "images") / photo.name) or find(folder / photo.name)
        camera, mask = _camera(entry, found, to_world), entry.path(folder, "mask_path")
        posed_photos.append(PosedPhoto(found or photo, camera, *_distortion(entry), mask, _depth_file(entry, folder)))
    capture = assemble(json_path, posed_photos)
    cloud = folder / str(given.get("ply_file_path") or "points3d.ply").replace("\\", "/")
    if not cloud.exists():
        return capture
    return replace(capture, points_file=cloud, points_to_world=None if applied is None else to_world)
