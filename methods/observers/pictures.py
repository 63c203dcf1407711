"""The pictures that observers are shown."""

from dataclasses import replace

import cv2
import numpy as np

from ...datasets.capture import Frame

_WHITE = 255
_RED = np.array([255, 0, 0], np.uint16)
_MARGIN = 0.1


def photo_only(frame: Frame) -> Frame:
    """The frame without what leaves its photo unchanged, so that a cached step outlives a new depth map."""
    return replace(frame, depth_file=None, valid_mask=None)


def part_numbers(parts: np.ndarray) -> list[int]:
    return (np.flatnonzero(np.bincount(parts.ravel())[1:]) + 1).tolist()


def cut_out(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The masked pixels alone, in the middle of a white square."""
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    piece = np.where(mask[box][..., None], image[box], np.uint8(_WHITE))
    return _centred(piece, round(max(width, height) * (1 + _MARGIN)))


def shrunk(image: np.ndarray, side: int) -> np.ndarray:
    """No longer than `side`."""
    return image if max(image.shape[:2]) <= side else _scaled(image, side)


def three_panels(image: np.ndarray, mask: np.ndarray, side: int) -> np.ndarray:
    """Side by side, each at most `side` pixels square: the view, the view with the part in red, and the part alone."""
    side = min(side, max(mask.shape))
    marked = image.copy()
    marked[mask] = (image[mask] + _RED) // 2
    return np.hstack([_centred(_scaled(panel, side), side) for panel in (image, marked, cut_out(image, mask))])


def _scaled(image: np.ndarray, side: int) -> np.ndarray:
    # Pillow resamples in whole numbers, so the pixels, which key the stored replies, are the same on every machine.
    from PIL import Image

    height, width = (max(1, round(length * side / max(image.shape[:2]))) for length in image.shape[:2])
    return np.asarray(Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR))


def _centred(image: np.ndarray, side: int) -> np.ndarray:
    square = np.full((side, side, 3), _WHITE, np.uint8)
    top, left = ((side - length) // 2 for length in image.shape[:2])
    square[top : top + image.shape[0], left : left + image.shape[1]] = image
    return square
