"""Files to typed scenes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .camera import Camera
from .capture import Capture, Frame
from .errors import InputError
from .gaussians import Gaussians

if TYPE_CHECKING:
    from .formats.capture_folder import read_capture
    from .formats.splat_ply import write_splat
    from .splat_file import read_splat

__all__ = ["Camera", "Capture", "Frame", "Gaussians", "InputError", "read_capture", "read_splat", "write_splat"]

_LOADED_ON_USE = {
    "read_capture": ".formats.capture_folder",
    "read_splat": ".splat_file",
    "write_splat": ".formats.splat_ply",
}


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LOADED_ON_USE[name], __name__), name)
