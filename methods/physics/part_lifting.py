"""Which points lie in which parts of a view."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from ...datasets.camera import Camera
from ...datasets.gaussians import Gaussians
from ..splat import accumulate_evidence
from .views import ShapeView

Shares = tuple[np.ndarray, np.ndarray]
"""The indices of the points that a view sees, and the share (seen, parts) of each that lies in each part."""

_LEAST_LIGHT = 0.1
"""A view sees a Gaussian that keeps this much of the weight that it would have with nothing in front."""
_BLUR = 0.3
"""The variance, in square pixels, that the rasteriser adds."""


class SplatLifter:
    """Shares by the transpose of rendering: the part of a Gaussian's weight that falls on each part."""

    def __init__(self, gaussians: Gaussians) -> None:
        self._gaussians = gaussians
        x, y, z = gaussians.scales.T
        # This times a direction has the length of the product of the two deviations seen from there.
        axes = Rotation.from_quat(gaussians.quats, scalar_first=True).as_matrix().astype(np.float32)
        self._outline = axes.transpose(0, 2, 1) * np.stack([y * z, x * z, x * y], 1)[:, :, None]

    def shares(self, camera: Camera, parts: np.ndarray, numbers: Sequence[int]) -> Shares:
        view = camera, parts, np.ones(parts.shape, np.float32)
        evidence = accumulate_evidence(self._gaussians, [view], numbers, "gsplat", all_views_vote=True)
        weight = evidence.target[:, 0] + evidence.other[:, 0]
        rows = np.flatnonzero(weight > 0)
        rows = rows[weight[rows] >= _LEAST_LIGHT * self._unhidden_weight(camera, rows)]
        return rows, evidence.target[rows] / weight[rows, None]

    def _unhidden_weight(self, camera: Camera, rows: np.ndarray) -> np.ndarray:
        offsets = self._gaussians.means[rows] - camera.centre.astype(np.float32)
        outline = np.einsum("nij,nj->ni", self._outline[rows], offsets)
        depth = offsets @ camera.world_to_camera[2, :3]
        area = np.sqrt(np.einsum("ni,ni->n", outline, outline)) / depth**3 * np.prod(camera.intrinsics.diagonal())
        return 2 * np.pi * self._gaussians.opacities[rows] * (area + _BLUR)


def projected_shares(
    points: np.ndarray, view: ShapeView, tolerance: float, parts: np.ndarray, numbers: Sequence[int]
) -> Shares:
    """Shares by a depth test: a visible point lies wholly in the part at its pixel."""
    rows, pixels = view.sees(points, tolerance)
    return rows, parts[pixels[:, 1], pixels[:, 0], None] == np.array(numbers)


def votes(shares: np.ndarray) -> np.ndarray:
    """A whole vote for the part that holds the most of each point."""
    return (shares.argmax(1)[:, None] == np.arange(shares.shape[1])) & (shares > 0)
