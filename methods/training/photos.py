"""The photos in memory, at the size at which they are trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from ...datasets.camera import Camera
from ...datasets.capture import Capture, Frame
from ...datasets.errors import InputError
from ...datasets.threads import thread_map


@dataclass(frozen=True, eq=False)
class Photo:
    frame: Frame
    pixels: np.ndarray
    """(H, W, 3) uint8, over white."""
    cover: np.ndarray | None
    """(H, W) uint8: how much of each pixel is inside the silhouette."""
    valid: np.ndarray | None
    """(H, W) bool."""

    @property
    def camera(self) -> Camera:
        return self.frame.camera

    def downscaled(self, factor: float) -> "Photo":
        if factor == 1:
            return self
        frame = self.frame.downscaled(factor)
        cover = None if self.cover is None else _fit(self.cover, frame.camera)
        valid = None if self.valid is None else _fit(self.valid.astype(np.float32), frame.camera) > 0.999
        return Photo(frame, _fit(self.pixels, frame.camera), cover, valid)


def load_photos(
    capture: Capture, resolution: int, downscale: float, images: Sequence[np.ndarray] | None
) -> list[Photo]:
    """Shrunk by `downscale`, and further if a side would still be above `resolution`."""
    if not capture.frames:
        raise InputError("the capture has no photos to train on")
    if not 1 <= downscale < np.inf:
        raise InputError(f"downscale must be at least 1, not {downscale}")
    if images is not None and len(images) != len(capture.frames):
        raise InputError(f"the capture has {len(capture.frames)} frames, but {len(images)} images were given")

    def load(index: int) -> Photo:
        frame = capture.frames[index]
        factor = max(downscale, frame.camera.long_side / resolution)
        pixels = frame.image() if images is None else _checked(images[index], frame)
        silhouette = frame.silhouette()
        cover = None if silhouette is None else silhouette * np.uint8(255)
        return Photo(frame, pixels, cover, frame.valid()).downscaled(factor)

    return list(thread_map(load, range(len(capture.frames))))


def _checked(image: np.ndarray, frame: Frame) -> np.ndarray:
    shape = frame.camera.height, frame.camera.width, 3
    if image.dtype != np.uint8 or image.shape != shape:
        raise InputError(f"the image for '{frame.name}' must be uint8 {shape}, not {image.dtype} {image.shape}")
    return np.ascontiguousarray(image)


def _fit(picture: np.ndarray, camera: Camera) -> np.ndarray:
    return cv2.resize(picture, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
