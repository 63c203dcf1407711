"""Points sorted into the cubes of a grid, for neighbour searches that never list every pair of points."""

from functools import cached_property

import numpy as np
from scipy.spatial import KDTree


class Cells:
    """Cell `c` holds `order[starts[c]:starts[c + 1]]`, in their given order. Non-finite points are in none."""

    def __init__(self, points: np.ndarray, size: float) -> None:
        axes = np.ascontiguousarray(points.T)
        finite = np.flatnonzero(np.isfinite(axes).all(0))
        corners = np.floor(axes.take(finite, axis=1) / np.float64(size))
        if np.abs(corners).max(initial=0) < 2**15:
            corners = corners.astype(np.int16)  # NumPy sorts these in linear time.
        ranks = np.lexsort(corners)
        corners, self.order = corners.take(ranks, axis=1), finite[ranks]
        first = np.r_[True, (corners[:, 1:] != corners[:, :-1]).any(0)][: len(ranks)]
        self.starts = np.r_[np.flatnonzero(first), len(ranks)]
        self.corners = corners[:, first].T.astype(np.float64)
        self.axes = axes.take(self.order, axis=1).astype(np.float64)
        """(3, N): the points in `order`."""

    def __len__(self) -> int:
        return len(self.corners)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.corners)
