"""Score labels that were made elsewhere."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from ...datasets.errors import InputError, SceneFailure
from ...datasets.formats.labels import read_labels
from ...datasets.options import InputPath, for_scene
from ...datasets.semantic import SemanticScene
from ...datasets.splat_file import SplatFile, SplatPattern
from ..contract import Context
from .contract import SemanticPrediction, members_of
from .geometry import Geometry
from .oracle import REFERENCE
from .transfer import LabelsGaussians, Reference


@dataclass(eq=False)
class Labels:
    positions: np.ndarray
    geometry: Geometry | None
    """None if they belong to the vertices already."""


class LabelFiles(LabelsGaussians[Labels | Reference]):
    """Labels made elsewhere, one for each vertex or for each Gaussian."""

    path: InputPath
    """A .txt, .npy or .ply file; `{scene}` stands for the scene's id."""
    ids: Literal["label", "index"]
    """`label`: the classes' labels, with 0 for none. `index`: positions in the class list, with -1 for none."""
    per: Literal["vertex", "gaussian"] = "vertex"
    splat: SplatPattern | None = None
    """The splat whose Gaussians are labelled; by default, the split's."""

    @model_validator(mode="before")
    @classmethod
    def _ids_are_stated(cls, given: Any) -> Any:
        if isinstance(given, dict) and "ids" not in given:
            raise ValueError(
                "say how the files number the classes: `ids: index` counts the class list from 0, with -1 for none; "
                "`ids: label` uses the classes' labels, with 0 for none"
            )
        return given

    @model_validator(mode="after")
    def _splat_is_used(self) -> Self:
        if self.splat and self.per == "vertex":
            raise ValueError("`splat` is for labels of Gaussians: add `per: gaussian`")
        return self

    def rungs(self) -> tuple[str, ...]:
        return (REFERENCE,) if self.per == "gaussian" else ()

    def own_splat(self, scene: SemanticScene) -> SplatFile | None:
        return self.splat and self.splat.locate(scene.id)

    def files(self, scene: SemanticScene) -> Any:
        if not (path := for_scene(self.path, scene.id)).is_file():
            fixed = Path(str(self.path).partition("{scene}")[0] + "_").parent
            if path == self.path or not fixed.is_dir():
                raise InputError(f"{path} is not a file; `path` names each scene's file, as in labels/{{scene}}.txt")
            raise SceneFailure(f"{path} is missing")
        if self.per == "gaussian" and not (self.splat or scene.splat):
            raise InputError("labels of Gaussians belong to one splat: name it with `splat`")
        return path, self.own_splat(scene)

    def prepare(self, scene: SemanticScene, context: Context) -> Labels | Reference:
        path, splat = self.files(scene)
        splat = splat or scene.splat
        geometry = Geometry(scene, splat, context.cache) if splat and self.per == "gaussian" else None
        if geometry and context.rung == REFERENCE:
            return Reference(geometry, context.oracle.labels)
        values = read_labels(path)
        expected, owner = (
            (len(geometry.gaussians), geometry.splat.path) if geometry else (len(scene.vertices()), scene.mesh)
        )
        if len(values) != expected:
            items = "Gaussians" if geometry else "vertices"
            raise InputError(f"{path} has {len(values):,} labels, and {owner} has {expected:,} {items}")
        return Labels(self._positions(values, scene, path), geometry)

    def predict(self, prepared: Labels | Reference) -> SemanticPrediction:
        if isinstance(prepared, Reference):
            return self.reference_prediction(prepared)
        if prepared.geometry is None:
            return SemanticPrediction.from_labels(prepared.positions)
        return self.to_vertices(prepared.geometry, members_of(prepared.positions, len(prepared.geometry.scene.classes)))

    def _positions(self, values: np.ndarray, scene: SemanticScene, path: Path) -> np.ndarray:
        if self.ids == "index":
            if (highest := values.max(initial=-1)) >= len(scene.classes):
                raise InputError(f"{path} holds {highest}, and the {len(scene.classes)} classes are numbered from 0")
            return values
        positions = np.full(len(values), -1)
        for position, one in enumerate(scene.classes):
            positions[np.isin(values, one.file_values)] = position
        if (positions < 0).all() and (values > 0).any():
            labels = {one.name: one.label for one in scene.classes[:10]}
            raise InputError(
                f"{path} holds {np.unique(values)[:10].tolist()} and no class's label ({labels}); check `ids`"
            )
        return positions
