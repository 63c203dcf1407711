"""The pinhole camera: OpenCV axes (x right, y down, z forward), pixel centres at +0.5."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

_BLOCK = 16_384
"""Points at a time: few enough to stay in the processor's cache, and for BLAS to start no threads of its own."""


@dataclass(frozen=True, eq=False)
class Camera:
    world_to_camera: np.ndarray
    """(4, 4), rigid."""
    intrinsics: np.ndarray
    """(3, 3), in pixels, without skew."""
    width: int
    height: int

    def __post_init__(self) -> None:
        for name, shape in (("world_to_camera", (4, 4)), ("intrinsics", (3, 3))):
            matrix = np.array(getattr(self, name), np.float64)
            if matrix.shape != shape or not np.isfinite(matrix).all():
                raise ValueError(f"{name} must be a finite {shape[0]} x {shape[1]} matrix, not {matrix.tolist()}")
            object.__setattr__(self, name, matrix)
        for name in ("width", "height"):
            object.__setattr__(self, name, int(getattr(self, name)))
        if min(self.width, self.height, self.intrinsics[0, 0], self.intrinsics[1, 1]) <= 0:
            raise ValueError("a camera's width, height and focal lengths must be positive")

    @property
    def centre(self) -> np.ndarray:
        """The camera's position in the world."""
        return -self.world_to_camera[:3, :3].T @ self.world_to_camera[:3, 3]

    @property
    def long_side(self) -> int:
        return max(self.width, self.height)

    def resized(self, width: int, height: int) -> "Camera":
        """The same view at another resolution. Each axis scales alone, as halved odd sizes round."""
        stretch = np.diag([width / self.width, height / self.height, 1.0])
        return Camera(self.world_to_camera, stretch @ self.intrinsics, width, height)

    def downscaled(self, factor: float) -> "Camera":
        return self.resized(max(1, round(self.width / factor)), max(1, round(self.height / factor)))

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Image positions (N, 2) and z-depths (N,) of world points. `floor` of a position is its pixel."""
        matrix = self.intrinsics @ self.world_to_camera[:3]
        image = matrix[:, :3] @ np.asarray(points, np.float64).T + matrix[:, 3:]
        with np.errstate(divide="ignore", invalid="ignore"):
            return (image[:2] / image[2]).T, image[2]

    def pixels_of(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The indices of the points that fall inside the picture, and their rows, columns and z-depths."""
        blocks = []
        for start in range(0, max(1, len(points)), _BLOCK):
            position, depth = self.project(points[start : start + _BLOCK])
            u, v = position.T
            index = np.flatnonzero((depth > 0) & (u >= 0) & (u < self.width) & (v >= 0) & (v < self.height))
            blocks.append((index + start, v[index].astype(np.intp), u[index].astype(np.intp), depth[index]))
        index, rows, columns, depth = map(np.concatenate, zip(*blocks, strict=True))
        return index, rows, columns, depth

    def lift(self, rows: ArrayLike, columns: ArrayLike, depths: ArrayLike) -> np.ndarray:
        """The world points (N, 3) at these z-depths behind the centres of these pixels."""
        pixels = np.c_[np.add(columns, 0.5), np.add(rows, 0.5), np.ones(np.size(rows))]
        rays = pixels @ np.linalg.inv(self.intrinsics).T @ self.world_to_camera[:3, :3]
        return self.centre + rays * np.reshape(depths, (-1, 1))

    def rays(self) -> np.ndarray:
        """World directions (H, W, 3) through the pixel centres, scaled so that z-depth x ray is the offset."""
        across, down, origin = (self.world_to_camera[:3, :3].T @ np.linalg.inv(self.intrinsics)).T
        u, v = np.arange(self.width) + 0.5, np.arange(self.height) + 0.5
        return u[None, :, None] * across + (v[:, None, None] * down + origin)

    def ray_lengths(self) -> np.ndarray:
        """(H, W), read-only: each pixel's distance from the camera for a z-depth of 1."""
        return _ray_lengths(*focal_and_centre(self.intrinsics), self.width, self.height)


def focal_and_centre(intrinsics: np.ndarray) -> tuple[float, float, float, float]:
    """fx, fy, cx, cy."""
    (fx, _, cx), (_, fy, cy) = intrinsics[:2].tolist()
    return fx, fy, cx, cy


@lru_cache(maxsize=2)
def _ray_lengths(fx: float, fy: float, cx: float, cy: float, width: int, height: int) -> np.ndarray:
    x, y = (np.arange(width) + 0.5 - cx) / fx, (np.arange(height) + 0.5 - cy) / fy
    lengths = np.sqrt(1 + x**2 + y[:, None] ** 2)
    lengths.flags.writeable = False
    return lengths
