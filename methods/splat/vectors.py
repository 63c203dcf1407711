"""Vectors of three numbers inside kernels, as tuples of float64."""

import numpy as np

from .compiled import inlined

Vector = tuple[float, float, float]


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
def axes_of(quats: np.ndarray, row: int) -> tuple[Vector, Vector, Vector]:
    """A Gaussian's three axes in the world."""
    return rotated_axes(np.float64(quats[row, 0]), row_of(quats[:, 1:], row))


@inlined
def rotated_axes(w: float, vector: Vector) -> tuple[Vector, Vector, Vector]:
    """The axes that a quaternion of any length gives. Zero stands for no rotation."""
    x, y, z = vector
    s = 2 / (w * w + x * x + y * y + z * z + 1e-100)
    return (
        (1 - s * (y * y + z * z), s * (x * y + w * z), s * (x * z - w * y)),
        (s * (x * y - w * z), 1 - s * (x * x + z * z), s * (y * z + w * x)),
        (s * (x * z + w * y), s * (y * z - w * x), 1 - s * (x * x + y * y)),
    )
