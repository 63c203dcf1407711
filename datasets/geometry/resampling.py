"""Pictures on disk to a frame's pinhole camera: undistorted and resized."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ..camera import Camera, focal_and_centre

if TYPE_CHECKING:
    from ..capture import Lens


@dataclass(frozen=True)
class Undistortion:
    """A lens and a pinhole camera by value, so that all the frames that share them share their maps."""

    fisheye: bool
    coefficients: tuple[float, ...]
    source: tuple[float, ...]
    """fx, fy, cx, cy as fractions of the photo's width and height."""
    target: tuple[float, ...]
    """fx, fy, cx, cy in pixels."""
    size: tuple[int, int]

    @classmethod
    def between(cls, lens: "Lens", camera: Camera) -> "Undistortion":
        source = np.divide(focal_and_centre(lens.intrinsics), (lens.width, lens.height) * 2)
        target = focal_and_centre(camera.intrinsics)
        size = camera.width, camera.height
        return cls(lens.model == "fisheye", tuple(lens.coefficients), tuple(source), target, size)

    @property
    def photo_size_needed(self) -> tuple[int, int]:
        """The size at which a photo's pixels, at its centre, are as large as the camera's."""
        return max(1, round(self.target[0] / self.source[0])), max(1, round(self.target[1] / self.source[1]))


def _opencv_intrinsics(fx: float, fy: float, cx: float, cy: float) -> np.ndarray:
    return np.array([[fx, 0, cx - 0.5], [0, fy, cy - 0.5], [0, 0, 1]])  # OpenCV's pixel centres are integers.


@lru_cache(maxsize=4)
def _positions(undistortion: Undistortion, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each of the camera's pixels lies in a distorted picture of this size."""
    source = _opencv_intrinsics(*np.multiply(undistortion.source, [width, height, width, height]))
    make = cv2.fisheye.initUndistortRectifyMap if undistortion.fisheye else cv2.initUndistortRectifyMap
    coefficients, target = np.array(undistortion.coefficients, float), _opencv_intrinsics(*undistortion.target)
    return make(source, coefficients, np.eye(3), target, undistortion.size, cv2.CV_32FC1)


@lru_cache(maxsize=4)
def _nearest_pixels(undistortion: Undistortion, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The flat index of each pixel's source, and the flat indices of the pixels that have none."""
    x, y = (np.floor(position + 0.5) for position in _positions(undistortion, width, height))
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    columns, rows = (np.where(inside, position, 0).astype(np.intp) for position in (x, y))
    return rows * width + columns, np.flatnonzero(~inside)


def coverage(lens: "Lens", camera: Camera) -> np.ndarray | None:
    """The camera's pixels that the photo covers. None if that is all of them."""
    _, outside = _nearest_pixels(Undistortion.between(lens, camera), lens.width, lens.height)
    if not len(outside):
        return None
    covered = np.ones((camera.height, camera.width), bool)
    covered.reshape(-1)[outside] = False
    return covered


def resample_values(values: np.ndarray, lens: "Lens | None", camera: Camera) -> np.ndarray:
    """By nearest neighbour, so that no new value appears; 0 outside the photo."""
    height, width = values.shape
    if lens is not None:
        sources, outside = _nearest_pixels(Undistortion.between(lens, camera), width, height)
        result = values.reshape(-1).take(sources, mode="clip")
        result.reshape(-1)[outside] = 0
        return result
    if (width, height) == (camera.width, camera.height):
        return values
    rows = (2 * np.arange(camera.height) + 1) * height // (2 * camera.height)
    columns = (2 * np.arange(camera.width) + 1) * width // (2 * camera.width)
    return values.take(rows, axis=0).take(columns, axis=1, mode="clip")


def photo_size_needed(lens: "Lens | None", camera: Camera) -> tuple[int, int]:
    return (camera.width, camera.height) if lens is None else Undistortion.between(lens, camera).photo_size_needed


def resample_photo(photo: np.ndarray, lens: "Lens | None", camera: Camera) -> np.ndarray:
    size = photo_size_needed(lens, camera)
    if photo.shape[1] > 1.5 * size[0]:  # Past that, bilinear sampling would alias.
        photo = cv2.resize(photo, size, interpolation=cv2.INTER_AREA)
    if lens is None:
        return photo if photo.shape[1::-1] == size else cv2.resize(photo, size, interpolation=cv2.INTER_LINEAR)
    x, y = _positions(Undistortion.between(lens, camera), photo.shape[1], photo.shape[0])
    return cv2.remap(photo, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
