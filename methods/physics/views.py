"""What one view knows of an object's shape, and which points it sees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...datasets.camera import Camera
from ...datasets.capture import Capture, Frame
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
        return cls(camera, silhouette, np.multiply(depth, camera.ray_lengths(), dtype=np.float32))

    def open_ended(self) -> "ShapeView":
        """If the object leaves the picture, a copy whose border carves nothing, nor anything beyond it."""
        inside = np.count_nonzero(self.silhouette[1:-1, 1:-1])
        if 0 < inside == np.count_nonzero(self.silhouette):
            return self
        silhouette = np.pad(self.silhouette[1:-1, 1:-1], 1, constant_values=True)
        return ShapeView(self.camera, silhouette, np.pad(self.distance[1:-1, 1:-1], 1))

    def sees(self, points: np.ndarray, tolerance: float, border: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The indices and pixels (column, row) of the points that lie at most `tolerance` behind the surface."""
        inside, rows, columns, _ = self.camera.pixels_of(points)
        pixels, size = np.c_[columns, rows], np.array([self.camera.width, self.camera.height])
        clear_of_border = ((pixels >= border) & (pixels < size - border)).all(1)
        distance = np.linalg.norm(points[inside] - self.camera.centre, axis=1)
        seen = clear_of_border & (distance <= self.distance[rows, columns] + tolerance)
        return inside[seen], pixels[seen]


def evenly_spaced(total: int, wanted: int | None) -> list[int]:
    count = min(total, wanted or total)
    return [index * total // count for index in range(count)]


def spaced_frames(capture: Capture, wanted: int | None) -> list[Frame]:
    """So many frames, evenly spaced in the capture's order; by default, all."""
    return [capture.frames[index] for index in evenly_spaced(len(capture.frames), wanted)]


def informative_frame(frames: Sequence[Frame]) -> Frame:
    """NeRF2Physics' view to caption: the one three quarters up the order of silhouette areas."""

    def area(frame: Frame) -> float:
        silhouette = frame.silhouette()
        return 1.0 if silhouette is None else np.count_nonzero(silhouette) / silhouette.size

    return frames[np.argsort(list(thread_map(area, frames)), kind="stable")[int(0.75 * len(frames))]]
