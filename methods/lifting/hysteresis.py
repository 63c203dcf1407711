"""Stage 5: keep the anchors, and the weaker candidates that are linked to one."""

from functools import cached_property

import numpy as np

from ..splat.compiled import kernel
from .cells import Cells
from .contract import Members


class Links:
    """How the Gaussians that score at least `floor` hang together, at every threshold from there up.

    Dense splats have billions of pairs within the radius. But in a cube whose diagonal is the radius all are
    linked, so it is enough to know, for each two nearby cubes, the highest threshold at which a link joins them.
    """

    def __init__(self, means: np.ndarray, scores: np.ndarray, floor: float, radius: float) -> None:
        candidates = np.flatnonzero(scores >= floor)
        candidates = candidates[np.argsort(-scores[candidates], kind="stable")]
        self.floor, self._radius = floor, radius
        self._cells = Cells(means[candidates], radius / np.sqrt(3))
        self._indices = candidates[self._cells.order]
        self._scores = scores[self._indices].astype(np.float64)

    def select(self, high: float, low: float) -> Members:
        """Those that score `high`, and those that score `low` and are connected to one of them."""
        keep = self._scores >= low
        if low < high and keep.any():
            starts, (pairs, levels) = self._cells.starts, self._joins
            roots = np.arange(len(self._cells))
            _unite(pairs[: np.count_nonzero(levels >= low)], roots, np.zeros(len(pairs), bool))
            anchored = np.zeros(len(roots), bool)
            anchored[roots[self._scores[starts[:-1]] >= high]] = True
            keep &= np.repeat(anchored[roots], np.diff(starts))
        kept = np.flatnonzero(keep)
        return Members(self._indices[kept], self._scores[kept])

    @cached_property
    def _joins(self) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of cells and the thresholds at which they part, the highest first."""
        cells = self._cells
        pairs = np.ascontiguousarray(cells.tree.query_pairs(2, p=np.inf, output_type="ndarray"))
        lows, highs = (bound.reduceat(cells.axes, cells.starts[:-1], axis=1) for bound in (np.minimum, np.maximum))
        levels = np.full(len(pairs), -np.inf)
        _join_levels(cells.axes, self._scores, cells.starts, lows, highs, pairs, self._radius**2, levels)
        joined = np.flatnonzero(levels >= self.floor)
        best_first = joined[np.argsort(-levels[joined])]
        # A forest of the best joins has the same components at every threshold, and far fewer edges.
        _unite(pairs[best_first], np.arange(len(cells)), needed := np.zeros(len(best_first), bool))
        return pairs[best_first[needed]], levels[best_first[needed]]


@kernel
def _unite(pairs: np.ndarray, roots: np.ndarray, needed: np.ndarray) -> None:
    """Union-find, for which SciPy would rebuild a sparse graph each time. Marks the pairs that joined two sets."""
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        while roots[one] != one or roots[other] != other:
            roots[one], roots[other] = roots[roots[one]], roots[roots[other]]
            one, other = roots[one], roots[other]
        needed[pair] = one != other
        roots[max(one, other)] = min(one, other)
    for cell in range(len(roots)):  # Each points to an earlier one, which is done.
        roots[cell] = roots[roots[cell]]


@kernel
def _join_levels(
    axes: np.ndarray,
    scores: np.ndarray,
    starts: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    pairs: np.ndarray,
    reach: float,
    levels: np.ndarray,
) -> None:
    """For each pair of cells, the best weaker end of a link. Scores fall within a cell, so both loops stop early."""
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        for i in range(starts[one], starts[one + 1]):
            if min(scores[i], scores[starts[other]]) <= levels[pair]:
                break
            to_box = 0.0
            for axis in range(3):
                to_box += max(lows[axis, other] - axes[axis, i], axes[axis, i] - highs[axis, other], 0.0) ** 2
            if to_box > reach:
                continue
            for j in range(starts[other], starts[other + 1]):
                if scores[j] <= levels[pair]:
                    break
                dx, dy, dz = axes[0, i] - axes[0, j], axes[1, i] - axes[1, j], axes[2, i] - axes[2, j]
                if dx * dx + dy * dy + dz * dz <= reach:
                    levels[pair] = min(scores[i], scores[j])
                    break
