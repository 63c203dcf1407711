"""What the Gaussians say at a point: each counts by its opacity, its extent and how much of it was seen."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from ...datasets.gaussians import Gaussians
from ...datasets.threads import thread_map
from ..splat.compiled import kernel, read_only
from ..splat.vectors import apply, axes_of, mix, row_of

_NEIGHBOURS = 8
SEARCH_SLACK = 0.5
"""A neighbour may be this share farther than the true one, which saves much of the search."""
_LEAST_SEEN = 1e-3
"""In pixels. Hidden Gaussians must not crowd the seen ones out of a point's neighbours."""
_LEAST_EXTENT = 0.03
"""In spacings, added to every axis: a flat Gaussian never lies exactly on the mesh."""
_POINTS_A_JOB = 20_000


class Field:
    """The seen Gaussians of a splat. It is false if they are too few to have a spacing."""

    def __init__(self, gaussians: Gaussians, seen: np.ndarray) -> None:
        self.gaussians, self.seen = gaussians, seen
        self.rows = np.flatnonzero(seen > _LEAST_SEEN)
        self._tree = KDTree(gaussians.means[self.rows], balanced_tree=False, compact_nodes=False)
        distances, _ = self._tree.query(self._tree.data[:: 1 + len(self.rows) // 2000], 9)
        farthest = np.where(np.isfinite(distances), distances, 0).max(axis=1)
        self.spacing = float(np.median(farthest[farthest > 0])) if farthest.any() else 0.0
        """The median distance to the eighth neighbour."""

    def __bool__(self) -> bool:
        return self.spacing > 0

    def at(self, points: np.ndarray) -> tuple[csr_array, np.ndarray]:
        """A (points, Gaussians) matrix that turns votes into shares of all votes at each point, and their density."""
        shape = len(points), min(_NEIGHBOURS, len(self.rows))
        ids, weights, density = np.empty(shape, np.int32), np.empty(shape, np.float32), np.empty(len(points))
        splat = self.gaussians
        shapes = tuple(map(read_only, (splat.means, splat.quats, splat.scales, splat.opacities)))

        def fill(start: int) -> None:
            part = slice(start, start + _POINTS_A_JOB)
            ids[part] = self.rows[self._tree.query(points[part], shape[1], eps=SEARCH_SLACK)[1]]
            _weigh(*shapes, self.seen, self.spacing, points[part], ids[part], weights[part], density[part])

        list(thread_map(fill, range(0, len(points), _POINTS_A_JOB)))
        starts = np.arange(0, ids.size + 1, shape[1], dtype=np.int32)
        return csr_array((weights.ravel(), ids.ravel(), starts), shape=(len(points), len(splat))), density


@kernel
def _weigh(
    means: np.ndarray,
    quats: np.ndarray,
    scales: np.ndarray,
    opacities: np.ndarray,
    seen: np.ndarray,
    spacing: float,
    points: np.ndarray,
    ids: np.ndarray,
    weights: np.ndarray,
    density: np.ndarray,
) -> None:
    """Student's t with 3 degrees of freedom in each Gaussian's shape. Its tails reach points between Gaussians."""
    for point in range(len(points)):
        total = 1e-30
        for slot in range(ids.shape[1]):
            row = ids[point, slot]
            offset = apply(
                axes_of(quats, row), mix(1 / spacing, row_of(points, point), -1 / spacing, row_of(means, row))
            )
            distance, volume = 0.0, 1.0
            for axis in range(3):
                variance = (scales[row, axis] / spacing) ** 2 + _LEAST_EXTENT**2
                distance += offset[axis] ** 2 / variance
                volume *= variance
            weights[point, slot] = opacities[row] / ((1 + distance / 3) ** 3 * math.sqrt(volume))
            total += weights[point, slot] * seen[row]
        density[point] = total
        for slot in range(ids.shape[1]):
            weights[point, slot] /= total
