"""A camera inside kernels, and the Gaussians whose centres it can see."""

import numpy as np

from ...datasets.camera import Camera
from .compiled import inlined, kernel, read_only
from .vectors import Vector, apply, mix

NEAR = 0.01
_BATCH = 2048


def camera_numbers(camera: Camera) -> tuple:
    """The rotation's rows, the translation, and (focal length, principal point, size) for x and for y."""
    pose, intrinsics = camera.world_to_camera, camera.intrinsics.tolist()
    return (
        tuple(map(tuple, pose[:3, :3].tolist())),
        tuple(pose[:3, 3].tolist()),
        (intrinsics[0][0], intrinsics[0][2], float(camera.width)),
        (intrinsics[1][1], intrinsics[1][2], float(camera.height)),
    )


def in_frustum(means: np.ndarray, view: tuple, keep_off_image: bool) -> np.ndarray:
    """The rows, ascending, of the centres beyond the near plane and, unless all those are kept, inside the image."""
    ids = np.empty(len(means), np.int32)
    return ids[: _cull(read_only(means).ravel(), view, keep_off_image, np.empty(_BATCH, np.int32), ids)]


@inlined
def in_camera(view: tuple, point: Vector) -> Vector:
    return mix(1.0, apply(view[0], point), 1.0, view[1])


@inlined
def jacobian_row(view: tuple, axis: int, slope: float, nearness: float) -> tuple[Vector, float]:
    """How an image coordinate changes with a world position, and the slope (x / z or y / z) that this is taken at.

    As in gsplat, the slope is held within 15% of the image's size beyond its edges.
    """
    focal, principal, size = view[2] if axis == 0 else view[3]
    held = min(max(slope, (-0.15 * size - principal) / focal), (1.15 * size - principal) / focal)
    return mix(focal * nearness, view[0][axis], -focal * nearness * held, view[0][2]), held


@kernel
def _cull(coordinates: np.ndarray, view: tuple, keep_off_image: bool, inside: np.ndarray, ids: np.ndarray) -> int:
    (fx, cx, width), (fy, cy, height) = view[2], view[3]
    count = 0
    for first in range(0, len(ids), _BATCH):
        batch, size = coordinates[3 * first :], min(_BATCH, len(ids) - first)
        for index in range(size):  # On its own, this loop is vectorised.
            x, y, z = in_camera(view, (batch[3 * index], batch[3 * index + 1], batch[3 * index + 2]))
            u, v = fx * x + cx * z, fy * y + cy * z
            inside[index] = (z > NEAR) & (keep_off_image | ((u >= 0) & (u < width * z) & (v >= 0) & (v < height * z)))
        for index in range(size):
            ids[np.uintp(count)] = first + index
            count += inside[index]
    return count
