"""Posed photos. These types hold paths and cameras, and read pixels on demand."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from .camera import Camera
from .errors import InputError
from .geometry.similarity import transform_points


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
        from .formats.pictures import read_photo
        from .geometry.resampling import photo_size_needed, resample_photo

        photo = read_photo(self.photo, self._proportions, photo_size_needed(self.lens, self.camera))
        return resample_photo(photo, self.lens, self.camera)

    def silhouette(self) -> np.ndarray | None:
        """(H, W) bool: where the photo's alpha is above 0. None if no pixel is transparent."""
        from .formats.pictures import read_alpha

        alpha = read_alpha(self.photo)
        return None if alpha is None or alpha.all() else self._resample(self.photo, alpha > 0)

    def valid(self) -> np.ndarray | None:
        """(H, W) bool: the pixels to use. None if that is all of them."""
        from .formats.pictures import read_mask
        from .geometry.resampling import coverage

        if self.valid_mask is None:
            return None if self.lens is None else coverage(self.lens, self.camera)
        valid = self._resample(self.valid_mask, read_mask(self.valid_mask))
        return None if valid.all() else valid

    def depth(self) -> np.ndarray | None:
        """(H, W) float32 z-depth, 0 where unknown. None without a depth file."""
        from .formats.pictures import read_depth_values

        if (file := self.depth_file) is None:
            return None
        depth = self._resample(file.path, read_depth_values(file.path)).astype(np.float32)
        depth[~(np.isfinite(depth) & (depth > 0))] = 0
        depth *= file.metres_per_unit
        if file.along_ray:
            depth /= self.camera.ray_lengths()
        return depth

    def read_labels(self, path: Path) -> np.ndarray:
        """(H, W) unchanged values of a label image drawn on the photo as it lies on disk, at any resolution."""
        from .formats.pictures import read_values

        values = read_values(path)
        if values.dtype.kind == "f":
            raise InputError(f"{path}: holds fractions, and labels are whole numbers; use a grey or palette PNG")
        return self._resample(path, values)

    def downscaled(self, factor: float) -> "Frame":
        return replace(self, camera=self.camera.downscaled(factor))

    def shrunk_to(self, long_side: float) -> "Frame":
        """The same frame, returning pictures with at most this many pixels a side."""
        return self.downscaled(max(1, self.camera.long_side / long_side))

    @property
    def _proportions(self) -> tuple[int, int]:
        """A size with the aspect ratio that the files on disk must have."""
        source = self.lens or self.camera
        return source.width, source.height

    def _resample(self, path: Path, values: np.ndarray) -> np.ndarray:
        from .formats.pictures import check_aspect
        from .geometry.resampling import resample_values

        check_aspect(path, (values.shape[1], values.shape[0]), self._proportions)
        return resample_values(values, self.lens, self.camera)


@dataclass(frozen=True, eq=False)
class Capture:
    frames: tuple[Frame, ...]
    points_file: Path | None = None
    """A sparse or dense cloud in the cameras' frame: a COLMAP `points3D` file or a PLY."""
    missing: tuple[str, ...] = ()
    """The names of posed frames whose photo is not on disk."""
    points_to_world: np.ndarray | None = None
    """(4, 4) from the frame of `points_file` to the cameras', where they differ."""

    @property
    def cameras(self) -> list[Camera]:
        return [frame.camera for frame in self.frames]

    def points(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Positions (N, 3) and uint8 colours (N, 3) of `points_file`. None if there are no points."""
        from .formats.captures.colmap import read_colmap_points
        from .formats.ply import read_ply_points

        if self.points_file is None:
            return None
        read = read_ply_points if self.points_file.suffix.lower() == ".ply" else read_colmap_points
        positions, colours = read(self.points_file)
        finite = np.isfinite(positions).all(1)
        positions, colours = positions[finite], colours[finite]
        if self.points_to_world is not None:
            positions = transform_points(self.points_to_world, positions)
        return (positions, colours) if len(positions) else None

    def downscaled(self, factor: float) -> "Capture":
        return replace(self, frames=tuple(frame.downscaled(factor) for frame in self.frames))
