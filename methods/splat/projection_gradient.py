"""From the sums gathered for each ellipse to the gradients of its Gaussian."""

import numpy as np

from .compiled import inlined, kernel, read_only
from .frustum import camera_numbers, in_camera, jacobian_row
from .painting_gradient import GU, GUU, GUV, GV, GVV, G
from .projection import OPACITY, U_DX, U_DY, V_DX, WHITENING, Projection
from .vectors import Vector, apply, axes_of, cross, dot, mix, row_of, times


def project_backward(
    projection: Projection, means: np.ndarray, quats: np.ndarray, scales: np.ndarray, sums: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The gradients of all means, quats, scales and opacities, and of the image centres (M, 2)."""
    shapes = means.shape, quats.shape, scales.shape, len(means), (len(sums), 2)
    gradients = tuple(np.zeros(shape, np.float32) for shape in shapes)
    geometry = tuple(map(read_only, (means, quats, scales)))
    _unflatten(geometry, camera_numbers(projection.camera), projection.ids, projection.ellipses, sums, gradients)
    return gradients


@inlined
def _combine(rows: tuple[Vector, Vector, Vector], a: Vector) -> Vector:
    return mix(1.0, mix(a[0], rows[0], a[1], rows[1]), a[2], rows[2])


@kernel
def _unflatten(
    geometry: tuple, view: tuple, ids: np.ndarray, ellipses: np.ndarray, sums: np.ndarray, gradients: tuple
) -> None:
    means, quats, scales = geometry
    d_means, d_quats, d_scales, d_opacities, d_centres = gradients
    for index in range(len(ids)):
        row, ellipse, moments = ids[index], ellipses[index], sums[index]
        h, s, k = WHITENING * ellipse[V_DX], WHITENING * ellipse[U_DX], WHITENING * ellipse[U_DY]
        d_opacities[row] = moments[G] / ellipse[OPACITY]
        d_x, d_y = h * moments[GV] + s * moments[GU], k * moments[GU]
        d_centres[index, 0], d_centres[index, 1] = d_x, d_y
        # Twice the gradient of the image covariance [[a, b], [b, c]].
        d_a = h * h * moments[GVV] + 2 * h * s * moments[GUV] + s * s * moments[GUU]
        d_b, d_c = k * (h * moments[GUV] + s * moments[GUU]), k * k * moments[GUU]

        x, y, z = in_camera(view, row_of(means, row))
        nearness = 1 / z
        slope_x, slope_y = x * nearness, y * nearness
        to_x, held_x = jacobian_row(view, 0, slope_x, nearness)
        to_y, held_y = jacobian_row(view, 1, slope_y, nearness)
        axes, scale = axes_of(quats, row), row_of(scales, row)
        local_x, local_y = apply(axes, to_x), apply(axes, to_y)
        d_across, d_down = times(mix(d_a, local_x, d_b, local_y), scale), times(mix(d_b, local_x, d_c, local_y), scale)
        d_scale = mix(1.0, times(d_across, local_x), 1.0, times(d_down, local_y))
        d_to_x, d_to_y = _combine(axes, times(d_across, scale)), _combine(axes, times(d_down, scale))

        d_slope_x = view[2][0] * (d_x - (held_x == slope_x) * nearness * dot(d_to_x, view[0][2]))
        d_slope_y = view[3][0] * (d_y - (held_y == slope_y) * nearness * dot(d_to_y, view[0][2]))
        d_nearness = d_slope_x * slope_x + d_slope_y * slope_y + dot(d_to_x, to_x) + dot(d_to_y, to_y)
        d_mean = _combine(view[0], (d_slope_x * nearness, d_slope_y * nearness, -d_nearness * nearness))

        # The gradient of a small turn is a torque; that of the quaternion q is 2 (0, torque) q / |q|^2.
        torque = mix(1.0, cross(d_to_x, to_x), 1.0, cross(d_to_y, to_y))
        w, vector = np.float64(quats[row, 0]), row_of(quats[:, 1:], row)
        twice = 2 / (w * w + dot(vector, vector) + 1e-100)
        d_vector = mix(twice * w, torque, twice, cross(torque, vector))
        d_quats[row, 0] = -twice * dot(torque, vector)
        for axis in range(3):
            d_means[row, axis], d_scales[row, axis], d_quats[row, axis + 1] = (
                d_mean[axis],
                d_scale[axis],
                d_vector[axis],
            )
