"""From each class's margin on the Gaussians to one label a vertex."""

from collections.abc import Callable, Iterable

import numpy as np

from ...datasets.threads import thread_map
from ..lifting.cells import Cells
from ..lifting.contract import Members
from .field import Field
from .surface import Patches, link, smooth

_PATCH_SIZE = 0.25
_LEAST_REACH = 1.5
"""Both in spacings."""
_LEAST_TRUST = 1e-3


def to_surface(
    field: Field,
    margin: Callable[[int], np.ndarray],
    class_count: int,
    mesh: tuple[np.ndarray, np.ndarray],
    radius: float,
    smoothing: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's class or -1, and its score. `margin` gives a class's votes less those that it needs."""
    patches = Patches.of(*mesh, _PATCH_SIZE * field.spacing)
    reach = max(radius, _LEAST_REACH * field.spacing)
    # Each class is worked out only around the Gaussians that favour it, so many classes cost little more than few.
    origin = patches.points.min(axis=0)
    cells, means = Cells(patches.points - origin, reach), field.gaussians.means
    regions = [_around(cells, (means[margin(at) > 0] - origin) / reach) for at in range(class_count)]
    active = np.zeros(len(patches.points), bool)
    for region in regions:
        active[region] = True
    if not active.any():
        return compete([], len(patches.of_vertex))
    rows, points = active.cumsum() - 1, patches.points[active]
    shares, density = field.at(points)
    trust = np.maximum(np.sqrt(density / np.median(density)), _LEAST_TRUST)
    links = link(points, patches.normals[active]) * smoothing if smoothing else None

    def claim(position: int) -> Members:
        region = regions[position]
        own = rows[region]
        values = shares[own] @ margin(position) if len(own) else np.zeros(0)
        if links is not None and (values > 0).any():
            values = smooth(values, trust[own], links[own][:, own].astype(np.float64))
        return Members(region, values)

    labels, scores = compete(thread_map(claim, range(class_count)), len(active))
    return labels[patches.of_vertex], scores[patches.of_vertex]


def compete(claims: Iterable[Members], count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each item, the class with the highest score above 0 or else -1, and that score."""
    labels, best = np.full(count, -1), np.zeros(count)
    for position, (indices, scores) in enumerate(claims):
        won = scores > best[indices]
        labels[indices[won]], best[indices[won]] = position, scores[won]
    return labels, best


def _around(cells: Cells, places: np.ndarray) -> np.ndarray:
    """The points in, or next to, the cubes that hold these places. Places are in units of the cubes' size."""
    near = cells.tree.sparse_distance_matrix(Cells(places, 1).tree, 1, p=np.inf, output_type="ndarray")["i"]
    chosen = np.bincount(near, minlength=len(cells)) > 0
    return np.sort(cells.order[np.repeat(chosen, np.diff(cells.starts))])
