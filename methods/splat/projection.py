"""Gaussians in space to ellipses in an image."""

import math
from dataclasses import dataclass

import numpy as np

from ...datasets.camera import Camera
from .compiled import inlined, kernel
from .lanes import WIDTH
from .rules import Rules

TILE = WIDTH
NEAR = 0.01
LOW_PASS = 0.3
MIN_ALPHA = 1 / 255
FIELDS = 8
X, Y, V_DX, U_DX, U_DY, OPACITY, REACH, DEPTH = range(FIELDS)
"""An ellipse's fields. At the offset (dx, dy) from (X, Y), alpha = OPACITY x 2 ** -(u^2 + v^2), with
v = V_DX dx and u = U_DX dx + U_DY dy. It falls below MIN_ALPHA where u^2 + v^2 passes REACH."""
WHITENING = 2 * math.log(2)
"""The squared Mahalanobis distance over u^2 + v^2."""

Vector = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Projection:
    camera: Camera
    rules: Rules
    ids: np.ndarray
    """(M,) the rows of the Gaussians that reach the image, ascending."""
    ellipses: np.ndarray
    """(M, FIELDS)."""
    spans: np.ndarray
    """(M, 4) the tiles that each may touch: left, right, top and bottom, with right and bottom left out."""


def project(
    means: np.ndarray, quats: np.ndarray, scales: np.ndarray, opacities: np.ndarray, camera: Camera, rules: Rules
) -> Projection:
    """Project contiguous float32 Gaussians. Those with a field that is not finite are left out."""
    view = camera_numbers(camera)
    ids = np.empty(len(means), np.int32)
    ids = ids[: _in_frustum(read_only(means), view, rules.keep_off_image, ids)]
    ellipses, spans = np.empty((len(ids), FIELDS), np.float32), np.empty((len(ids), 4), np.int32)
    count = _flatten(*map(read_only, (means, quats, scales, opacities)), view, rules.cut_offs, ids, ellipses, spans)
    return Projection(camera, rules, ids[:count], ellipses[:count], spans[:count])


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that Numba types alike for writable and memory-mapped input, so that it compiles once."""
    view = array.view()
    view.flags.writeable = False
    return view


def camera_numbers(camera: Camera) -> tuple:
    """The rotation's rows, the translation, and (focal length, principal point, size) for x and for y."""
    pose, intrinsics = camera.world_to_camera, camera.intrinsics.tolist()
    return (
        tuple(map(tuple, pose[:3, :3].tolist())),
        tuple(pose[:3, 3].tolist()),
        (intrinsics[0][0], intrinsics[0][2], float(camera.width)),
        (intrinsics[1][1], intrinsics[1][2], float(camera.height)),
    )


@inlined
def row_of(array: np.ndarray, row: int) -> Vector:
    return np.float64(array[row, 0]), np.float64(array[row, 1]), np.float64(array[row, 2])


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def mix(s: float, a: Vector, t: float, b: Vector) -> Vector:
    return s * a[0] + t * b[0], s * a[1] + t * b[1], s * a[2] + t * b[2]


@inlined
def times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inlined
def apply(rows: tuple[Vector, Vector, Vector], a: Vector) -> Vector:
    return dot(rows[0], a), dot(rows[1], a), dot(rows[2], a)


@inlined
def in_camera(view: tuple, point: Vector) -> Vector:
    return mix(1.0, apply(view[0], point), 1.0, view[1])


@inlined
def axes_of(quats: np.ndarray, row: int) -> tuple[Vector, Vector, Vector]:
    """A Gaussian's three axes in the world. A zero quaternion stands for no rotation."""
    w, x, y, z = row_of(quats, row) + (np.float64(quats[row, 3]),)  # noqa: RUF005
    s = 2 / (w * w + x * x + y * y + z * z + 1e-100)
    return (
        (1 - s * (y * y + z * z), s * (x * y + w * z), s * (x * z - w * y)),
        (s * (x * y - w * z), 1 - s * (x * x + z * z), s * (y * z + w * x)),
        (s * (x * z + w * y), s * (y * z - w * x), 1 - s * (x * x + y * y)),
    )


@inlined
def jacobian_row(view: tuple, axis: int, slope: float, nearness: float) -> tuple[Vector, float]:
    """How an image coordinate changes with a world position, and the slope (x / z or y / z) that this is taken at.

    As in gsplat, the slope is held within 15% of the image's size beyond its edges.
    """
    focal, principal, size = view[2] if axis == 0 else view[3]
    held = min(max(slope, (-0.15 * size - principal) / focal), (1.15 * size - principal) / focal)
    return mix(focal * nearness, view[0][axis], -focal * nearness * held, view[0][2]), held


@inlined
def _tile_range(centre: float, radius: float, size: float) -> tuple[int, int]:
    low, high = min(max(centre - radius, 0.0), size + TILE), min(max(centre + radius, 0.0), size)
    return int(low / TILE), math.ceil(high / TILE)


@kernel
def _in_frustum(means: np.ndarray, view: tuple, keep_off_image: bool, ids: np.ndarray) -> int:
    (fx, cx, width), (fy, cy, height) = view[2], view[3]
    count = 0
    for row in range(len(means)):
        x, y, z = in_camera(view, row_of(means, row))
        u, v = fx * x + cx * z, fy * y + cy * z
        ids[count] = row
        count += (z > NEAR) & (keep_off_image | ((u >= 0) & (u < width * z) & (v >= 0) & (v < height * z)))
    return count


@kernel
def _flatten(
    means: np.ndarray,
    quats: np.ndarray,
    scales: np.ndarray,
    opacities: np.ndarray,
    view: tuple,
    cut_offs: bool,
    ids: np.ndarray,
    ellipses: np.ndarray,
    spans: np.ndarray,
) -> int:
    (fx, cx, width), (fy, cy, height) = view[2], view[3]
    count = 0
    for index in range(len(ids)):
        row = ids[index]
        opacity = opacities[row]
        x, y, z = in_camera(view, row_of(means, row))
        nearness = 1 / z
        axes, scale = axes_of(quats, row), row_of(scales, row)
        across = times(apply(axes, jacobian_row(view, 0, x * nearness, nearness)[0]), scale)
        down = times(apply(axes, jacobian_row(view, 1, y * nearness, nearness)[0]), scale)
        a, b, c = dot(across, across) + LOW_PASS, dot(across, down), dot(down, down) + LOW_PASS
        normal = cross(across, down)
        determinant = dot(normal, normal) + LOW_PASS * (a + c - LOW_PASS)  # a c - b^2 would cancel for a needle.
        x, y = fx * x * nearness + cx, fy * y * nearness + cy
        if cut_offs:
            reach = math.log2(np.float32(opacity / MIN_ALPHA)) + 1e-3
            half_width, half_height = math.sqrt(WHITENING * reach * a), math.sqrt(WHITENING * reach * c)
        else:
            reach = math.inf
            half_width = half_height = np.ceil(3 * math.sqrt((a + c) / 2 + math.sqrt((a - c) ** 2 / 4 + b * b)))
        if not (opacity > 0 and reach > 0 and determinant + abs(x) + abs(y) + z < math.inf):
            continue
        left, right = _tile_range(x, half_width, width)
        top, bottom = _tile_range(y, half_height, height)
        u_dy = math.sqrt(a / (WHITENING * determinant))
        fields = (x, y, 1 / math.sqrt(WHITENING * a), -u_dy * b / a, u_dy, np.float64(opacity), reach, z)
        for field in range(FIELDS):
            ellipses[count, field] = fields[field]
        spans[count, 0], spans[count, 1], spans[count, 2], spans[count, 3] = left, right, top, bottom
        ids[count] = row
        count += (left < right) & (top < bottom)
    return count
