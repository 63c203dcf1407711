"""Similarity transforms: taking them apart, and moving points and Gaussians by them."""

import math
from typing import Any

import numpy as np

from ..gaussians import Gaussians


def split_similarity(given: Any) -> tuple[float, np.ndarray, np.ndarray]:
    """The scale, exact rotation and shift of a 4 x 4 or 3 x 4 matrix. A ValueError says what else it is."""
    try:
        matrix = np.array(given, np.float64)
    except (ValueError, TypeError, OverflowError):
        matrix = np.empty(0)
    if matrix.shape not in ((4, 4), (3, 4), (16,), (12,)) or not (np.abs(matrix) < 1e30).all():
        raise ValueError("must be a 4 x 4 or 3 x 4 matrix of finite numbers")
    matrix = matrix.reshape(-1, 4)
    if len(matrix) == 4 and np.abs(matrix[3] - (0, 0, 0, 1)).max() > 1e-5:
        raise ValueError("must end in the row 0 0 0 1; is it transposed?")
    left, stretches, right = np.linalg.svd(matrix[:3, :3])
    if not stretches[2] > 0.995 * stretches[0]:
        raise ValueError("is not a rotation with one scale: it shears, or scales the axes differently")
    if np.linalg.det(rotation := left @ right) < 0:
        raise ValueError("is a mirror image, not a rotation")
    return float(stretches.mean()), rotation, matrix[:3, 3]


def transform_points(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def _real_harmonics(degree: int, directions: np.ndarray) -> np.ndarray:
    """One band of the basis that splats use, (directions, 2 degree + 1). It keeps the Condon-Shortley sign."""
    from scipy.special import lpmv

    x, y, z = directions.T
    azimuth, columns = np.arctan2(y, x), []
    for order in range(-degree, degree + 1):
        m = abs(order)
        norm = math.sqrt((2 if m else 1) * math.factorial(degree - m) / math.factorial(degree + m))
        columns.append(norm * lpmv(m, degree, z) * (np.sin if order < 0 else np.cos)(m * azimuth))
    return math.sqrt((2 * degree + 1) / (4 * math.pi)) * np.stack(columns, 1)


def _rotate_sh(sh: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """A rotation mixes each band within itself, so a fit on a few directions is exact."""
    count = sh.shape[1]
    directions = np.random.default_rng(0).normal(size=(8 * count, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    mixing = np.eye(count)
    for degree in range(1, math.isqrt(count)):
        band = slice(degree**2, (degree + 1) ** 2)
        turned, plain = _real_harmonics(degree, directions @ rotation.T), _real_harmonics(degree, directions)
        mixing[band, band] = np.linalg.lstsq(turned, plain)[0]
    return (sh.reshape(len(sh), 3 * count) @ np.kron(mixing.T, np.eye(3)).astype(np.float32)).reshape(sh.shape)


def transform_gaussians(gaussians: Gaussians, matrix: np.ndarray) -> Gaussians:
    """Move means, scales, rotations and view-dependent colours by a similarity."""
    from scipy.spatial.transform import Rotation

    scale, rotation, shift = split_similarity(matrix)
    w, x, y, z = Rotation.from_matrix(rotation).as_quat(scalar_first=True)
    premultiply = np.array([[w, -x, -y, -z], [x, w, -z, y], [y, z, w, -x], [z, -y, x, w]], np.float32)
    return Gaussians(
        gaussians.means @ (scale * rotation.T) + shift,
        gaussians.quats @ premultiply.T,
        gaussians.scales * scale,
        gaussians.opacities,
        None if gaussians.sh is None else _rotate_sh(gaussians.sh, rotation),
    )
