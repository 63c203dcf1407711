"""Whether a user's capture shows one object, and how long that is."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from ...datasets.capture import Capture, Frame
from ...datasets.errors import SceneFailure, name_some
from ...datasets.objects import ObjectScene
from ...datasets.threads import thread_map
from ..contract import Cache, shared_step
from .shape import Shape, Source
from .views import spaced_frames

_VIEWS, _LONG_SIDE = 12, 256
_MOST_BORDER = 0.1
"""An object covers less than this of a typical view's border. A room, a table top or the ground covers more."""
_MOST_INNER_RING = 0.8

Outline = Callable[[Frame], np.ndarray | None]


def object_photos(shape: Shape) -> Capture | None:
    """The capture with a silhouette in each photo; None if it shows a whole scene.

    An object is set apart by the photos' alpha, by their masks, or by a splat that holds nothing else.
    """
    if _stands_alone(shape.capture, Frame.silhouette):
        _refuse_uncut(shape.capture, "transparent background", Frame.silhouette)
        return shape.capture
    sensed = shape.splat is None
    if not _stands_alone(shape.capture, lambda frame: _outline(shape, frame), sensed):
        return None
    if not _stands_alone(shape.capture, lambda frame: shape.depth(frame) > 0, sensed):
        _refuse_uncut(shape.capture, "mask of the object", lambda frame: frame.valid_mask and frame.valid())
    folder = shape.cache.folder(_cut_out, shape)
    cut = (_with_photo(frame, folder / f"{index}.png") for index, frame in enumerate(shape.capture.frames))
    return replace(shape.capture, frames=tuple(cut))


def object_alone(scene: ObjectScene, source: Source, cache: Cache) -> ObjectScene:
    """The scene with its object set apart, as else the table and the room would be weighed with it."""
    if scene.cloud:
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


def _stands_alone(capture: Capture, outline: Outline, sensed: bool = False) -> bool:
    """A sensor's depth may lack a wide margin, so a `sensed` outline that fills a ring further in is a scene too."""

    def alone(mask: np.ndarray | None) -> bool:
        # A little way in, since undistortion leaves the very edge empty.
        if mask is None or _share_of_ring(mask, 1 / 32) >= _MOST_BORDER:
            return False
        return not (sensed and _share_of_ring(mask, 1 / 8) > _MOST_INNER_RING)

    frames = spaced_frames(capture, _VIEWS)
    return sum(alone(outline(frame.shrunk_to(_LONG_SIDE))) for frame in frames) > len(frames) / 2


def _refuse_uncut(capture: Capture, cut: str, outline: Outline) -> None:
    lacking = thread_map(lambda frame: outline(frame.shrunk_to(_LONG_SIDE)) is None, capture.frames)
    if uncut := [frame.name for frame, lacks in zip(capture.frames, lacking, strict=True) if lacks]:
        raise SceneFailure(f"most photos have a {cut}, but not {name_some(uncut)}, whose background would be weighed")


def _share_of_ring(mask: np.ndarray, way_in: float) -> float:
    inset = int(min(mask.shape) * way_in)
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
