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
    """Side by side, each `side` pixels square: the view, and a close-up with its parts outlined and numbered from 1."""
    from scipy.ndimage import distance_transform_edt, maximum_filter, minimum_filter

    left, top, width, height = cv2.boundingRect((parts > 0).view(np.uint8))
    margin = round(max(width, height) * _MARGIN / 2)
    box = np.s_[max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin]
    close, numbers, parts = _scaled(image[box], side), part_numbers(parts), parts[box]
    rows, columns = (np.arange(new) * old // new for new, old in zip(close.shape, parts.shape, strict=False))
    shown, corner = np.zeros((side, side), parts.dtype), (side - np.array(close.shape[:2])) // 2
    shown[corner[0] : corner[0] + len(rows), corner[1] : corner[1] + len(columns)] = parts[np.ix_(rows, columns)]
    marked, taken = _centred(close, side), np.zeros((side, side), bool)
    marked[maximum_filter(shown, 3) != minimum_filter(shown, 3)] = _RED
    # Each tag goes as deep into its part as the others leave room for. Small parts choose first.
    for number, part in sorted(enumerate(numbers, 1), key=lambda pair: np.count_nonzero(shown == pair[1])):
        tag, inside = _tag(number, max(1, side // 170)), np.pad(shown == part, 1)
        depth = np.subtract(distance_transform_edt(inside), distance_transform_edt(~inside))[1:-1, 1:-1]  # pyright: ignore
        depth[maximum_filter(taken, tag.shape, mode="constant", cval=True)] -= 2 * side
        size = np.array(tag.shape)
        y, x = np.clip(np.subtract(divmod(depth.argmax(), side), size // 2), 0, side - size)
        place = np.s_[y : y + tag.shape[0], x : x + tag.shape[1]]
        marked[place], taken[place] = tag[..., None], True
    return np.hstack([_centred(_scaled(image, side), side), marked])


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
