"""Gaussians in space to ellipses in an image."""

import math
from dataclasses import dataclass

import numpy as np

from ...datasets.camera import Camera
from .compiled import inlined, kernel, read_only
from .frustum import camera_numbers, in_camera, in_frustum, jacobian_row
from .lanes import WIDTH, exp2, load, prefetch, store
from .memory import aligned
from .rules import Rules
from .vectors import Vector, apply, cross, dot, rotated_axes, times

TILE = WIDTH
ROWS = TILE // 2
"""Pixels are composited in blocks of this many rows: half a tile."""
LOW_PASS = 0.3
MIN_ALPHA = 1 / 255
FIELDS = 8
X, Y, V_DX, U_DX, U_DY, OPACITY, REACH, BEND = range(FIELDS)
"""An ellipse's fields. At the offset (dx, dy) from (X, Y), alpha = OPACITY x 2 ** -(u^2 + v^2), with
v = V_DX dx and u = U_DX dx + U_DY dy. It falls below MIN_ALPHA where u^2 + v^2 passes REACH. BEND is 2 ** -U_DY^2."""
WHITENING = 2 * math.log(2)
"""The squared Mahalanobis distance over u^2 + v^2."""

# A batch is a flat table with a line for each number of its Gaussians, and then for each number of their ellipses.
_BATCH = 9 * WIDTH
_MEAN, _QUAT, _SCALE, _ELLIPSE = 0, 3, 7, 10
_SPAN = _ELLIPSE + FIELDS
_DEPTH = _SPAN + 4


@dataclass(frozen=True, eq=False)
class Projection:
    camera: Camera
    rules: Rules
    ids: np.ndarray
    """(M,) the rows of the Gaussians that reach the image, ascending."""
    ellipses: np.ndarray
    """(M, FIELDS)."""
    depths: np.ndarray
    """(M,) the z-depths of the centres."""
    spans: np.ndarray
    """(M, 4) the blocks that each may touch, or the tiles if there are no cut-offs: left, right, top and bottom, with
    right and bottom left out."""


def project(
    means: np.ndarray, quats: np.ndarray, scales: np.ndarray, opacities: np.ndarray, camera: Camera, rules: Rules
) -> Projection:
    """Project contiguous float32 Gaussians. Those with a field that is not finite are left out."""
    view = camera_numbers(camera)
    ids = in_frustum(means, view, rules.keep_off_image)
    results = ids, aligned(len(ids), FIELDS), np.empty(len(ids), np.float32), np.empty((len(ids), 4), np.int32)
    geometry = tuple(map(read_only, (means, quats, scales, opacities)))
    count = _project(geometry, view, rules.cut_offs, aligned((_DEPTH + 1) * _BATCH), results)
    return Projection(camera, rules, *(result[:count] for result in results))


@kernel
def _project(geometry: tuple, view: tuple, cut_offs: bool, batch: np.ndarray, results: tuple) -> int:
    """Copying a batch in and out apart from the arithmetic lets LLVM vectorise that."""
    ids, ellipses, depths, spans = results
    count = 0
    for first in range(0, len(ids), _BATCH):
        size = min(_BATCH, len(ids) - first)
        rows = ids[first:]
        for index in range(size):
            _fetch(geometry, rows[index], rows[np.uintp(min(index + 32, len(rows) - 1))], cut_offs, batch, index)
        for index in range(size):
            _flatten(view, cut_offs, batch, index)
        for index in range(0, size, WIDTH):
            u_dy = load(batch, _at(_ELLIPSE + U_DY, index))
            store(batch, _at(_ELLIPSE + BEND, index), exp2(0 - u_dy * u_dy, 0))
        for index in range(size):
            to = np.uintp(count)
            ids[to], depths[to] = rows[index], batch[_at(_DEPTH, index)]
            for field in range(FIELDS):
                ellipses[to, field] = batch[_at(_ELLIPSE + field, index)]
            for side in range(4):
                spans[to, side] = batch[_at(_SPAN + side, index)]
            count += depths[to] > 0
    return count


@inlined
def _fetch(geometry: tuple, row: int, ahead: int, cut_offs: bool, batch: np.ndarray, index: int) -> None:
    means, quats, scales, opacities = geometry
    prefetch(means, 3 * ahead)
    prefetch(quats, 4 * ahead)
    prefetch(scales, 3 * ahead)
    prefetch(opacities, ahead)
    at = np.uintp(row)
    for axis in range(3):
        batch[_at(_MEAN + axis, index)] = means[at, axis]
        batch[_at(_SCALE + axis, index)] = scales[at, axis]
    for part in range(4):
        batch[_at(_QUAT + part, index)] = quats[at, part]
    reach = math.log2(opacities[at] * np.float32(1 / MIN_ALPHA)) + 1e-3 if cut_offs else math.inf
    batch[_at(_ELLIPSE + OPACITY, index)], batch[_at(_ELLIPSE + REACH, index)] = opacities[at], reach


@inlined
def _at(line: int, index: int) -> np.uintp:
    return np.uintp(line * _BATCH + index)


@inlined
def _vector(batch: np.ndarray, line: int, index: int) -> Vector:
    x, y, z = batch[_at(line, index)], batch[_at(line + 1, index)], batch[_at(line + 2, index)]
    return np.float64(x), np.float64(y), np.float64(z)


@inlined
def _flatten(view: tuple, cut_offs: bool, batch: np.ndarray, index: int) -> None:
    """Work out one ellipse of a batch. Its depth is 0 if it counts for nothing."""
    (fx, cx, width), (fy, cy, height) = view[2], view[3]
    opacity, reach = batch[_at(_ELLIPSE + OPACITY, index)], batch[_at(_ELLIPSE + REACH, index)]
    axes = rotated_axes(np.float64(batch[_at(_QUAT, index)]), _vector(batch, _QUAT + 1, index))
    scale = _vector(batch, _SCALE, index)
    x, y, z = in_camera(view, _vector(batch, _MEAN, index))
    nearness = 1 / z
    across = times(apply(axes, jacobian_row(view, 0, x * nearness, nearness)[0]), scale)
    down = times(apply(axes, jacobian_row(view, 1, y * nearness, nearness)[0]), scale)
    a, b, c = dot(across, across) + LOW_PASS, dot(across, down), dot(down, down) + LOW_PASS
    normal = cross(across, down)
    determinant = dot(normal, normal) + LOW_PASS * (a + c - LOW_PASS)  # a c - b^2 would cancel for a needle.
    x, y = fx * x * nearness + cx, fy * y * nearness + cy
    if cut_offs:
        half_width, half_height = math.sqrt(WHITENING * reach * a), math.sqrt(WHITENING * reach * c)
    else:
        half_width = half_height = np.ceil(3 * math.sqrt((a + c) / 2 + math.sqrt((a - c) * (a - c) / 4 + b * b)))
    left, right = _cells(x, half_width, width, TILE)
    top, bottom = _cells(y, half_height, height, ROWS if cut_offs else TILE)
    sound = (opacity > 0) & (reach > 0) & (determinant + abs(x) + abs(y) + z < math.inf)
    v_dx, u_dy = 1 / math.sqrt(WHITENING * a), math.sqrt(a / (WHITENING * determinant))
    for field, value in ((X, x), (Y, y), (V_DX, v_dx), (U_DX, -u_dy * b / a), (U_DY, u_dy)):
        batch[_at(_ELLIPSE + field, index)] = value
    for side, cell in enumerate((left, right, top, bottom)):
        batch[_at(_SPAN + side, index)] = cell
    batch[_at(_DEPTH, index)] = z if sound & (left < right) & (top < bottom) else 0.0


@inlined
def _cells(centre: float, radius: float, size: float, cell: int) -> tuple[float, float]:
    low, high = min(max(centre - radius, 0.0), size + TILE), min(max(centre + radius, 0.0), size)
    return np.floor(low * (1 / cell)), np.ceil(high * (1 / cell))
