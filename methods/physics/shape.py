"""An object's reconstructed shape: surface points, a depth for each view, and the carved volume."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from ...datasets.capture import Capture, Frame
from ...datasets.errors import InputError, SceneFailure
from ...datasets.gaussians import Gaussians
from ...datasets.objects import Cloud, ObjectScene, Query
from ...datasets.splat_file import SplatFile
from ...datasets.threads import thread_count, thread_map
from ..contract import Arrays, Cache, shared_step
from ..splat import render
from .carving import Carved, carve, padded_box
from .views import ShapeView, spaced_frames
from .voxels import voxel_means

Source = Literal["cloud", "splat"]

# NeRF2Physics' lengths. They are normalised: the cameras fit in a cube of side 2.
SOURCE_VOXEL, SURFACE_VOXEL, CARVING_STEP, DEPTH_TOLERANCE = 0.01, 0.005, 1 / 512, 0.01

_FEWEST_POINTS = 4
_CLOUD_POINTS, _CLOUD_VIEWS, _CLOUD_RESOLUTION = 100_000, 30, 512


def photos_of(scene: ObjectScene) -> Capture:
    if scene.capture is None or not scene.capture.frames:
        raise InputError(f"{scene.id} has no photos on disk, and this method needs them")
    return scene.capture


def require_metres(scene: ObjectScene) -> None:
    if not scene.metric:
        raise InputError(
            f"{scene.id} has no metric scale, so it has no mass: scale its cameras to metres if they are not, "
            "and set `metric: true` on the split"
        )


def check_source(scene: ObjectScene, source: Source) -> None:
    if source == "cloud" and scene.cloud is None and not all(frame.depth_file for frame in photos_of(scene).frames):
        raise InputError(f"{scene.id} has no point cloud and no depth maps: set `geometry: splat` on the method")


@dataclass(frozen=True, eq=False)
class Shape:
    """From a splat; or else from a shipped cloud, or from depth maps."""

    capture: Capture
    cloud: Cloud | None
    splat: SplatFile | None
    cache: Cache = field(compare=False)

    @classmethod
    def of(cls, scene: ObjectScene, source: Source, cache: Cache) -> "Shape":
        if source == "cloud":
            check_source(scene, source)
            return cls(photos_of(scene), scene.cloud, None, cache)
        assert scene.splat is not None
        return cls(photos_of(scene), None, scene.splat, cache)

    @cached_property
    def unit(self) -> float:
        """The normalised length 1 in the cameras' units: as shipped, or as nerfstudio would set it."""
        if self.cloud:
            return 1 / self.cloud.scale
        centres = np.array([camera.centre for camera in self.capture.cameras])
        # Cameras that stand close together say nothing of the scene's size, but its points do.
        return float(max(np.abs(centres - centres.mean(0)).max(), np.ptp(padded_box(self.points), axis=0).max() / 2))

    @cached_property
    def points(self) -> np.ndarray:
        if self.cloud:
            return self.cloud.to_metres(self.normalised)
        return _not_empty(self.cache.arrays(_surface_points, self)["points"])

    @cached_property
    def normalised(self) -> np.ndarray:
        return _not_empty(self.cloud.normalised()) if self.cloud else self.points / self.unit

    def sample(self, voxel: float) -> np.ndarray:
        """One surface point for each voxel of this normalised size."""
        means = voxel_means(self.normalised, voxel)
        return self.cloud.to_metres(means) if self.cloud else means * self.unit

    @cached_property
    def surface(self) -> np.ndarray:
        return self.sample(SURFACE_VOXEL)

    @cached_property
    def gaussians(self) -> Gaussians:
        """The splat, or else a round, opaque Gaussian on each surface voxel."""
        if self.splat:
            return self.splat.read()
        count = len(self.surface)
        gaps = KDTree(self.surface).query(self.surface[:: 1 + count // 2000], k=5)[0]
        width = 0.6 * max(SURFACE_VOXEL * self.unit, float(np.median(np.nan_to_num(gaps, posinf=0).max(1))))
        return Gaussians(self.surface, np.tile([1, 0, 0, 0], (count, 1)), np.full((count, 3), width), np.ones(count))

    def depth(self, frame: Frame) -> np.ndarray:
        """(H, W) z-depth, 0 where nothing is seen."""
        if self.splat is None and (stored := frame.depth()) is not None:
            return stored
        picture = render(self.gaussians, frame.camera, colours=np.zeros((len(self.gaussians), 1)))
        return np.where(picture.alpha > 0.5, picture.depth, np.float32(0))

    def view(self, frame: Frame) -> ShapeView:
        depth, silhouette = self.depth(frame), frame.silhouette()
        return ShapeView.from_depth(frame.camera, depth > 0 if silhouette is None else silhouette, depth)

    def carved(self, margin: float) -> Carved:
        stored = self.cache.arrays(_carving, self, margin)
        if not stored["blocks"].any():
            raise SceneFailure("carving left no volume: the points, silhouettes and cameras don't fit each other")
        return Carved(stored["origin"], CARVING_STEP * self.unit, stored["blocks"])

    def locate(self, query: Query) -> np.ndarray:
        """A query's position. A pixel without depth takes the front-most of the points drawn nearest to it."""
        if query.xyz is not None:
            return np.array(query.xyz)
        frame = next(frame for frame in self.capture.frames if frame.name == query.frame)
        if (lifted := query.lifted(frame, self.depth(frame))) is not None:
            return lifted
        position, depth = frame.camera.project(self.surface)
        gap = np.where(depth > 0, np.linalg.norm(position - 0.5 - np.array(query.pixel), axis=1), np.inf)
        return self.surface[np.where(gap <= gap.min() + 1, np.abs(depth), np.inf).argmin()]


def nearest(points: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The index of the point that is nearest to each place."""
    return np.asarray(KDTree(points, balanced_tree=False).query(places, workers=thread_count())[1])


def _not_empty(points: np.ndarray) -> np.ndarray:
    if not np.isfinite(points).all():
        points = points[np.isfinite(points).all(1)]
    if len(points) < _FEWEST_POINTS or (points[1:] == points[:-1]).all():
        raise SceneFailure(f"the reconstruction is empty: it has {len(np.unique(points, axis=0))} surface points")
    return points


@shared_step(compress=True)
def _carving(shape: Shape, margin: float) -> Arrays:
    box = padded_box(shape.sample(SOURCE_VOXEL))
    views = thread_map(lambda frame: shape.view(frame).open_ended(), shape.capture.frames)
    carved = carve(box, CARVING_STEP * shape.unit, views, margin * shape.unit)
    return {"origin": carved.origin, "blocks": carved.blocks}


@shared_step()
def _surface_points(shape: Shape) -> Arrays:
    """A cloud like nerfstudio's export: random pixels of the object, each put at its depth."""

    def lifted(frame: Frame) -> np.ndarray:
        frame = frame.shrunk_to(_CLOUD_RESOLUTION)
        depth, camera = shape.depth(frame), frame.camera
        # A splat blends depths across an edge, which would put points in mid-air. The limit is a slope of 79 degrees.
        usable = (depth > 0) & (np.hypot(*np.gradient(depth)) * camera.intrinsics[0, 0] < 5 * depth)
        for mask in (frame.silhouette(), frame.valid()):
            usable &= True if mask is None else mask
        return camera.centre + depth[usable, None] * camera.rays()[usable]

    points = np.concatenate(list(thread_map(lifted, spaced_frames(shape.capture, _CLOUD_VIEWS))))
    return {"points": points[np.random.default_rng(0).permutation(len(points))[:_CLOUD_POINTS]]}
