"""Files to typed scenes. What a new dataset needs is here, and loads when it is used."""

from typing import TYPE_CHECKING

from .camera import Camera
from .capture import Capture, Frame
from .errors import InputError, SceneFailure
from .exports import loaded_on_use
from .gaussians import Gaussians

if TYPE_CHECKING:
    from .contract import Dataset
    from .formats.captures.capture_folder import read_capture
    from .formats.splats.splat_ply import write_splat
    from .objects import MassTruth, ObjectScene, PointTruth, Query
    from .options import InputPath
    from .semantic import AnnotatedView, SemanticClass, SemanticDataset, SemanticScene, SemanticTruth
    from .splat_file import read_splat

__all__ = [
    "AnnotatedView",
    "Camera",
    "Capture",
    "Dataset",
    "Frame",
    "Gaussians",
    "InputError",
    "InputPath",
    "MassTruth",
    "ObjectScene",
    "PointTruth",
    "Query",
    "SceneFailure",
    "SemanticClass",
    "SemanticDataset",
    "SemanticScene",
    "SemanticTruth",
    "read_capture",
    "read_splat",
    "write_splat",
]

__getattr__ = loaded_on_use(
    __name__,
    {
        ".contract": ("Dataset",),
        ".formats.captures.capture_folder": ("read_capture",),
        ".formats.splats.splat_ply": ("write_splat",),
        ".objects": ("MassTruth", "ObjectScene", "PointTruth", "Query"),
        ".options": ("InputPath",),
        ".semantic": ("AnnotatedView", "SemanticClass", "SemanticDataset", "SemanticScene", "SemanticTruth"),
        ".splat_file": ("read_splat",),
    },
)
