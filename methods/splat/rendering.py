"""Pictures of a splat, under gsplat's rules."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...datasets.camera import Camera
from ...datasets.errors import InputError
from ...datasets.gaussians import Gaussians
from .devices import Device, device_for
from .painting import paint
from .projection import project
from .rules import GSPLAT
from .shading import degree_of, shade

_GSPLAT_MAX_DEGREE = 4


@dataclass(frozen=True, eq=False)
class Picture:
    colour: np.ndarray
    """(H, W, channels) float32 over the background, not clipped."""
    depth: np.ndarray
    """(H, W) the weighted mean of the centres' z-depths, 0 where nothing is seen."""
    alpha: np.ndarray
    """(H, W) the sum of the weights."""


def render(
    gaussians: Gaussians,
    camera: Camera,
    *,
    colours: np.ndarray | None = None,
    background: ArrayLike = 0.0,
    device: Device = "auto",
) -> Picture:
    """Draw the splat in its colours, or in `colours` (N, channels). Give one `background`, or one a channel."""
    colours = _checked_colours(gaussians, colours)
    channels, background = colours.shape[-1], np.asarray(background, np.float32)
    if background.shape not in ((), (channels,)):
        raise InputError(f"background must be one number or {channels}, not an array of the shape {background.shape}")
    fits_gsplat = len(gaussians) and (colours.ndim == 2 or degree_of(colours) <= _GSPLAT_MAX_DEGREE)
    if device_for(GSPLAT, device) == "cuda" and fits_gsplat:
        from .cuda import draw

        planes = draw(gaussians, camera, colours)
    else:
        planes = _draw(gaussians, camera, colours)
    depth, alpha = planes[-2], planes[-1].copy()
    colour = planes[:-2] + (1 - alpha) * background.reshape(-1, 1, 1)
    return Picture(np.ascontiguousarray(colour.transpose(1, 2, 0)), depth / np.maximum(alpha, 1e-10), alpha)


def _draw(gaussians: Gaussians, camera: Camera, colours: np.ndarray) -> np.ndarray:
    """(channels + 2, H, W): the weighted sums of the colours, of the depths and of 1."""
    projection = project(gaussians.means, gaussians.quats, gaussians.scales, gaussians.opacities, camera, GSPLAT)
    values = np.ones((len(projection.ids), colours.shape[-1] + 2), np.float32)
    values[:, :-2] = shade(projection, gaussians.means, colours) if colours.ndim == 3 else colours[projection.ids]
    values[:, -2] = projection.depths
    return paint(projection, values)[0][:, : camera.height, : camera.width]


def _checked_colours(gaussians: Gaussians, colours: np.ndarray | None) -> np.ndarray:
    if colours is None:
        if gaussians.sh is None or len(gaussians.sh) != len(gaussians):
            raise InputError("the Gaussians have no colours: give each of them `sh`, or pass `colours`")
        return gaussians.sh
    colours = np.ascontiguousarray(colours, np.float32)
    if colours.ndim != 2 or len(colours) != len(gaussians):
        raise InputError(f"colours must have the shape ({len(gaussians)}, channels), not {colours.shape}")
    if not np.isfinite(colours).all():
        raise InputError("colours must be finite")
    return colours
