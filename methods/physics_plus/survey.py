"""An object's area and volume, measured so that neither depends on how it is turned."""

from dataclasses import dataclass

import numpy as np

from ...datasets.capture import Frame
from ...datasets.errors import SceneFailure
from ...datasets.threads import thread_map
from ..contract import Arrays, shared_step
from ..physics.shape import DEPTH_TOLERANCE, SURFACE_VOXEL, Shape
from ..physics.solid import nearest_counts
from ..physics.views import ShapeView, spaced_frames

_SAMPLES, _VIEWS = 12_000, 30
_LEAST_FACING = 0.05
"""A place that is seen only edge-on would otherwise stand for any area."""
_OVERCUT = 0.4
"""Each view carves by its nearest pixel, so together they cut up to half a pixel too deep."""


@dataclass(frozen=True, eq=False)
class Surface:
    """Samples of the surface that the cameras see. The two sides of a sheet are apart."""

    points: np.ndarray
    normals: np.ndarray
    areas: np.ndarray
    pixel: float
    """The length that a pixel typically covers."""

    @classmethod
    def of(cls, shape: Shape) -> "Surface":
        stored = shape.cache.arrays(_sample_surface, shape)
        return cls(stored["points"], stored["normals"], stored["areas"], float(stored["pixel"]))

    def seen(self, view: ShapeView, unit: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The indices of the samples that a view sees, their pixels, and the cosines at which they face it."""
        rows, pixels = view.sees(self.points, np.inf)
        towards = view.camera.centre - self.points[rows]
        distance = np.linalg.norm(towards, axis=1)
        facing = np.einsum("ni,ni->n", towards, self.normals[rows]) / distance
        # A slanted surface changes its depth within a pixel, and a sample on an outline may fall just outside it.
        front = view.distance[pixels[:, 1], pixels[:, 0]]
        tolerance = DEPTH_TOLERANCE * unit + self.pixel / np.maximum(facing, _LEAST_FACING)
        seen = (facing > 0) & ((front == 0) | (distance <= front + tolerance))
        return rows[seen], pixels[seen], facing[seen]


@dataclass(frozen=True, eq=False)
class Body:
    """What each sample of the surface stands for."""

    areas: np.ndarray
    rooms: np.ndarray
    """The enclosed volume that is nearest to each sample: what it would hold if the object were solid."""

    @classmethod
    def of(cls, shape: Shape) -> "Body":
        surface = Surface.of(shape)
        carved = shape.cache.arrays(_carved_shares, shape, surface.points)["volumes"]
        return cls(surface.areas, carved + _OVERCUT * surface.pixel * surface.areas)

    def scaled(self, by: float) -> "Body":
        """With every length multiplied."""
        return Body(self.areas * by**2, self.rooms * by**3)


@shared_step(version=1)
def _carved_shares(shape: Shape, points: np.ndarray) -> Arrays:
    carved = shape.carved(SURFACE_VOXEL)
    return {"volumes": nearest_counts(carved, points) * carved.step**3}


@shared_step(version=2)
def _sample_surface(shape: Shape) -> Arrays:
    """A patch of area A fills A times the sum of its cosines in all views together, so its pixels give A."""
    frames = spaced_frames(shape.capture, _VIEWS)

    def look(frame: Frame) -> tuple[ShapeView, np.ndarray]:
        view = shape.view(frame)
        return view, _sample_view(view, _SAMPLES // len(frames))

    views, samples = zip(*thread_map(look, frames), strict=True)
    points, normals, (covered, pixel) = (table := np.concatenate(samples))[:, :3], table[:, 3:6], table[:, 6:].T
    if not len(points):
        raise SceneFailure("the reconstruction is empty: no view has a depth within its silhouette")
    surface, facing = Surface(points, normals, covered, float(np.median(pixel))), np.zeros(len(points))
    for view in views:
        rows, _, cosines = surface.seen(view, shape.unit)
        facing[rows] += cosines
    areas = covered / np.maximum(facing, _LEAST_FACING)
    return {"points": points, "normals": normals, "areas": areas, "pixel": np.array(surface.pixel)}


def _sample_view(view: ShapeView, count: int) -> np.ndarray:
    """Rows of a point, its normal, the area that it stands for across the ray, and the side of its pixel."""
    camera, distance = view.camera, np.pad(np.where(view.silhouette, view.distance, 0), 1)
    rows, columns = np.nonzero(distance > 0)
    # One pixel from each equal run of them: a fixed stride could fall in step with the object's width.
    total, count = len(rows), min(count, len(rows))
    chosen = ((np.arange(count) + np.random.default_rng(0).random(count)) * total / max(count, 1)).astype(int)
    rows, columns = rows[chosen], columns[chosen]
    to_ray = np.linalg.inv(camera.intrinsics).T @ camera.world_to_camera[:3, :3]

    def offsets(down: int, right: int) -> np.ndarray:
        rays = np.c_[columns + right - 0.5, rows + down - 0.5, np.ones(count)] @ to_ray
        return rays * (distance[rows + down, columns + right] / np.linalg.norm(rays, axis=1))[:, None]

    def tangent(down: int, right: int) -> np.ndarray:
        """Towards the nearer neighbour, since the other may lie across an edge."""
        ahead, behind = offsets(down, right) - here, here - offsets(-down, -right)
        return np.where(((ahead**2).sum(1) < (behind**2).sum(1))[:, None], ahead, behind)

    here, reach = offsets(0, 0), distance[rows, columns]
    normals = np.cross(tangent(1, 0), tangent(0, 1))
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), np.finfo(float).tiny)
    square = (here @ camera.world_to_camera[2, :3]) ** 3 / reach / np.prod(camera.intrinsics.diagonal())
    return np.c_[camera.centre + here, normals, square * total / max(count, 1), np.sqrt(square)]
