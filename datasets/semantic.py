"""The scenes and truths of the semantic task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from .capture import Capture
from .contract import Dataset, Scene
from .errors import InputError
from .splat_file import SplatFile, SplatPattern

OTHER = -1
"""A vertex that is annotated, but with none of the scored classes."""
UNANNOTATED = -2


@dataclass(frozen=True)
class SemanticClass:
    name: str
    label: int
    """Its value in label images, from 1 to 65534. For a COCO class, the COCO index + 1."""
    detector_name: str
    """What a detector calls it, such as 'couch' for a sofa."""
    dataset_names: tuple[str, ...] = ()
    """The dataset's names for it, in lower case."""
    values: tuple[int, ...] = ()
    """The values that stand for it in users' files, where the dataset maps its own."""

    @property
    def file_values(self) -> tuple[int, ...]:
        return self.values or (self.label,)


@dataclass(frozen=True, eq=False, kw_only=True)
class SemanticScene(Scene):
    capture: Capture
    classes: tuple[SemanticClass, ...]
    """All the classes of the split, whether or not this scene holds them."""
    mesh: Path | None
    """The PLY whose vertices get labels. None for a capture without truth."""
    splat: SplatFile | None = None
    downscale: float = 1
    """Masks are made at the frames' size; training and voting use that size divided by this."""
    metric: bool = True
    """Whether lengths are in metres."""

    def vertices(self) -> np.ndarray:
        """(V, 3) float32, in the file's order."""
        from .formats.mesh_ply import read_vertices

        if self.mesh is None:
            raise InputError(f"the scene '{self.id}' has no mesh, so it has no vertices to label")
        return read_vertices(self.mesh)


@dataclass(frozen=True, eq=False)
class AnnotatedView:
    labels: np.ndarray
    """(H, W) uint16 at the frame's size: a class's `label`, or 0."""
    visible: np.ndarray
    """The indices of the vertices that this view sees."""


class SemanticTruth(ABC):
    """Subclasses are frozen dataclasses. Vertex labels index the scene's `classes`, or are OTHER or UNANNOTATED."""

    @abstractmethod
    def vertex_labels(self, scene: SemanticScene) -> np.ndarray:
        """(V,) int16, as the lifter's paper labels vertices."""

    def mask_files(self) -> tuple[Path, ...]:
        """Its label images, if a user could mistake them for a detector's."""
        return ()

    def official_labels(self, scene: SemanticScene) -> np.ndarray:
        """(V, K) int16: each label that the official ScanNet++ rule accepts, padded with UNANNOTATED.

        A vertex whose first label is UNANNOTATED is not scored.
        """
        return self.vertex_labels(scene)[:, None]

    @abstractmethod
    def annotate(self, scene: SemanticScene, every: int = 1) -> Iterator[AnnotatedView]:
        """One view for each of `frames[::every]`, in order. Raises InputError if the cameras don't fit the mesh."""


class SemanticDataset(Dataset[SemanticScene, SemanticTruth]):
    tasks: ClassVar[tuple[str, ...]] = ("semantic",)

    splat: SplatPattern | None = None
    """Each scene's splat. Without it, `splat.ply` in the scene's folder, or else one is trained from the photos."""
