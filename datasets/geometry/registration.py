"""Finds the similarity that best lays a noisy cloud on a surface, to measure a misalignment and name its cause."""

from collections.abc import Iterator
from itertools import permutations, product

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from .similarity import transform_points

AXIS_MAPS = [np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)]
"""The 48 ways to swap and flip axes; the first is the identity."""


def scale_of(matrix: np.ndarray) -> float:
    return float(np.cbrt(abs(np.linalg.det(matrix[:3, :3]))))


def sample(points: np.ndarray, count: int) -> np.ndarray:
    """At most `count` rows in a random order, the same on every run."""
    return points[np.random.default_rng(0).choice(len(points), min(count, len(points)), replace=False)].astype(float)


def spread_of(points: np.ndarray) -> tuple[np.ndarray, float]:
    """A centre and a radius that a far background barely moves."""
    centre = np.median(points, axis=0)
    return centre, max(float(np.median(np.linalg.norm(points - centre, axis=1))), 1e-12)


def _thinned(points: np.ndarray, side: float) -> np.ndarray:
    """The first point of each cube, as a mesh's vertices crowd on its details more than Gaussians do."""
    cubes = np.floor(points / side).astype(np.int64) @ (1, 2**21, 2**42)
    return points[np.sort(np.unique(cubes, return_index=True)[1])]


def _similarity(linear: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, target - linear @ source
    return matrix


class Registration:
    """Matrices take the cloud to the surface's frame. Lengths below are metres in a room, and scale with `unit`.

    `probes` are the surface points that matter most. Walls and floors alone fit a turned or slid room well.
    """

    def __init__(self, cloud: np.ndarray, surface: np.ndarray, probes: np.ndarray, unit: float) -> None:
        self.unit = unit
        self.cloud, self.probes = sample(cloud, 200_000), sample(probes, 2000)
        self.surface = _thinned(sample(surface, 200_000), 0.035 * unit)
        self.cloud_tree = KDTree(self.cloud, balanced_tree=False)
        self._surface_tree = KDTree(self.surface, balanced_tree=False)
        self._normals = np.full(self.surface.shape, np.nan)

    def score(self, matrix: np.ndarray, width: float = 0.04, count: int = 3000) -> float:
        """The soft share of the cloud that lies on the surface, times that of the probes that lie on the cloud."""
        width, scale = width * self.unit, scale_of(matrix)
        cloud = transform_points(matrix, self.cloud[:count])
        probes = transform_points(np.linalg.inv(matrix), self.probes[:count])
        to_surface = self._surface_tree.query(cloud, distance_upper_bound=3 * width)[0]
        to_cloud = scale * self.cloud_tree.query(probes, distance_upper_bound=3 * width / scale)[0]
        return float(np.prod([np.exp(-0.5 * (distance / width) ** 2).mean() for distance in (to_surface, to_cloud)]))

    def share_on_surface(self, matrix: np.ndarray, reach: float) -> float:
        points = transform_points(matrix, self.cloud[:3000])
        return float(np.isfinite(self._surface_tree.query(points, distance_upper_bound=reach * self.unit)[0]).mean())

    def offset(self, matrix: np.ndarray) -> float:
        """The root mean square of the `displacements`."""
        return float(np.sqrt((self.displacements(matrix) ** 2).sum(axis=1).mean()))

    def displacements(self, matrix: np.ndarray) -> np.ndarray:
        """From each probe to the cloud's copy of it, if `matrix` is right."""
        return transform_points(np.linalg.inv(matrix), self.probes) - self.probes

    def best(self) -> np.ndarray:
        """The best fit found. A distant one must beat the fit next to the identity clearly, as rooms are symmetric."""
        near = self._refined(np.eye(4))
        guesses = list(self._guesses())
        rough = np.array([self.score(guess, 0.15, 200) for guess in guesses])
        bar = self.score(near, 0.15, 200)
        if self.score(near) < 0.25 * bar:  # A fit that is good from afar only: search more widely.
            bar *= 0.6
        fits = [self._refined(guesses[index]) for index in np.argsort(-rough)[:6] if rough[index] > bar]
        far = max(fits, key=self.score, default=near)
        return self._refined(far) if self.score(far) > 1.2 * self.score(near) else near

    def _guesses(self) -> Iterator[np.ndarray]:
        origin, middle = np.zeros(3), np.percentile(self.surface, (1, 99), axis=0).mean(axis=0)
        (source, size), (target, true_size) = spread_of(self.cloud[:5000]), spread_of(self.surface[:5000])
        for factor in (0.001, 0.01):
            yield _similarity(factor * np.eye(3), origin, origin)
        yield _similarity(np.eye(3), source, target)
        for axes in AXIS_MAPS[1:]:
            yield _similarity(axes, origin, origin)
            yield _similarity(axes, middle, middle)
        principal = []
        for points, centre, radius in ((self.cloud[:5000], source, size), (self.surface[:5000], target, true_size)):
            offsets = points[np.linalg.norm(points - centre, axis=1) <= 2 * radius] - centre
            principal.append(np.linalg.eigh(offsets.T @ offsets)[1])
        for axes in AXIS_MAPS:
            yield _similarity(axes * true_size / size, source, target)
            if np.linalg.det(turn := principal[1] @ axes @ principal[0].T) > 0:
                yield _similarity(turn * true_size / size, source, target)

    def _refined(self, matrix: np.ndarray) -> np.ndarray:
        """Point-to-plane ICP with scale, from coarse to fine."""
        for reach in np.geomspace(0.8, 0.1, 16) * self.unit:
            points = transform_points(matrix, self.cloud[:2000])
            distance, index = self._surface_tree.query(points, distance_upper_bound=reach)
            matched = np.isfinite(distance)
            if matched.sum() < 20:
                break
            points, index = points[matched], np.asarray(index)[matched]
            normals, pivot = self._normals_at(index), points.mean(axis=0)
            residual = ((self.surface[index] - points) * normals).sum(axis=1) / self.unit
            arms = (points - pivot) / self.unit
            slopes = np.column_stack([normals, np.cross(arms, normals), (arms * normals).sum(axis=1)])
            weighted = slopes.T / (1 + (2 * residual * self.unit / reach) ** 2) ** 2
            step = np.linalg.solve(weighted @ slopes + np.eye(7), weighted @ residual)
            linear = np.exp(step[6]) * Rotation.from_rotvec(step[3:6]).as_matrix()
            matrix = _similarity(linear, pivot, pivot + step[:3] * self.unit) @ matrix
        return matrix

    def _normals_at(self, index: np.ndarray) -> np.ndarray:
        new = np.unique(index[np.isnan(self._normals[index, 0])])
        patches = self.surface[
            np.asarray(self._surface_tree.query(self.surface[new], 8)[1]).clip(max=len(self.surface) - 1)
        ]
        patches -= patches.mean(axis=1, keepdims=True)
        self._normals[new] = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][:, :, 0]
        return self._normals[index]
