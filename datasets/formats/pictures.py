"""Photos, label images, masks and depth maps, with their pixels as stored: like COLMAP, we ignore EXIF rotation."""

import gzip
import tokenize
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from ..errors import InputError
from .text import read_start

Size = tuple[int, int]
"""Width and height."""
_LOSSY = ("JPEG", "MPO")


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as picture:
            yield picture
    except Image.DecompressionBombError:
        raise InputError(f"{path}: has more pixels than the limit of about 179 million; shrink it") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        read_start(path)
        unknown = isinstance(error, UnidentifiedImageError)
        cause = "not a picture in a known format" if unknown else f"the picture is cut off or damaged ({error})"
        raise InputError(f"{path}: {cause}") from None


def picture_size(path: Path) -> Size:
    with _opened(path) as picture:
        return picture.size


def same_aspect(first: Size, second: Size) -> bool:
    """Whether one could be the other resized, with its sides rounded either way."""
    return abs(first[0] * second[1] - first[1] * second[0]) < max(sum(first), sum(second))


def check_aspect(path: Path, size: Size, expected: Size) -> None:
    if not same_aspect(size, expected):
        turned = same_aspect((size[1], size[0]), expected)
        hint = "it is turned by 90 degrees (EXIF rotation is ignored, as in COLMAP)" if turned else "was it cropped?"
        raise InputError(
            f"{path}: {size[0]} x {size[1]} pixels is another aspect ratio than its camera's "
            f"{expected[0]} x {expected[1]}; {hint}"
        )


def read_photo(path: Path, expected: Size, wanted: Size) -> np.ndarray:
    """uint8 RGB over white. A JPEG is decoded at a half, quarter or eighth where that still covers `wanted`."""
    with _opened(path) as picture:
        width, height = picture.size
        check_aspect(path, picture.size, expected)
        for step in (8, 4, 2):  # Only exact divisions: a padded last block would shift every pixel.
            if width % step == height % step == 0 and width >= step * wanted[0] and height >= step * wanted[1]:
                picture.draft("RGB", (width // step, height // step))
                break
        if picture.mode.startswith("I"):
            return np.repeat((np.asarray(picture) >> 8).astype(np.uint8)[..., None], 3, axis=2)
        if picture.has_transparency_data:
            white, front = Image.new("RGB", picture.size, "white"), picture.convert("RGBA")
            white.paste(front, mask=front)
            return np.array(white)
        return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def read_alpha(path: Path) -> np.ndarray | None:
    with _opened(path) as picture:
        return np.array(picture.convert("RGBA").getchannel("A")) if picture.has_transparency_data else None


def read_mask(path: Path) -> np.ndarray:
    """Where a picture is neither black nor transparent."""
    with _opened(path) as picture:
        if picture.format in _LOSSY:
            return np.asarray(picture.convert("L")) > 127
        if picture.mode in ("1", "L", "I", "I;16", "F") and not picture.has_transparency_data:
            return np.asarray(picture) != 0
        red, green, blue, alpha = np.moveaxis(np.asarray(picture.convert("RGBA")), 2, 0)
        return ((red | green | blue) != 0) & (alpha != 0)


def is_black_and_white(paths: list[Path]) -> bool:
    """Whether pictures are masks, soft-edged or not, and not label images: they reach white, and hold no
    colour and no even grey."""
    brightest = 0
    for path in paths:
        with _opened(path) as picture:
            colours = np.asarray(picture.convert("RGB"))
            if picture.mode.startswith("I") or np.ptp(colours[::4, ::4], axis=2).max() > 32:
                return False
        grey = colours[::2, ::2, 0]
        inner = grey[1:, 1:]
        flat_grey = (inner > 0) & (inner < 250) & (inner == grey[:-1, 1:]) & (inner == grey[1:, :-1])
        if flat_grey.sum() > 0.002 * grey.size and picture.format not in _LOSSY:  # As in labels with 255 for void.
            return False
        brightest = max(brightest, int(colours.max()))
    return brightest > 250


def read_values(path: Path) -> np.ndarray:
    """(H, W) stored values: grey levels of 8 or 16 bits, or palette indices."""
    with _opened(path) as picture:
        if picture.format in _LOSSY:
            raise InputError(f"{path}: JPEG changes pixel values, so it can't hold labels or depths; use PNG")
        values = np.array(picture)
    if values.ndim == 2:
        return values.astype(np.uint8 if values.dtype == bool else values.dtype.newbyteorder("="), copy=False)
    import cv2  # Pillow cuts pictures of several channels to 8 bits.

    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise InputError(f"{path}: the picture is cut off or damaged")
    values = np.atleast_3d(values)
    if (values[..., :3] != values[..., :1]).any():
        raise InputError(f"{path}: this is a colour picture; save one value a pixel, as a grey or palette PNG")
    return np.ascontiguousarray(values[..., 0])


def read_depth_values(path: Path) -> np.ndarray:
    """(H, W) from a 16-bit picture, `.npy` or `.npy.gz`."""
    name = path.name.lower()
    if not name.endswith((".npy", ".npy.gz")):
        values = read_values(path)
        if values.dtype == np.uint8:
            raise InputError(f"{path}: an 8-bit picture is a preview, not a depth map; use 16-bit PNG or .npy")
        return values
    read_start(path)
    try:
        with (gzip.open if name.endswith(".gz") else open)(path, "rb") as file:
            values = np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, EOFError, MemoryError, SyntaxError, zlib.error, tokenize.TokenError) as error:
        raise InputError(f"{path}: not a whole array of numbers in NumPy's format ({error})") from None
    if values.ndim == 3 and 1 in (values.shape[0], values.shape[2]):
        values = values[..., 0] if values.shape[2] == 1 else values[0]
    if values.ndim != 2 or values.dtype.kind not in "fiu" or not values.size:
        raise InputError(f"{path}: a depth map is a 2D array of numbers, not {values.dtype} of shape {values.shape}")
    return values
