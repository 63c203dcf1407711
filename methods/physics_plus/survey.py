"""An object's area and volume, measured so that neither depends on how it is turned."""

from dataclasses import dataclass

import numpy as np

from ...datasets.capture import Frame
from ...datasets.errors import SceneFailure
from ...datasets.geometry.mesh import unit_vectors
from ...datasets.threads import thread_map
from ..contract import Arrays, shared_step
from ..physics.shape import DEPTH_TOLERANCE, SURFACE_VOXEL, Shape
from ..physics.solid import nearest_counts
from ..physics.views import ShapeView, spaced_frames

_SAMPLES, _VIEWS = 12_000, 30
_LEAST_FACING = 0.05
"""A place that is seen only edge-on would otherwise stand for any area."""
_WINDOW = np.mgrid[-1:1:7j, -1:1:7j].reshape(2, -1).T
_AHEAD, _BEHIND = [45, 27], [3, 21]
"""The ends of the window's two axes."""
_STEEPEST = 3
"""A neighbour that leaves the first plane at a steeper slope lies across an edge."""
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


@shared_step(version=4)
def _sample_surface(shape: Shape) -> Arrays:
    """A patch of area A fills A times the sum of its cosines in all views together, so its pixels give A."""
    frames = spaced_frames(shape.capture, _VIEWS)

    def look(frame: Frame) -> tuple[ShapeView, np.ndarray]:
        view = shape.view(frame)
        return view, _sample_view(view, _SAMPLES // len(frames), SURFACE_VOXEL * shape.unit)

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


def _sample_view(view: ShapeView, count: int, smoothed: float) -> np.ndarray:
    """Rows of a point, its normal, the area that it stands for across the ray, and the side of its pixel."""
    camera, distance = view.camera, np.where(view.silhouette, view.distance, 0)
    rows, columns = np.nonzero(distance > 0)
    # One pixel from each equal run of them: a fixed stride could fall in step with the object's width.
    total, count = len(rows), min(count, len(rows))
    chosen = ((np.arange(count) + np.random.default_rng(0).random(count)) * total / max(count, 1)).astype(int)
    rows, columns = rows[chosen], columns[chosen]
    to_ray = np.linalg.inv(camera.intrinsics).T @ camera.world_to_camera[:3, :3]
    rays = np.c_[columns + 0.5, rows + 0.5, np.ones(count)] @ to_ray
    lengths = np.linalg.norm(rays, axis=1)
    depth = distance[rows, columns] / lengths
    pixel = depth / np.sqrt(np.prod(camera.intrinsics.diagonal()) * lengths)
    # A plane's inverse depth is linear in the pixel's place, and its three coefficients give its normal.
    slopes = _slopes(distance / camera.ray_lengths(), rows, columns, pixel, smoothed)
    plane = np.c_[slopes, 1 / depth - slopes[:, 0] * (columns + 0.5) - slopes[:, 1] * (rows + 0.5)]
    normals = unit_vectors(-plane @ camera.intrinsics @ camera.world_to_camera[:3, :3])
    return np.c_[camera.centre + rays * depth[:, None], normals, pixel**2 * total / max(count, 1), pixel]


def _slopes(depth: np.ndarray, rows: np.ndarray, columns: np.ndarray, pixel: np.ndarray, length: float) -> np.ndarray:
    """Of the inverse depth along x and y, fitted within a fixed length: finer noise would add area without end."""
    reach = np.maximum(length / pixel, 1)[:, None, None]
    steps = np.rint(reach * _WINDOW).astype(int)
    x, y = columns[:, None] + steps[..., 0], rows[:, None] + steps[..., 1]
    inside = (x >= 0) & (x < depth.shape[1]) & (y >= 0) & (y < depth.shape[0])
    near, own = depth[y * inside, x * inside] * inside, depth[rows, columns][:, None]
    rises = 1 / np.where(near > 0, near, 1e-9) - 1 / own
    # A first plane goes through the nearer neighbour on each axis, since the other may lie across an edge.
    ahead, behind = rises[:, _AHEAD], -rises[:, _BEHIND]
    first = np.where(np.abs(ahead) < np.abs(behind), ahead, behind) / np.rint(reach[:, 0])
    first *= (near[:, _AHEAD] > 0) | (near[:, _BEHIND] > 0)
    off_plane = np.abs(rises - np.vecdot(steps, first[:, None])) * own**2
    on_surface = (near > 0) & (off_plane <= _STEEPEST * np.linalg.norm(steps, axis=2) * pixel[:, None])
    design = np.dstack([steps, np.ones(x.shape)]) * on_surface[..., None]
    return np.linalg.solve(design.mT @ design + 1e-6 * np.eye(3), design.mT @ rises[..., None])[:, :2, 0]
