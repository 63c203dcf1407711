"""Posed photos. These types hold paths and cameras, and read pixels on demand."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from .camera import Camera


@dataclass(frozen=True, eq=False)
class Lens:
    """The camera of a distorted photo, with pixel centres at +0.5."""

    model: Literal["opencv", "fisheye"]
    intrinsics: np.ndarray
    coefficients: tuple[float, ...]
    """In OpenCV's order: k1 k2 p1 p2 [k3 k4 k5 k6], or k1 k2 k3 k4 for a fisheye."""
    width: int
    height: int


@dataclass(frozen=True)
class DepthFile:
    path: Path
    metres_per_unit: float = 1.0
    along_ray: bool = False
    """Whether the file holds the distance from the camera, and not z."""


@dataclass(frozen=True, eq=False)
class Frame:
    name: str
    """The photo's stem, by which its masks are found. Unique within a capture."""
    camera: Camera
    """The pinhole camera of every picture that this frame returns."""
    photo: Path
    lens: Lens | None = None
    """How the files on disk are distorted, if they are."""
    valid_mask: Path | None = None
    """A picture that is 0 where the photo must be ignored, as where it was anonymised."""
    depth_file: DepthFile | None = None

    def image(self) -> np.ndarray:
        """(H, W, 3) uint8 RGB, over white where the photo is transparent."""
        raise NotImplementedError

    def silhouette(self) -> np.ndarray | None:
        """(H, W) bool: where the photo's alpha is above 0. None if it has no alpha."""
        raise NotImplementedError

    def valid(self) -> np.ndarray | None:
        """(H, W) bool: the pixels to use. None if that is all of them."""
        raise NotImplementedError

    def depth(self) -> np.ndarray | None:
        """(H, W) float32 z-depth, 0 where unknown. None without a depth file."""
        raise NotImplementedError

    def read_labels(self, path: Path) -> np.ndarray:
        """(H, W) unchanged values of a label image drawn on the photo as it lies on disk, at any resolution."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Capture:
    frames: tuple[Frame, ...]
    points_file: Path | None = None
    """A sparse or dense cloud in the cameras' frame: a COLMAP `points3D` file or a PLY."""
    missing: tuple[str, ...] = ()
    """The names of posed frames whose photo is not on disk."""

    @property
    def cameras(self) -> list[Camera]:
        return [frame.camera for frame in self.frames]

    def points(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Positions (N, 3) and uint8 colours (N, 3) of `points_file`."""
        raise NotImplementedError
