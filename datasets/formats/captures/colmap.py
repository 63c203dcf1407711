"""COLMAP models, text and binary. Poses are read without the observations and points, which are most of a model."""

import math
import mmap
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...capture import Capture
from ...errors import InputError
from ..text import read_start, read_text, reading
from .posed_photos import FISHEYE_COEFFICIENTS, OPENCV_COEFFICIENTS, PosedPhoto, assemble, pinhole

MODELS = {
    "SIMPLE_PINHOLE": (0, "f cx cy"),
    "PINHOLE": (1, "fx fy cx cy"),
    "SIMPLE_RADIAL": (2, "f cx cy k1"),
    "RADIAL": (3, "f cx cy k1 k2"),
    "OPENCV": (4, "fx fy cx cy k1 k2 p1 p2"),
    "OPENCV_FISHEYE": (5, "fx fy cx cy k1 k2 k3 k4"),
    "FULL_OPENCV": (6, "fx fy cx cy k1 k2 p1 p2 k3 k4 k5 k6"),
    "SIMPLE_RADIAL_FISHEYE": (8, "f cx cy k1"),
    "RADIAL_FISHEYE": (9, "f cx cy k1 k2"),
    "SIMPLE_FISHEYE": (14, "f cx cy"),
    "FISHEYE": (15, "fx fy cx cy"),
}
"""Each model's id in binary files, and its parameters."""


@dataclass(frozen=True)
class _Sensor:
    model: str
    size: tuple[int, int]
    parameters: tuple[float, ...]


_Image = tuple[str, int, tuple[float, ...]]
"""The name, the camera's id, and qw qx qy qz tx ty tz."""


def _unsupported(path: Path, model: str) -> InputError:
    return InputError(
        f"{path}: the camera model {model} is not supported; run `colmap image_undistorter`, "
        f"or use one of {', '.join(MODELS)}"
    )


class _Records:
    def __init__(self, data: mmap.mmap) -> None:
        self.data, self.position = data, 0

    def take(self, layout: str) -> tuple:
        values = struct.unpack_from(layout, self.data, self.position)
        self.position += struct.calcsize(layout)
        return values

    def take_name(self) -> str:
        end = self.data.find(b"\0", self.position)
        if end < 0:
            raise struct.error
        name, self.position = self.data[self.position : end], end + 1
        return name.decode(errors="surrogateescape")


@contextmanager
def _binary(path: Path) -> Iterator[_Records]:
    cut_off = InputError(f"{path}: the file is cut off or damaged: it ends before its last record")
    if not read_start(path):
        raise cut_off
    with reading(path), path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        records = _Records(data)
        try:
            yield records
        except (struct.error, OverflowError):
            raise cut_off from None
        if records.position > len(data):
            raise cut_off


def _text_records(path: Path) -> Iterator[tuple[int, str]]:
    lines = (line.strip() for line in read_text(path).split("\n"))
    return ((number, line) for number, line in enumerate(lines, 1) if line and not line.startswith("#"))


def _read_sensors(path: Path) -> dict[int, _Sensor]:
    sensors = {}
    if path.suffix == ".bin":
        by_id = {model_id: model for model, (model_id, _) in MODELS.items()}
        with _binary(path) as records:
            for _ in range(*records.take("<Q")):
                camera_id, model_id, width, height = records.take("<IiQQ")
                if (model := by_id.get(model_id)) is None:
                    raise _unsupported(path, f"with the id {model_id}")
                parameters = records.take(f"<{len(MODELS[model][1].split())}d")
                sensors[camera_id] = _Sensor(model, (width, height), parameters)
        return sensors
    for number, line in _text_records(path):
        try:
            camera_id, model, width, height, *values = line.split()
            sensors[int(camera_id)] = _Sensor(model, (int(width), int(height)), tuple(map(float, values)))
        except ValueError:
            raise InputError(f"{path}, line {number}: expected ID MODEL WIDTH HEIGHT PARAMETERS...") from None
        if model not in MODELS:
            raise _unsupported(path, model)
        if len(values) != len(MODELS[model][1].split()):
            raise InputError(f"{path}, line {number}: {model} takes {MODELS[model][1]}, not {len(values)} values")
    return sensors


def _read_images(path: Path) -> list[_Image]:
    images = []
    if path.suffix == ".bin":
        with _binary(path) as records:
            for _ in range(*records.take("<Q")):
                _, *pose, camera_id = records.take("<I7dI")
                images.append((records.take_name(), camera_id, tuple(pose)))
                (observations,) = records.take("<Q")
                records.position += 24 * observations
        return images
    observations_line = 0
    for number, line in _text_records(path):
        # A pose's line ends in a name, so a file that lost its empty observation lines is still read.
        if number == observations_line and line.rsplit(None, 1)[-1].lstrip("-").replace(".", "", 1).isdigit():
            continue
        try:
            _, qw, qx, qy, qz, tx, ty, tz, camera_id, name = line.split(None, 9)
            images.append((name, int(camera_id), tuple(map(float, (qw, qx, qy, qz, tx, ty, tz)))))
        except ValueError:
            raise InputError(f"{path}, line {number}: expected ID QW QX QY QZ TX TY TZ CAMERA NAME") from None
        observations_line = number + 1
    return images


def read_colmap_points(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Positions (N, 3) and uint8 colours (N, 3) from `points3D.bin` or `points3D.txt`."""
    if path.suffix == ".bin":
        point = np.dtype([("position", "<f8", 3), ("colour", "u1", 3)])
        with _binary(path) as records:
            packed, layout = [], struct.Struct(f"<8x{point.itemsize}s8xQ")
            for _ in range(*records.take("<Q")):
                row, track = layout.unpack_from(records.data, records.position)
                packed.append(row)
                records.position += layout.size + 8 * track
        rows = np.frombuffer(b"".join(packed), point)
        return rows["position"].copy(), rows["colour"].copy()
    lines = [line for _, line in _text_records(path)]
    try:
        table = np.loadtxt(lines, usecols=range(1, 7), ndmin=2) if lines else np.empty((0, 6))
    except ValueError as error:
        raise InputError(f"{path}: expected ID X Y Z R G B on every line: {error}") from None
    return table[:, :3], np.nan_to_num(table[:, 3:]).clip(0, 255).astype(np.uint8)


def model_suffix(folder: Path) -> str | None:
    """'.bin' or '.txt' if the folder holds a model. Binary wins, as in COLMAP."""
    for suffix in (".bin", ".txt"):
        if (folder / f"cameras{suffix}").is_file() and (folder / f"images{suffix}").is_file():
            return suffix
    return None


def find_points(folder: Path) -> Path | None:
    candidates = (folder / f"points3D{suffix}" for suffix in (model_suffix(folder), ".bin", ".txt", ".ply"))
    return next(filter(Path.is_file, candidates), None)


def _rotation_matrix(quaternion: Sequence[float]) -> np.ndarray:
    """From w, x, y, z of any length but zero. SciPy would cost more to import than a model does to read."""
    length = math.hypot(*quaternion)
    w, x, y, z = (value / length for value in quaternion)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
        ]
    )


def _posed_photo(where: str, photo: Path, sensor: _Sensor, pose: tuple[float, ...]) -> PosedPhoto:
    given = dict(zip(MODELS[sensor.model][1].split(), sensor.parameters, strict=True))
    if not all(map(math.isfinite, (*pose, *sensor.parameters))) or abs(math.hypot(*pose[:4]) - 1) > 0.05:
        raise InputError(f"{where}: its pose or camera is not finite, or its quaternion is not of unit length")
    world_to_camera = np.eye(4)
    world_to_camera[:3, :3], world_to_camera[:3, 3] = _rotation_matrix(pose[:4]), pose[4:]
    fx, fy = (given["f"],) * 2 if "f" in given else (given["fx"], given["fy"])
    camera = pinhole(where, world_to_camera, fx, fy, given["cx"], given["cy"], sensor.size)
    fisheye = "FISHEYE" in sensor.model
    order = FISHEYE_COEFFICIENTS if fisheye else OPENCV_COEFFICIENTS[: 8 if "k6" in given else 4]
    return PosedPhoto(photo, camera, fisheye, tuple(given.get(name, 0.0) for name in order))


def read_colmap(model_folder: Path, photos_folder: Path) -> Capture:
    """Each frame's camera has the focal length and centre of its lens, at the size of the photo on disk."""
    if (suffix := model_suffix(model_folder)) is None:
        raise InputError(f"{model_folder}: no COLMAP model here: it needs `cameras` and `images`, both .bin or .txt")
    sensors, source = _read_sensors(model_folder / f"cameras{suffix}"), model_folder / f"images{suffix}"
    posed_photos = []
    for name, camera_id, pose in _read_images(source):
        where = f"{source}, photo {name!r}"
        if camera_id not in sensors:
            raise InputError(f"{where}: its camera {camera_id} is not in cameras{suffix}")
        posed_photos.append(_posed_photo(where, photos_folder / name.replace("\\", "/"), sensors[camera_id], pose))
    return replace(assemble(source, posed_photos), points_file=find_points(model_folder))
