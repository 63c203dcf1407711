"""Write a capture as undistorted pictures and a `transforms.json` in nerfstudio's conventions."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ...camera import focal_and_centre
from ...capture import Capture, Frame
from ...threads import thread_map
from ..ply import write_points

_OPENCV_TO_OPENGL = np.diag([1.0, -1.0, -1.0, 1.0])
POINTS = "points3d.ply"


def write_capture(folder: Path, capture: Capture) -> None:
    """`read_capture(folder)` gives the same cameras, pixels, silhouettes, depths and points."""
    frames = list(thread_map(lambda frame: _write_frame(folder, frame), capture.frames))
    transforms = {"camera_model": "PINHOLE", "depth_unit_scale_factor": 1}
    if points := capture.points():
        write_points(folder / POINTS, *points)
        transforms["ply_file_path"] = POINTS
    (folder / "transforms.json").write_text(json.dumps(transforms | {"frames": frames}, indent=1), encoding="utf-8")


def _write_frame(folder: Path, frame: Frame) -> dict[str, Any]:
    camera = frame.camera
    fx, fy, cx, cy = focal_and_centre(camera.intrinsics)
    entry: dict[str, Any] = {"w": camera.width, "h": camera.height, "fl_x": fx, "fl_y": fy, "cx": cx, "cy": cy}
    entry["transform_matrix"] = (np.linalg.inv(camera.world_to_camera) @ _OPENCV_TO_OPENGL).tolist()

    def place(key: str, name: str) -> Path:
        entry[key] = name
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / name

    photo = frame.image()
    if (silhouette := frame.silhouette()) is not None:
        photo = np.dstack([photo, np.uint8(255) * silhouette])
    Image.fromarray(photo).save(place("file_path", f"images/{frame.name}.png"), compress_level=1)
    if (valid := frame.valid()) is not None:
        Image.fromarray(np.uint8(255) * valid).save(place("mask_path", f"valid/{frame.name}.png"), compress_level=1)
    if (depth := frame.depth()) is not None:
        np.save(place("depth_file_path", f"depth/{frame.name}.npy"), depth)
    return entry
