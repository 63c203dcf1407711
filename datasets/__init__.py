"""Files to typed scenes."""

from .camera import Camera
from .capture import Capture, Frame
from .errors import InputError
from .gaussians import Gaussians

__all__ = ["Camera", "Capture", "Frame", "Gaussians", "InputError"]
