"""The points at which the Gaussians start."""

from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

from ...datasets.camera import Camera
from ...datasets.capture import Capture
from .photos import Photo

_FEWEST_POINTS = 16
_MOST_DEPTH_POINTS = 250_000
_RANDOM_POINTS, _TRIED_DEPTHS = 20_000, 32
_UNLIKE_COLOURS = 90
_HULL_VIEWS, _HULL_CELLS = 40, 72

Cloud = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Start:
    source: str
    """`points`, `depth`, `silhouettes` or `random`."""
    positions: np.ndarray
    colours: np.ndarray
    """(N, 3) from 0 to 255."""
    scene_size: float
    """The length that learning rates and size limits are measured in."""


def find_start(capture: Capture, photos: list[Photo], most: int | None, rng: np.random.Generator) -> Start:
    source, (positions, colours) = _best_cloud(capture, photos, rng)
    positions, colours = _thinned((positions, colours), most or len(positions), rng)
    eyes = np.array([photo.camera.centre for photo in photos])
    # The spread of the cameras is the usual measure, but it vanishes if they only turn on the spot.
    spread, reach = (np.linalg.norm(points - eyes.mean(0), axis=1) for points in (eyes, positions))
    return Start(source, positions, colours, float(max(1.1 * spread.max(), 0.5 * np.median(reach))))


def _best_cloud(capture: Capture, photos: list[Photo], rng: np.random.Generator) -> tuple[str, Cloud]:
    sources = {
        "points": capture.points,
        "depth": lambda: _from_depth(photos, rng),
        "silhouettes": lambda: _hull(photos),
    }
    for source, make in sources.items():
        if (cloud := make()) is not None and len(cloud[0]) >= _FEWEST_POINTS:
            return source, cloud
    return "random", _along_rays(photos, rng)


def _thinned(cloud: Cloud, most: int, rng: np.random.Generator) -> Cloud:
    kept = np.sort(rng.permutation(len(cloud[0]))[:most])
    return cloud[0][kept], cloud[1][kept]


def _lifted(photo: Photo, rows: np.ndarray, columns: np.ndarray, depths: np.ndarray) -> Cloud:
    return photo.camera.lift(rows, columns, depths), photo.pixels[rows, columns]


def _joined(clouds: list[Cloud]) -> Cloud:
    return np.concatenate([cloud[0] for cloud in clouds]), np.concatenate([cloud[1] for cloud in clouds])


def _from_depth(photos: list[Photo], rng: np.random.Generator) -> Cloud | None:
    """Every fourth pixel each way of every tenth frame, or of more frames in a short capture."""
    with_depth, clouds = [photo for photo in photos if photo.frame.depth_file], []
    for photo in with_depth[:: int(np.clip(len(with_depth) // 18, 1, 10))]:
        if (depth := photo.frame.depth()) is not None:
            for mask in (photo.valid, photo.cover):
                depth = depth if mask is None else depth * (mask > 0)
            rows, columns = (4 * index for index in depth[::4, ::4].nonzero())
            clouds.append(_lifted(photo, rows, columns, depth[rows, columns]))
    return _thinned(_joined(clouds), _MOST_DEPTH_POINTS, rng) if clouds else None


def _focus(cameras: list[Camera]) -> tuple[np.ndarray, float] | None:
    """The point nearest all the optical axes and its usual depth, if they meet in front of the cameras."""
    eyes = np.array([camera.centre for camera in cameras])
    axes = np.array([camera.world_to_camera[2, :3] for camera in cameras])
    across = np.eye(3) - axes[:, :, None] * axes[:, None]
    if np.linalg.eigvalsh(across.mean(0))[0] < 1e-3:
        return None
    point = np.linalg.solve(across.sum(0), np.einsum("nij,nj->i", across, eyes))
    depths = ((point - eyes) * axes).sum(1)
    return (point, float(np.median(depths))) if np.quantile(depths, 0.2) > 1e-6 * np.abs(eyes).max() else None


def _hull(photos: list[Photo]) -> Cloud | None:
    """The surface of the visual hull: a coarse grid finds the object, and a fine one carves it."""
    outlined = [photo for photo in photos if photo.cover is not None]
    if not outlined or (focus := _focus([photo.camera for photo in outlined])) is None:
        return None
    outlined = outlined[:: ceil(len(outlined) / _HULL_VIEWS)]
    low, high = focus[0] - 0.8 * focus[1], focus[0] + 0.8 * focus[1]
    grid, inside, colours = _carve(outlined, low, high)
    if not inside.any():
        return None
    margin = 2 * (high - low) / _HULL_CELLS
    grid, inside, colours = _carve(outlined, grid[inside].min(0) - margin, grid[inside].max(0) + margin)
    surface = inside > binary_erosion(inside)
    return grid[surface], colours[surface]


def _carve(photos: list[Photo], low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid, its points that half the views see and none sees as background, and their mean colours."""
    grid = np.stack(np.meshgrid(*np.linspace(low, high, _HULL_CELLS).T, indexing="ij"), -1)
    points = grid.reshape(-1, 3)
    left, sightings, colours = np.arange(len(points)), np.zeros(len(points)), np.zeros(points.shape)
    for photo in photos:
        assert photo.cover is not None
        seen, rows, columns, _ = photo.camera.pixels_of(points[left])
        sightings[left[seen]] += 1
        colours[left[seen]] += photo.pixels[rows, columns]
        background = seen[(photo.cover[rows, columns] == 0) & (photo.valid is None or photo.valid[rows, columns])]
        sightings[left[background]] = 0
        left = np.delete(left, background)
    colours /= np.maximum(sightings, 1)[:, None]
    return grid, (sightings >= len(photos) / 2).reshape(grid.shape[:3]), colours.reshape(grid.shape)


def _along_rays(photos: list[Photo], rng: np.random.Generator) -> Cloud:
    """Random textured pixels, each at the best of some random depths: where the nearest photos agree with it.

    The depths lie around where the cameras look, or else a few baselines away, and never just before another camera.
    """
    eyes, clouds = np.array([photo.camera.centre for photo in photos]), []
    baseline, cameras = float(np.ptp(eyes, axis=0).max()), KDTree(eyes)
    usual = baseline if baseline > 1e-6 else 1.0
    if focus := _focus([photo.camera for photo in photos]):
        _, usual = focus
    count = ceil(_RANDOM_POINTS / len(photos))
    for photo in photos:
        # A plain backdrop agrees at any depth, and would start as fog.
        detail = cv2.morphologyEx(photo.pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(2)
        chances = np.minimum(detail, 16) + 1e-3
        rows, columns = np.divmod(rng.choice(detail.size, count, p=chances.ravel() / chances.sum()), detail.shape[1])
        depths = usual * 2 ** rng.uniform(-1.2, 2, count * _TRIED_DEPTHS)
        points, colours = _lifted(photo, rows.repeat(_TRIED_DEPTHS), columns.repeat(_TRIED_DEPTHS), depths)
        too_near = np.isfinite(cameras.query(points, distance_upper_bound=0.4 * usual)[0])
        cost = 100 * too_near + 0.2 * np.abs(np.log2(depths / usual))
        for neighbour in np.linalg.norm(eyes - photo.camera.centre, axis=1).argsort()[1:7]:
            seen, their_rows, their_columns, _ = photos[neighbour].camera.pixels_of(points)
            difference = np.abs(photos[neighbour].pixels[their_rows, their_columns].astype(int) - colours[seen]).sum(1)
            cost[seen] += np.minimum(difference / _UNLIKE_COLOURS - 1, 0)
        best = cost.reshape(count, -1).argmin(1) + _TRIED_DEPTHS * np.arange(count)
        clouds.append((points[best], colours[best]))
    return _joined(clouds)
