"""The scenes and truths of the mass and points tasks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from .capture import Capture, Frame
from .contract import Dataset, Scene, TruthT
from .errors import InputError
from .splat_file import SplatFile

if TYPE_CHECKING:
    from scipy.spatial import KDTree

Property = Literal["density", "friction", "hardness", "stiffness"]
PROPERTIES: tuple[Property, ...] = get_args(Property)
UNITS = {
    "density": "kg/m^3",
    "friction": "kinetic coefficient",
    "hardness": "Shore A, or Shore D + 100",
    "stiffness": "GPa",
    "thickness": "m",
}
"""Stiffness is Young's modulus."""
MATERIALS = ("wood", "metal", "plastic", "glass", "fabric", "foam", "food", "ceramic", "paper", "leather")


@dataclass(frozen=True, eq=False)
class Cloud:
    """Surface points as nerfstudio exports them: a world point x is stored as scale * (R x + t)."""

    path: Path
    transform: np.ndarray
    """(3, 4): [R | t]."""
    scale: float
    """A normalised length L is L / scale metres."""

    def normalised(self) -> np.ndarray:
        """(N, 3) float64, in the file's order."""
        from .formats.ply import read_ply_points

        return read_ply_points(self.path)[0].astype(np.float64)

    def to_metres(self, normalised: np.ndarray) -> np.ndarray:
        return (normalised / self.scale - self.transform[:, 3]) @ self.transform[:, :3]

    def points(self) -> np.ndarray:
        """(N, 3) in the cameras' frame."""
        return self.to_metres(self.normalised())


@dataclass(frozen=True)
class PatchFeatures:
    """NeRF2Physics' stored CLIP features. Their rows follow Open3D's downsampling of the normalised cloud."""

    features_file: Path
    visibility_file: Path
    voxel_size: float
    """Of that downsampling, normalised."""

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """Raw float32 features (views, points, D), and whether each view sees each point (views, points)."""
        from .formats.tensors import read_tensor

        features, visible = read_tensor(self.features_file), read_tensor(self.visibility_file)
        if features.ndim != 3 or features.shape[:2] != visible.shape:
            raise InputError(
                f"{self.features_file}: has the shape {features.shape}, "
                f"which does not fit the {visible.shape} of {self.visibility_file.name}"
            )
        return features.astype(np.float32, copy=False), visible.astype(bool)


@dataclass(frozen=True)
class Query:
    """Where a property was measured: at `xyz`, or at a pixel of a frame."""

    id: str
    property: Property
    xyz: tuple[float, float, float] | None = None
    """In the cameras' frame. The loaders also fill it for a pixel whose frame has a depth file."""
    frame: str | None = None
    """A frame's name."""
    pixel: tuple[int, int] | None = None
    """Column and row, from 0, in that frame's pictures."""

    def lifted(self, frame: Frame, depth: np.ndarray) -> np.ndarray | None:
        """The pixel's position by a z-depth map at the size of its frame. None where the depth is unknown."""
        assert self.pixel is not None
        column, row = self.pixel
        return frame.camera.lift(row, column, depth[row, column])[0] if depth[row, column] > 0 else None


@dataclass(frozen=True, eq=False, kw_only=True)
class ObjectScene(Scene):
    """One object, or for the points task any scene."""

    capture: Capture | None = None
    """None where no photos are on disk. Its frames give silhouettes and z-depths where the files hold them."""
    metric: bool = True
    """Whether the cameras' unit is the metre."""
    cloud: Cloud | None = None
    features: PatchFeatures | None = None
    answers: Path | None = None
    """NeRF2Physics' `info.json`: a caption, and a language model's candidate materials and thicknesses."""
    splat: SplatFile | None = None
    queries: tuple[Query, ...] = ()


@dataclass(frozen=True)
class Part:
    """A piece of one material. Each name in UNITS is an attribute."""

    name: str
    material: str
    density: float
    friction: float
    hardness: float
    stiffness: float
    volume: float
    """Of the material itself, without any cavity."""
    area: float
    """Of the surface that the cameras see."""

    @property
    def thickness(self) -> float:
        """The depth of material behind the seen surface that gives the part its true volume."""
        return self.volume / self.area


@dataclass(frozen=True, eq=False)
class PartTruth:
    """What an object is made of: the `oracle` of both physics tasks."""

    parts: tuple[Part, ...]
    maps: Mapping[str, Path]
    """By frame name: a label image, 0 for the background and i + 1 for `parts[i]`."""
    surface: Path
    """An .npz of dense surface `points` (N, 3), in metres, and the index of each one's `part`."""

    @property
    def kilograms(self) -> float:
        return sum(part.density * part.volume for part in self.parts)

    def part_map(self, frame: Frame) -> np.ndarray:
        """(H, W) indices into `parts` at the frame's size, -1 for the background."""
        return frame.read_labels(self.maps[frame.name]).astype(np.int32) - 1

    def part_at(self, points: np.ndarray) -> np.ndarray:
        """(N,) the index of the part whose surface is nearest to each point."""
        tree, part = self._surface
        return part[tree.query(points)[1]]

    def values(self, name: str) -> np.ndarray:
        """(parts,) each part's value of a name in UNITS."""
        return np.array([getattr(part, name) for part in self.parts], np.float64)

    @cached_property
    def _surface(self) -> tuple["KDTree", np.ndarray]:
        from scipy.spatial import KDTree

        with np.load(self.surface) as stored:
            return KDTree(stored["points"]), stored["part"].astype(np.int32)


@dataclass(frozen=True, eq=False)
class MassTruth:
    kilograms: float
    parts: PartTruth | None = None


@dataclass(frozen=True, eq=False)
class PointTruth:
    values: tuple[float, ...]
    """One for each of the scene's queries, in UNITS."""
    parts: PartTruth | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class ObjectTruth(MassTruth, PointTruth):
    """The truth of a dataset that serves both tasks."""

    kilograms: float
    values: tuple[float, ...]
    parts: PartTruth | None = None


class ObjectDataset(Dataset[ObjectScene, TruthT]):
    def outline(self, scene_id: str) -> ObjectScene:
        """What scoring stored predictions needs of a scene. It may leave out every file, so that none is read."""
        return self.scene(scene_id)
