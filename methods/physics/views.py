"""What one view knows of an object's shape, and which points it sees."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...datasets.camera import Camera
from ...datasets.capture import Frame
from ...datasets.threads import thread_map


@dataclass(frozen=True, eq=False)
class ShapeView:
    camera: Camera
    silhouette: np.ndarray
    """(H, W) bool."""
    distance: np.ndarray
    """(H, W) float32 along each pixel's ray, 0 where unknown."""

    @classmethod
    def from_depth(cls, camera: Camera, silhouette: np.ndarray, depth: np.ndarray) -> "ShapeView":
        (fx, _, cx), (_, fy, cy) = camera.intrinsics[:2]
        return cls(camera, silhouette, depth * _ray_lengths(fx, fy, cx, cy, camera.width, camera.height))

    def open_ended(self) -> "ShapeView":
        """If the object leaves the picture, a copy whose border carves nothing, nor anything beyond it."""
        inside = np.count_nonzero(self.silhouette[1:-1, 1:-1])
        if 0 < inside == np.count_nonzero(self.silhouette):
            return self
        silhouette = np.pad(self.silhouette[1:-1, 1:-1], 1, constant_values=True)
        return ShapeView(self.camera, silhouette, np.pad(self.distance[1:-1, 1:-1], 1))

    def sees(self, points: np.ndarray, tolerance: float, border: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The indices and pixels (column, row) of the points that lie at most `tolerance` behind the surface."""
        position, depth = self.camera.project(points)
        size = np.array([self.camera.width, self.camera.height])
        inside = np.flatnonzero((depth > 0) & ((position >= border) & (position < size - border)).all(1))
        pixels = position[inside].astype(np.intp)
        distance = np.linalg.norm(points[inside] - self.camera.centre, axis=1)
        seen = distance <= self.distance[pixels[:, 1], pixels[:, 0]] + tolerance
        return inside[seen], pixels[seen]


@lru_cache(maxsize=4)
def _ray_lengths(fx: float, fy: float, cx: float, cy: float, width: int, height: int) -> np.ndarray:
    x, y = (np.arange(width) + 0.5 - cx) / fx, (np.arange(height) + 0.5 - cy) / fy
    return np.sqrt(1 + x**2 + y[:, None] ** 2).astype(np.float32)


def evenly_spaced(total: int, wanted: int | None) -> list[int]:
    count = min(total, wanted or total)
    return [index * total // count for index in range(count)]


def informative_frame(frames: Sequence[Frame]) -> Frame:
    """NeRF2Physics' view to caption: the one three quarters up the order of silhouette areas."""

    def area(frame: Frame) -> float:
        silhouette = frame.silhouette()
        return 1.0 if silhouette is None else np.count_nonzero(silhouette) / silhouette.size

    return frames[np.argsort(list(thread_map(area, frames)), kind="stable")[int(0.75 * len(frames))]]
