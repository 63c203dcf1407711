"""Stop a splat that is not in its cameras' frame, where there is no mesh to hold it against."""

import numpy as np
from scipy.ndimage import binary_dilation, binary_erosion

from ...datasets.capture import Capture, Frame
from ...datasets.errors import InputError
from ...datasets.gaussians import Gaussians
from ...datasets.splat_file import SplatFile
from ..splat import render

_VIEWS, _LONG_SIDE = 12, 160
_LEAST_COVER, _LEAST_CORRELATION = 0.002, 0.5


def check_splat_in_view(splat: SplatFile, capture: Capture) -> None:
    """A splat in the right frame looks like the photos wherever it covers them."""
    gaussians, frames = splat.read(), capture.frames[:: -(-len(capture.frames) // _VIEWS)]
    if gaussians.sh is None or not np.ptp(gaussians.sh[:, 0], axis=0).any():
        return
    correlation = float(np.median([_correlation(gaussians, frame) for frame in frames]))
    if correlation >= _LEAST_CORRELATION:
        return
    cloud = capture.points()
    target, name = (cloud[0], "points") if cloud else (np.array([one.centre for one in capture.cameras]), "cameras")
    (centre, size), (own_centre, own_size) = _extent(target), _extent(gaussians.means)
    raise InputError(
        f"{splat.path} is not aligned with its cameras: drawn from them, it correlates {correlation:.2f} with the "
        f"photos, and {_LEAST_CORRELATION} is needed. Its centre is {np.linalg.norm(own_centre - centre):.3g} from "
        f"that of the {name}, and its size is {own_size:.3g} to their {size:.3g}. nerfstudio and gsplat train in a "
        "normalised world by default: undo that with `splat: {path, dataparser}` or `splat: {path, transform}`"
    )


def _correlation(gaussians: Gaussians, frame: Frame) -> float:
    frame = frame.shrunk_to(_LONG_SIDE)
    picture, valid = render(gaussians, frame.camera), frame.valid()
    covered = (picture.alpha > 0.9) & (True if valid is None else valid)
    if (silhouette := frame.silhouette()) is not None:
        # An outline's pixels are mixed with the white behind it, which would outweigh the shades of a dark object.
        covered &= binary_erosion(silhouette) | np.logical_not(binary_dilation(silhouette))
    if covered.mean() < _LEAST_COVER:
        return 0
    drawn, photo = (image[covered] - image[covered].mean(0) for image in (picture.colour, frame.image()))
    return float((drawn * photo).sum() / max(np.linalg.norm(drawn) * np.linalg.norm(photo), 1e-12))


def _extent(points: np.ndarray) -> tuple[np.ndarray, float]:
    centre = np.nanmedian(points, axis=0)
    return centre, float(np.nanmedian(np.linalg.norm(points - centre, axis=1)))
