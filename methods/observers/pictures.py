"""The pictures that observers are shown."""

from dataclasses import replace

import cv2
import numpy as np

from ...datasets.capture import Frame

_WHITE = 255
_RED = np.array([255, 0, 0], np.uint16)
_MARGIN = 0.1
# 3 x 5 pixels, a row for each octal figure. With a library's font, the keys of stored replies would follow its version.
_DIGITS = (0o75557, 0o26227, 0o71747, 0o71717, 0o55711, 0o74717, 0o74757, 0o71111, 0o75757, 0o75717)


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


def numbered_panels(image: np.ndarray, parts: np.ndarray, side: int) -> np.ndarray:
    """Side by side, each `side` pixels long: the view, and the view with its parts outlined and numbered from 1."""
    from scipy.ndimage import distance_transform_edt, maximum_filter, minimum_filter

    photo = _scaled(image, side)
    marked, size = photo.copy(), np.array(photo.shape[:2])
    rows, columns = (np.arange(new) * old // new for new, old in zip(size, parts.shape, strict=True))
    small = parts[np.ix_(rows, columns)]
    marked[maximum_filter(small, 3) != minimum_filter(small, 3)] = _RED
    for number, part in enumerate(part_numbers(parts), 1):
        left, top, width, height = cv2.boundingRect((parts == part).view(np.uint8))
        inside = distance_transform_edt(np.pad(parts[top : top + height, left : left + width] == part, 1))
        middle = np.add(np.unravel_index(np.argmax(np.asarray(inside)), (height + 2, width + 2)), (top - 1, left - 1))
        tag = _tag(number, max(1, side // 170))[: size[0], : size[1]]
        y, x = np.clip(middle * size // parts.shape - np.array(tag.shape) // 2, 0, size - tag.shape)
        marked[y : y + tag.shape[0], x : x + tag.shape[1]] = tag[..., None]
    return np.hstack([photo, marked])


def _tag(number: int, zoom: int) -> np.ndarray:
    """White on black."""
    digits = [(_DIGITS[int(digit)] >> np.arange(14, -1, -1) & 1).reshape(5, 3) for digit in str(number)]
    tag = np.pad(np.hstack([np.pad(digit, ((0, 0), (0, 1))) for digit in digits]), ((1, 1), (1, 0)))
    return np.kron(tag, np.full((zoom, zoom), _WHITE)).astype(np.uint8)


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
