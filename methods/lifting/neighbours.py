"""Nearest neighbours."""

import numpy as np
from scipy.spatial import KDTree

from ...datasets.threads import thread_count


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
