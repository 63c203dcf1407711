"""Whether a user's capture shows one object, and how long that is."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ...datasets.capture import Capture, Frame
from ...datasets.errors import SceneFailure
from ...datasets.objects import ObjectScene
from ...datasets.threads import thread_map
from ..contract import Cache, shared_step
from .shape import Shape, Source, photos_of
from .views import spaced_frames

_VIEWS, _LONG_SIDE = 12, 256
_MOST_BORDER = 0.1
"""An object covers less than this of a typical view's border. A room, a table top or the ground covers more."""


def object_photos(shape: Shape) -> Capture | None:
    """The capture with a silhouette in each photo; None if it shows a whole scene.

    An object is set apart by the photos' alpha, by their masks, or by a splat that holds nothing else.
    """
    if _stands_alone(shape.capture, Frame.silhouette):
        return shape.capture
    if not _stands_alone(shape.capture, lambda frame: _outline(shape, frame)):
        return None
    folder = shape.cache.folder(_cut_out, shape)
    cut = (_with_photo(frame, folder / f"{index}.png") for index, frame in enumerate(shape.capture.frames))
    return replace(shape.capture, frames=tuple(cut))


def object_alone(scene: ObjectScene, source: Source, cache: Cache) -> ObjectScene:
    """The scene with its object set apart, as else the table and the room would be weighed with it."""
    if scene.cloud or any(frame.silhouette() is not None for frame in spaced_frames(photos_of(scene), _VIEWS)):
        return scene
    if (capture := object_photos(Shape.of(scene, source, cache))) is None:
        raise SceneFailure(
            "it shows a whole scene, which has no one mass. Set the object apart with a transparent background, "
            "masks of it in masks/, or a splat cropped to it"
        )
    return replace(scene, capture=capture)


def longest_side(points: np.ndarray) -> float:
    """Of the tightest box around the points, at any angle, without the outer thousandth of them."""
    from trimesh.bounds import oriented_bounds

    reach = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    return float(max(oriented_bounds(points[reach <= np.percentile(reach, 99.9)])[1]))


def _stands_alone(capture: Capture, outline: Callable[[Frame], np.ndarray | None]) -> bool:
    masks = (outline(frame.shrunk_to(_LONG_SIDE)) for frame in spaced_frames(capture, _VIEWS))
    return bool(np.median([1 if mask is None else _share_of_border(mask) for mask in masks]) < _MOST_BORDER)


def _share_of_border(mask: np.ndarray) -> float:
    inset = min(mask.shape) // 32  # A little way in, since undistortion leaves the very edge empty.
    ends = [inset, -1 - inset]
    return np.r_[mask[ends].ravel(), mask[:, ends].ravel()].mean()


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
