"""PhysGS's way back to 3D: paint each part in its material's colour, fit a splat to that, and read the colours."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ...datasets.errors import SceneFailure
from ...datasets.gaussians import SH_CONSTANT
from ..observers.contract import PartView
from ..training import TrainSettings, trained_splat
from .materials import one_hot
from .part_lifting import SplatLifter
from .shape import Shape, nearest


def refit_materials(
    shape: Shape, views: Sequence[PartView], points: np.ndarray, top: np.ndarray, count: int, training: TrainSettings
) -> np.ndarray:
    """The material at each of `points` in a splat of the recoloured views. `top` is their material before."""
    colours, lifter = palette(count), SplatLifter(shape.gaussians)
    believed = one_hot(top[nearest(points, shape.gaussians.means)], count)

    def recoloured(view: PartView) -> np.ndarray:
        numbers = np.arange(view.parts.max() + 1)
        rows, shares = lifter.shares(view.frame.camera, view.parts, numbers.tolist())
        paint = colours[(shares.T @ believed[rows]).argmax(1)]
        paint[0] = 255
        return paint[view.parts]

    capture = replace(shape.capture, frames=tuple(view.frame for view in views))
    training = training.revised(sh_degree=0)
    fitted = trained_splat(shape.cache, capture, training, images=[recoloured(view) for view in views]).read()
    assert fitted.sh is not None
    lifter, seen = SplatLifter(fitted), np.zeros(len(fitted), bool)
    for view in views:  # The colour of a Gaussian that no view sees was never fitted.
        rows, shares = lifter.shares(view.frame.camera, view.parts > 0, [1])
        seen[rows[shares[:, 0] > 0.5]] = True
    if not seen.any():
        raise SceneFailure("the splat of the recoloured views is empty")
    materials = nearest(colours, 255 * (0.5 + SH_CONSTANT * fitted.sh[seen, 0]))
    return materials[nearest(fitted.means[seen], points)]


def palette(count: int) -> np.ndarray:
    """(count, 3) uint8 colours, each as far as can be from white, black and those before it."""
    levels = np.linspace(0, 255, max(5, int(count ** (1 / 3)) + 2))
    choices = np.array(list(product(levels, repeat=3)))
    gap = np.minimum(np.linalg.norm(choices, axis=1), np.linalg.norm(choices - 255, axis=1))
    chosen = []
    for _ in range(count):
        chosen.append(choices[gap.argmax()])
        gap = np.minimum(gap, np.linalg.norm(choices - chosen[-1], axis=1))
    return np.array(chosen).astype(np.uint8)
