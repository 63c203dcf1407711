"""Points sorted into the cubes of a grid, for neighbour searches that never list every pair of points."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree


class Cells:
    """Cell `c` holds `order[starts[c]:starts[c + 1]]`, in their given order. Non-finite points are in none."""

    def __init__(self, points: np.ndarray, size: float) -> None:
        finite = np.flatnonzero(np.isfinite(points).all(1))
        corners = np.floor(points[finite].astype(np.float64) / size)
        ranks = np.lexsort(corners.T)
        corners, self.order = corners[ranks], finite[ranks]
        first = np.r_[True, (corners[1:] != corners[:-1]).any(1)][: len(corners)]
        self.starts = np.r_[np.flatnonzero(first), len(corners)]
        self.corners = corners[first]
        self.axes = np.ascontiguousarray(points[self.order].T, np.float64)
        """(3, N): the points in `order`."""

    def __len__(self) -> int:
        return len(self.corners)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.corners)
