"""Memory for the kernels. The first touch of a page can cost more than all the arithmetic on it."""

import math
import mmap

import numpy as np

_CACHE_LINE = 64
_PART = 4096
"""The pages in one thread's turn."""

# glibc returns freed memory to the system once there is twice as much as the largest array freed so far, up to 32 MiB.
# Freeing one of that size lets each view reuse the pages of the one before.
np.empty(31 << 20, np.uint8)


def aligned(*shape: int) -> np.ndarray:
    """An empty float32 array that starts on a cache line."""
    size = 4 * math.prod(shape)
    room = np.empty(size + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + size].view(np.float32).reshape(shape)


def pages_of(array: np.ndarray) -> list[np.ndarray]:
    """Views that hold one number from each page of a contiguous array, for several threads to touch."""
    pages = array.ravel()[:: mmap.PAGESIZE // array.itemsize]
    return [pages[first : first + _PART] for first in range(0, len(pages), _PART)]
