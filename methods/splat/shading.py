"""View-dependent colour from spherical harmonics of any degree, and its gradient."""

import math
from functools import cache

import numpy as np

from ...datasets.errors import InputError
from ...datasets.gaussians import SH_CONSTANT
from .compiled import inlined, kernel, read_only
from .projection import Projection
from .vectors import Vector, dot, mix, row_of


def shade(projection: Projection, means: np.ndarray, sh: np.ndarray) -> np.ndarray:
    """(M, 3) colours, floored at 0."""
    colours = np.empty((len(projection.ids), 3), np.float32)
    _shade(projection.ids, *_inputs(projection, means, sh), colours)
    return colours


def shade_backward(
    projection: Projection, means: np.ndarray, sh: np.ndarray, d_colours: np.ndarray, d_means: np.ndarray
) -> np.ndarray:
    """The gradient of `sh`; that of the means is added to `d_means`. `d_colours` is 0 where a colour was floored."""
    d_sh = np.zeros(sh.shape, np.float32)
    _shade_backward(projection.ids, *_inputs(projection, means, sh), d_colours, d_means, d_sh)
    return d_sh


def degree_of(sh: np.ndarray) -> int:
    if sh.ndim != 3 or sh.shape[2] != 3 or not sh.shape[1] or math.isqrt(sh.shape[1]) ** 2 != sh.shape[1]:
        raise InputError(f"sh must have the shape (Gaussians, (degree + 1) ** 2, 3), not {tuple(sh.shape)}")
    return math.isqrt(sh.shape[1]) - 1


def _inputs(projection: Projection, means: np.ndarray, sh: np.ndarray) -> tuple:
    eye, factors = tuple(projection.camera.centre.tolist()), _recurrence(degree_of(sh))
    return read_only(means), read_only(sh), eye, factors, np.empty((sh.shape[1], 4))


@cache
def _recurrence(degree: int) -> np.ndarray:
    """For the normalised Legendre polynomials in z of order m: their first value at [m, m], then two factors each."""
    factors, first = np.zeros((degree + 1, degree + 1, 2)), SH_CONSTANT
    for m in range(degree + 1):
        factors[m, m, 0] = first * (math.sqrt(2) if m else 1)
        first *= -math.sqrt((2 * m + 3) / (2 * m + 2))
        for n in range(m + 1, degree + 1):
            factors[m, n] = 4 * n * n - 1, (2 * n + 1) * ((n - 1) ** 2 - m * m) / (2 * n - 3)
            factors[m, n] = np.sqrt(factors[m, n] / (n * n - m * m))
    return factors


@inlined
def _evaluate(offset: Vector, factors: np.ndarray, basis: np.ndarray) -> tuple[Vector, float]:
    """Fill `basis` with each harmonic's three derivatives and its value. Returns the direction and 1 / length."""
    nearness = 1 / math.sqrt(dot(offset, offset))
    x, y, z = offset[0] * nearness, offset[1] * nearness, offset[2] * nearness
    cos, sin, last_cos, last_sin = 1.0, 0.0, 0.0, 0.0  # The parts of (x + iy) ** m and of the power before.
    for m in range(len(factors)):
        value, slope, last_value, last_slope = factors[m, m, 0], 0.0, 0.0, 0.0
        for n in range(m, len(factors)):
            if n > m:
                a, b = factors[m, n, 0], factors[m, n, 1]
                slope, last_slope = a * (value + z * slope) - b * last_slope, slope
                value, last_value = a * z * value - b * last_value, value
            odd, even = basis[n * n + n - m], basis[n * n + n + m]
            odd[0], odd[1], odd[2], odd[3] = value * m * last_sin, value * m * last_cos, slope * sin, value * sin
            even[0], even[1], even[2], even[3] = value * m * last_cos, -value * m * last_sin, slope * cos, value * cos
        cos, sin, last_cos, last_sin = x * cos - y * sin, x * sin + y * cos, cos, sin
    return (x, y, z), nearness


@kernel
def _shade(
    ids: np.ndarray,
    means: np.ndarray,
    sh: np.ndarray,
    eye: Vector,
    factors: np.ndarray,
    basis: np.ndarray,
    colours: np.ndarray,
) -> None:
    for index in range(len(ids)):
        row, colour = ids[index], (0.5, 0.5, 0.5)
        _evaluate(mix(1.0, row_of(means, row), -1.0, eye), factors, basis)
        for term in range(len(basis)):
            colour = mix(1.0, colour, basis[term, 3], row_of(sh[row], term))
        for channel in range(3):
            colours[index, channel] = colour[channel] if 0 < colour[channel] < 1e30 else 0


@kernel
def _shade_backward(
    ids: np.ndarray,
    means: np.ndarray,
    sh: np.ndarray,
    eye: Vector,
    factors: np.ndarray,
    basis: np.ndarray,
    d_colours: np.ndarray,
    d_means: np.ndarray,
    d_sh: np.ndarray,
) -> None:
    for index in range(len(ids)):
        row, d_colour, d_direction = ids[index], row_of(d_colours, index), (0.0, 0.0, 0.0)
        direction, nearness = _evaluate(mix(1.0, row_of(means, row), -1.0, eye), factors, basis)
        for term in range(len(basis)):
            d_direction = mix(1.0, d_direction, dot(d_colour, row_of(sh[row], term)), row_of(basis, term))
            for channel in range(3):
                d_sh[row, term, channel] = basis[term, 3] * d_colour[channel]
        d_mean = mix(nearness, d_direction, -nearness * dot(d_direction, direction), direction)
        for axis in range(3):
            d_means[row, axis] += d_mean[axis]
