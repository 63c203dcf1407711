"""From each class's margin on the Gaussians to one label a point."""

from collections.abc import Callable

import numpy as np

from ...datasets.threads import thread_map
from ..lifting.cells import Cells
from .field import Field
from .surface import link, smooth

_LEAST_REACH = 1.5
"""In spacings of the splat."""
_LEAST_TRUST = 1e-3


def label_points(
    field: Field,
    margin: Callable[[int], np.ndarray],
    class_count: int,
    points: np.ndarray,
    normals: np.ndarray | None,
    radius: float,
    smoothing: float,
) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the class with the largest margin above 0 or else -1, and that margin.

    `margin` gives each Gaussian's votes for a class, less those that it needs. Without normals nothing is smoothed.
    """
    labels, best = np.full(len(points), -1), np.zeros(len(points))
    if not field:
        return labels, best
    # Each class is worked out only around the Gaussians that favour it, so many classes cost little more than few.
    reach = max(radius, _LEAST_REACH * field.spacing)
    cells, means = Cells(points, reach), field.gaussians.means
    regions = [_around(cells, Cells(means[margin(position) > 0], reach)) for position in range(class_count)]
    active = np.zeros(len(points), bool)
    for region in regions:
        active[region] = True
    if not active.any():
        return labels, best
    rows, points = active.cumsum() - 1, points[active].astype(np.float64)
    shares, density = field.at(points)
    trust = np.maximum(np.sqrt(density / np.median(density)), _LEAST_TRUST)
    links = link(points, normals[active]) if normals is not None and smoothing else None

    def margins_in_region(position: int) -> np.ndarray:
        own = rows[regions[position]]
        values = shares[own] @ margin(position) if len(own) else np.zeros(0)
        if links is None or not (values > 0).any():
            return values
        return smooth(values, trust[own], links[own][:, own] * np.float64(smoothing))

    for position, values in enumerate(thread_map(margins_in_region, range(class_count))):
        won = values > best[regions[position]]
        labels[regions[position][won]], best[regions[position][won]] = position, values[won]
    return labels, best


def _around(cells: Cells, marked: Cells) -> np.ndarray:
    """The points of `cells` that lie in a marked cube or next to one."""
    near = cells.tree.sparse_distance_matrix(marked.tree, 1, p=np.inf, output_type="ndarray")["i"]
    chosen = np.bincount(near, minlength=len(cells)) > 0
    return np.sort(cells.order[np.repeat(chosen, np.diff(cells.starts))])
