"""Nearest neighbours, and inverse-square votes within a radius."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ...datasets.threads import thread_count, thread_map
from ..splat.compiled import kernel
from .cells import Cells

_SOFTENING = 1e-10
_PAIRS_A_JOB = 4_000


def nearest(sources: np.ndarray, targets: np.ndarray, radius: float) -> np.ndarray:
    """For each target, the index of the closest source within the radius, or -1."""
    finite = np.flatnonzero(np.isfinite(sources).all(1))
    tree = KDTree(sources[finite], balanced_tree=False, compact_nodes=False)
    _, found = tree.query(targets, distance_upper_bound=np.nextafter(radius, np.inf), workers=thread_count())
    return np.r_[finite, -1][found]


def spacing(points: np.ndarray) -> float:
    """The median distance from a point to its eighth neighbour. Trained splats clump, so the first says little."""
    points = np.unique(points[np.isfinite(points).all(1)], axis=0)
    sample = points[:: max(1, len(points) // 20_000)]
    distances, _ = KDTree(points, balanced_tree=False).query(sample, min(9, len(points)))
    return float(np.median(np.reshape(distances, (len(sample), -1))[:, -1]))


class RadiusVotes:
    """Each source votes at each target within the radius, with its weight over (distance squared + 1e-10)."""

    def __init__(self, sources: np.ndarray, targets: np.ndarray, radius: float) -> None:
        self._radius, self._source_count, self._target_count = radius, len(sources), len(targets)
        self._sources, self._targets = Cells(sources, radius), Cells(targets, radius)
        near = self._targets.tree.sparse_distance_matrix(self._sources.tree, 1, p=np.inf, output_type="ndarray")
        self._pairs = np.stack([near["i"], near["j"]], axis=1)[np.lexsort((near["j"], near["i"]))]

    def sum(self, weights: np.ndarray) -> np.ndarray:
        """(targets,) sums for (sources,) weights. Sources of weight 0 cost next to nothing."""
        voters, sums = np.flatnonzero(weights), np.zeros(self._target_count)
        reached, found = self.sum_of_some(voters, weights[voters])
        sums[reached] = found
        return sums

    def sum_of_some(self, sources: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The targets that these sources reach, and their sums."""
        ranks = self._ranks[sources]
        order = np.argsort(ranks, kind="stable")[np.count_nonzero(ranks < 0) :]
        voters, weights = ranks[order], weights[order].astype(np.float64)
        axes = self._sources.axes.take(voters, axis=1)
        starts = np.searchsorted(voters, self._sources.starts)
        pairs = self._pairs[np.diff(starts)[self._pairs[:, 1]] > 0]
        sums, targets = np.zeros(len(self._targets.order)), self._targets

        def add(part: np.ndarray) -> None:
            _add_votes(axes, weights, starts, targets.axes, targets.starts, part, self._radius**2, sums)

        # A target cell's pairs stay in one job, so that no two threads add to one sum.
        list(thread_map(add, np.split(pairs, np.searchsorted(pairs[:, 0], pairs[_PAIRS_A_JOB::_PAIRS_A_JOB, 0]))))
        reached = np.flatnonzero(sums > 0)
        return targets.order[reached], sums[reached]

    @cached_property
    def _ranks(self) -> np.ndarray:
        """Each source's place among those in cells, or -1."""
        ranks = np.full(self._source_count, -1, np.int32)
        ranks[self._sources.order] = np.arange(len(self._sources.order))
        return ranks


@kernel
def _add_votes(
    sources: np.ndarray,
    weights: np.ndarray,
    source_starts: np.ndarray,
    targets: np.ndarray,
    target_starts: np.ndarray,
    pairs: np.ndarray,
    reach: float,
    sums: np.ndarray,
) -> None:
    for pair in range(len(pairs)):
        first, last = target_starts[pairs[pair, 0]], target_starts[pairs[pair, 0] + 1]
        xs, ys, zs, out = targets[0][first:last], targets[1][first:last], targets[2][first:last], sums[first:last]
        for source in range(source_starts[pairs[pair, 1]], source_starts[pairs[pair, 1] + 1]):
            x, y, z, weight = sources[0, source], sources[1, source], sources[2, source], weights[source]
            for target in range(len(out)):
                squared = (xs[target] - x) ** 2 + (ys[target] - y) ** 2 + (zs[target] - z) ** 2
                out[target] += weight / (squared + _SOFTENING) if squared <= reach else 0.0
