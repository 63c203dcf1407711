"""How the kernels are compiled and cached."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from numba import njit
from numba.extending import register_jitable

# The kernels allocate nothing, so they need no reference counts, which would be atomic operations in hot loops.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False, "no_cfunc_wrapper": True}
_SHARED_DIGEST = crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A serial function that Python calls, compiled once an install and run without the GIL."""
    # Numba's cache watches only a kernel's own file, and not those whose code is inlined into it.
    function.__qualname__ += f"_{_SHARED_DIGEST:08x}"
    try:
        return njit(nogil=True, cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return njit(nogil=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of kernels."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that Numba types alike for writable and memory-mapped input, so that a kernel compiles once."""
    view = array.view()
    view.flags.writeable = False
    return view
