"""From the values that splat files store to Gaussians."""

import numpy as np

from ...gaussians import Gaussians

MAX_GAUSSIANS = 200_000_000
"""For compressed files, whose size says little about their count."""
FLAT_SCALE = 1e-6
"""The thickness given to the discs of 2DGS."""
_LARGEST = 1e15
"""Past this a value's square leaves float32, so it is as harmful as infinity."""


def restore_largest(others: np.ndarray, largest: np.ndarray) -> np.ndarray:
    """Unit quaternions from three components (N, 3), and the index (N,) of the positive one that was left out."""
    a, b, c = np.ascontiguousarray(others.T)
    left_out = np.sqrt(np.maximum(1 - a * a - b * b - c * c, 0))
    choices = [(left_out, a, a, a), (a, left_out, b, b), (b, b, left_out, c), (c, c, c, left_out)]
    return np.stack([np.choose(largest.astype(np.uint8), column) for column in choices], 1)


def _broken_rows(array: np.ndarray) -> np.ndarray | bool:
    if array.min(initial=0) > -_LARGEST and array.max(initial=0) < _LARGEST:
        return False
    return np.logical_not((np.abs(array) < _LARGEST).reshape(len(array), -1).all(1))


def harmless(
    means: np.ndarray, quats: np.ndarray, scales: np.ndarray, opacities: np.ndarray, sh: np.ndarray | None
) -> Gaussians:
    """Keep every row, as labels go by row. One that is not finite becomes invisible, amid the others.

    The arrays are changed in place.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        broken = ~(np.einsum("ij,ij->i", quats, quats) > 0)
        for array in (means, quats, scales, opacities, *([] if sh is None else [sh])):
            broken |= _broken_rows(array)
    if broken.any():
        sound = means[~broken]
        means[broken] = np.median(sound, axis=0) if len(sound) else 0
        quats[broken], scales[broken], opacities[broken] = (1, 0, 0, 0), FLAT_SCALE, 0
        if sh is not None:
            sh[broken] = 0
    return Gaussians(means, quats, scales, opacities, sh)


def activate(
    means: np.ndarray, quats: np.ndarray, log_scales: np.ndarray, logits: np.ndarray, sh: np.ndarray | None
) -> Gaussians:
    """From a trainer's parameters. `log_scales` has two columns for 2DGS."""
    with np.errstate(over="ignore", invalid="ignore"):
        scales, opacities = np.exp(log_scales), 1 / (1 + np.exp(-logits))
    if scales.shape[1] == 2:
        scales = np.pad(scales, ((0, 0), (0, 1)), constant_values=FLAT_SCALE)
    return harmless(means, quats, scales, opacities, sh)
