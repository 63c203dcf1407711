"""Whether a user's capture shows one object, and how long that is."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ...datasets.capture import Capture, Frame
from ...datasets.threads import thread_map
from ..contract import shared_step
from .shape import Shape
from .views import evenly_spaced

_VIEWS, _LONG_SIDE = 12, 256
_MOST_BORDER = 0.1
"""An object covers less than this of a typical view's border. A room, a table top or the ground covers more."""


def object_photos(shape: Shape) -> Capture | None:
    """The capture with a silhouette in each photo; None if it shows a whole scene.

    An object is set apart by the photos' alpha, by their masks, or by a splat that holds nothing else.
    """
    frames = shape.capture.frames
    if _stands_alone(frames, Frame.silhouette):
        return shape.capture
    if not _stands_alone(frames, lambda frame: _outline(shape, frame)):
        return None
    folder = shape.cache.folder(_cut_out, shape)
    cut = (_with_photo(frame, folder / f"{index}.png") for index, frame in enumerate(frames))
    return replace(shape.capture, frames=tuple(cut))


def longest_side(points: np.ndarray) -> float:
    """Of the tightest box around the points, at any angle, without the outer thousandth of them."""
    from trimesh.bounds import oriented_bounds

    reach = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    return float(max(oriented_bounds(points[reach <= np.percentile(reach, 99.9)])[1]))


def _stands_alone(frames: tuple[Frame, ...], outline: Callable[[Frame], np.ndarray | None]) -> bool:
    def border(index: int) -> float:
        camera = frames[index].camera
        mask = outline(frames[index].downscaled(max(1, max(camera.width, camera.height) / _LONG_SIDE)))
        # A little way in, since undistortion leaves the very edge empty.
        inset = 0 if mask is None else min(mask.shape) // 32
        return (
            1 if mask is None else np.r_[mask[[inset, -1 - inset]].ravel(), mask[:, [inset, -1 - inset]].ravel()].mean()
        )

    return bool(np.median([border(index) for index in evenly_spaced(len(frames), _VIEWS)]) < _MOST_BORDER)


def _outline(shape: Shape, frame: Frame) -> np.ndarray:
    valid = frame.valid()
    return (shape.depth(frame) > 0) & (True if valid is None else valid)


def _with_photo(frame: Frame, photo: Path) -> Frame:
    # A depth file is distorted as the photo on disk was, and the cut-out is not.
    return replace(frame, photo=photo, lens=None, valid_mask=None, depth_file=None if frame.lens else frame.depth_file)


@shared_step()
def _cut_out(folder: Path, shape: Shape) -> None:
    def write(index: int) -> None:
        frame = shape.capture.frames[index]
        picture = np.dstack([frame.image(), np.uint8(255) * _outline(shape, frame)])
        Image.fromarray(picture).save(folder / f"{index}.png", compress_level=1)

    count = len(shape.capture.frames)
    list(shape.cache.track(thread_map(write, range(count)), "Cutting out the object", count))
