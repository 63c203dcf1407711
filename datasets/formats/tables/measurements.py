"""Properties measured at points, each marked by a pixel or a position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import floor
from pathlib import Path, PureWindowsPath

import numpy as np

from ...capture import Capture, Frame
from ...errors import InputError, unknown_name
from ...objects import Query
from ..stems import long_stem, without_suffix
from . import point_values
from .records import Record, read_records

PLACE = {
    "image": ("frame", "photo", "view"),
    "u": ("column", "col", "pixel_x", "px"),
    "v": ("row", "pixel_y", "py"),
    **{axis: (f"{axis}_m",) for axis in "xyz"},
}
PLACE_LISTS = {"pixel": "uv", "xyz": "xyz"}


@dataclass(frozen=True)
class Measurement:
    query: Query
    """As the file gives it: the photo's path for `frame`, and a pixel of the photo as it lies on disk."""
    value: float
    where: str


def read_measurements(path: Path) -> dict[str, list[Measurement]]:
    """By scene, in the file's order, in the units of `objects.UNITS`."""
    required = point_values.REQUIRED | {"value": ("measurement", "measured", "reading")}
    records = read_records(path, required, point_values.OPTIONAL | PLACE, PLACE_LISTS)
    found: dict[str, list[Measurement]] = {}
    for scene, point, name, record in point_values.identified(records):
        measurement = Measurement(_placed(Query(point, name), record), point_values.measured(record), record.where)
        found.setdefault(scene, []).append(measurement)
    if not found:
        raise InputError(f"{path}: holds no measurements")
    return found


def marks(record: Record, query: Query) -> bool:
    """Whether a record's coordinates are those of a query."""
    own = _placed(Query(query.id, query.property), record)
    if own.xyz and query.xyz:
        return np.allclose(own.xyz, query.xyz, atol=1e-6)
    if own.frame and query.frame and own.pixel == query.pixel:
        return own.frame in _names(query.frame) or query.frame in _names(own.frame)
    return False


def _names(image: str) -> tuple[str, ...]:
    """What else a photo may be called."""
    path = PureWindowsPath(image)  # Takes both kinds of slash.
    return long_stem(PureWindowsPath(*path.parts[-2:])), without_suffix(path.name), path.name, image


def _placed(query: Query, record: Record) -> Query:
    given = "".join(column for column in "uvxyz" if record[column])
    if given == "xyz":
        return replace(query, xyz=(record.number("x"), record.number("y"), record.number("z")))
    if given in ("uv", "xy") and record["image"]:
        u, v = map(record.number, given)
        if max(abs(u), abs(v)) < 1:
            raise InputError(f"{record.where}: ({u:g}, {v:g}) must count pixels, not fractions of the photo or metres")
        return replace(query, frame=record["image"], pixel=(floor(u), floor(v)))
    raise InputError(f"{record.where}: mark the point either by image, u and v, or by x, y and z")


def locate(measurements: Sequence[Measurement], capture: Capture) -> tuple[Query, ...]:
    """The queries in a capture's own terms, checked against it."""
    queries = [measurement.query for measurement in measurements]
    frames = {frame.name: frame for frame in capture.frames}
    by_pixel = []
    for index, measurement in enumerate(measurements):
        if measurement.query.frame is None:
            _check_in_view(measurement, capture)
        else:
            by_pixel.append((_frame_name(measurement, measurement.query.frame, frames), index))
    for name, group in groupby(sorted(by_pixel), key=lambda pair: pair[0]):
        silhouette, depth = frames[name].silhouette(), frames[name].depth()
        for _, index in group:
            queries[index] = _on_frame(measurements[index], frames[name], silhouette, depth)
    return tuple(queries)


def _check_in_view(measurement: Measurement, capture: Capture) -> None:
    point = np.array([measurement.query.xyz])
    if not any(len(camera.pixels_of(point)[0]) for camera in capture.cameras):
        raise InputError(
            f"{measurement.where}: no photo shows the position {measurement.query.xyz}; "
            "it must be in the frame and unit of the cameras"
        )


def _frame_name(measurement: Measurement, image: str, frames: dict[str, Frame]) -> str:
    long, short, *_ = _names(image)
    for name in (long, short):
        if name in frames:
            return name
    raise InputError(f"{measurement.where}: {unknown_name('image', short, frames)}")


def _on_frame(measurement: Measurement, frame: Frame, silhouette: np.ndarray | None, depth: np.ndarray | None) -> Query:
    marked = measurement.query.pixel
    assert marked is not None
    column, row = _undistorted(marked, frame)
    width, height = frame.camera.width, frame.camera.height
    start = f"{measurement.where}: the pixel {marked} of {frame.photo.name}"
    if not all(0 <= u < width and 0 <= v < height for u, v in (marked, (column, row))):
        raise InputError(f"{start} is outside its {width} x {height} pixels" + " once undistorted" * bool(frame.lens))
    if silhouette is not None and not silhouette[row, column]:
        raise InputError(f"{start} is background; u counts columns from the left, and v rows from the top")
    query = replace(measurement.query, frame=frame.name, pixel=(column, row))
    if depth is None or (position := query.lifted(frame, depth)) is None:
        return query
    return replace(query, xyz=tuple(position.tolist()))


def _undistorted(pixel: tuple[int, int], frame: Frame) -> tuple[int, int]:
    if (lens := frame.lens) is None:
        return pixel
    import cv2

    undo = cv2.fisheye.undistortPoints if lens.model == "fisheye" else cv2.undistortPoints
    coefficients = np.array(lens.coefficients, float)
    u, v = undo(np.array([[pixel]], float) + 0.5, lens.intrinsics, coefficients, P=frame.camera.intrinsics).ravel()
    return floor(u), floor(v)
