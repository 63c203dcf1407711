"""The frame of a method that maps materials: its oracle ladder, its mass and its answers at points."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveFloat

from ...datasets.errors import SceneFailure
from ...datasets.objects import PROPERTIES, ObjectScene, PartTruth, Property, Query
from ..contract import Context, Method, PredictionT, PreparedT
from ..observers.contract import THICKNESS, TRUE_OBSERVATIONS, Encoder, Observer, Segmenter, Usage
from .contract import TRUE_MATERIALS, MassPrediction, PointPrediction
from .integration import Extent, Volume, integrate, measure
from .materials import Findings, MaterialMap, Quantity, one_hot
from .shape import Shape, Source, check_source, nearest, photos_of, require_metres
from .subject import object_alone


@dataclass(frozen=True, eq=False, kw_only=True)
class _Truth(Findings):
    materials: MaterialMap


class MaterialMethod(Method[ObjectScene, PreparedT, PredictionT]):
    geometry: Source = "cloud"
    """`cloud` is the scene's point cloud and depth maps. `splat` is its splat, trained if it has none."""

    @abstractmethod
    def models(self) -> Sequence[Observer | Segmenter | Encoder]: ...

    @abstractmethod
    def model_files(self, scene: ObjectScene) -> Any: ...

    @abstractmethod
    def properties(self, scene: ObjectScene) -> tuple[str, ...]:
        """What it must estimate of each material."""

    @abstractmethod
    def find(self, scene: ObjectScene, shape: Shape, context: Context) -> Findings: ...

    @abstractmethod
    def weigh(self, findings: Any, name: str) -> MaterialMap:
        """The materials, with their values of this property at least."""

    def rungs(self) -> tuple[str, ...]:
        return TRUE_OBSERVATIONS, TRUE_MATERIALS

    def needs_splat(self) -> bool:
        return self.geometry == "splat"

    def simulates(self) -> str | None:
        return " and ".join(filter(None, (model.simulates() for model in self.models()))) or None

    def oracle_rung(self) -> str | None:
        return next(filter(None, (model.oracle_rung() for model in self.models())), None)

    def files(self, scene: ObjectScene) -> Any:
        photos_of(scene)
        check_source(scene, self.geometry)
        return self.model_files(scene)

    def _found_or_true(self, scene: ObjectScene, shape: Shape, context: Context) -> Findings:
        surface = shape.surface  # An empty reconstruction fails before any model is paid for.
        if context.rung == TRUE_MATERIALS:
            return _true_materials(surface, context.oracle, self.properties(scene))
        return self.find(scene, shape, context)

    def _map(self, findings: Findings, name: str) -> MaterialMap:
        return findings.materials if isinstance(findings, _Truth) else self.weigh(findings, name)


def _true_materials(points: np.ndarray, truth: PartTruth, properties: Sequence[str]) -> _Truth:
    weights = one_hot(truth.part_at(points), len(truth.parts))
    quantities = {name: Quantity.of(truth.values(name)) for name in properties}
    materials = MaterialMap(tuple(part.material for part in truth.parts), weights, quantities)
    return _Truth(points=points, usage=Usage(), details={}, materials=materials)


class MassMethod(MaterialMethod[tuple[Findings, Extent], MassPrediction]):
    tasks: ClassVar[tuple[str, ...]] = ("mass",)

    volume: Volume = "thickness"
    """`thickness` puts a wall behind each surface voxel, up to the carved volume. `solid` fills the carved volume."""
    factor: PositiveFloat = 0.6
    """NeRF2Physics' correction, which multiplies the mass."""
    also: tuple[Property, ...] = ()
    """Further properties to ask for. They change no formula, and the report lists them by material."""

    def properties(self, scene: ObjectScene) -> tuple[str, ...]:
        asked = tuple(name for name in PROPERTIES if name == "density" or name in self.also)
        return (*asked, THICKNESS) if self.volume == "thickness" else asked

    def files(self, scene: ObjectScene) -> Any:
        require_metres(scene)
        return super().files(scene)

    def prepare(self, scene: ObjectScene, context: Context) -> tuple[Findings, Extent]:
        scene = object_alone(scene, self.geometry, context.cache)
        shape = Shape.of(scene, self.geometry, context.cache)
        findings = self._found_or_true(scene, shape, context)
        return findings, measure(shape, findings.points, self.volume)

    def predict(self, prepared: tuple[Findings, Extent]) -> MassPrediction:
        findings, extent = prepared
        materials = self._map(findings, "density")
        integral = integrate(materials, extent, self.factor)
        amounts = zip(
            materials.rows(), integral.volumes.mean(1).tolist(), integral.masses.mean(1).tolist(), strict=True
        )
        rows = [row | {"volume_m3": volume, "mass_kg": mass} for row, volume, mass in amounts]
        details = {**findings.details, "materials": rows, "carving_shrink": integral.shrink}
        low, high = integral.masses.sum(0).tolist()
        return MassPrediction(low, high, integral.uncertainty, findings.usage, details)


Located = list[tuple[Query, int]]
"""Each query with the index of the point that answers it."""


class PointMethod(MaterialMethod[tuple[Findings, Located], PointPrediction]):
    tasks: ClassVar[tuple[str, ...]] = ("points",)

    def properties(self, scene: ObjectScene) -> tuple[str, ...]:
        return tuple(name for name in PROPERTIES if any(query.property == name for query in scene.queries))

    def prepare(self, scene: ObjectScene, context: Context) -> tuple[Findings, Located]:
        if not scene.queries:
            raise SceneFailure("it has no points to estimate")
        shape = Shape.of(scene, self.geometry, context.cache)
        places = np.array([shape.locate(query) for query in scene.queries])
        findings = self._found_or_true(scene, shape, context)
        return findings, list(zip(scene.queries, nearest(findings.points, places).tolist(), strict=True))

    def predict(self, prepared: tuple[Findings, Located]) -> PointPrediction:
        findings, located = prepared
        maps = {name: self._map(findings, name) for name in dict.fromkeys(query.property for query, _ in located)}
        estimates = tuple(maps[query.property].estimate(query.property, row) for query, row in located)
        merged: dict[str, dict[str, Any]] = {}
        for row in (row for materials in maps.values() for row in materials.rows()):
            merged.setdefault(row["material"], {}).update(row)
        return PointPrediction(estimates, findings.usage, {**findings.details, "materials": list(merged.values())})
