"""Users' own captures, with masses from a scale or with properties measured at points."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from pydantic import TypeAdapter, ValidationError

from .contract import TruthT
from .errors import InputError, refuse_missing, unknown_name
from .formats.captures.abo_scene import RECONSTRUCTION, read_abo_scene
from .formats.captures.capture_folder import read_capture
from .formats.stems import natural_key, scene_folders
from .formats.tables.masses import Masses, read_masses
from .formats.tables.measurements import Measurement, locate, read_measurements
from .objects import MassTruth, ObjectDataset, ObjectScene, PointTruth
from .options import InputPath, SceneId, first_fault
from .splat_file import SplatPattern, find_splat


class _OwnObjects(ObjectDataset[TruthT]):
    root: InputPath | None = None
    """Holds a folder for each scene: a capture, or a scene in ABO-500's layout. Stored predictions need none."""
    metric: bool = False
    """Whether the cameras' unit is the metre. COLMAP's is not, unless the model was scaled."""
    splat: SplatPattern | None = None
    """Each scene's splat. Without it, `splat.ply` in the scene's folder, or else one is trained if need be."""

    def scene(self, scene_id: str) -> ObjectScene:
        if self.root is None:
            return self.outline(scene_id)
        if not (folder := self.root / scene_id).is_dir():
            names = (path.name for path in scene_folders(self.root))
            raise InputError(f"{self.root}: {unknown_name('scene folder', scene_id, names)}")
        if (folder / RECONSTRUCTION).is_dir():
            scene = read_abo_scene(folder, scene_id)
        else:
            capture = read_capture(folder)
            refuse_missing(folder, "photo", capture.missing)
            scene = ObjectScene(id=scene_id, capture=capture)
        return replace(scene, metric=self.metric, splat=find_splat(self.splat, scene_id, folder))

    def outline(self, scene_id: str) -> ObjectScene:
        return ObjectScene(id=scene_id, metric=self.metric)


class WeighedObjects(_OwnObjects[MassTruth]):
    """Your own captures of single objects, with a table of their masses."""

    tasks: ClassVar[tuple[str, ...]] = ("mass",)

    masses: InputPath
    """A table of `scene` and `mass_kg`, `mass_g` or `mass_lb`, or JSON of `{scene: kilograms}`."""

    def available(self) -> list[str]:
        return _scene_ids(list(self._masses.given), self.masses)

    def truth(self, scene_id: str) -> MassTruth:
        return MassTruth(self._masses.kilograms(scene_id))

    @cached_property
    def _masses(self) -> Masses:
        return read_masses(self.masses)


class MeasuredPoints(_OwnObjects[PointTruth]):
    """Your own scenes, with friction, hardness, density or stiffness measured at points."""

    tasks: ClassVar[tuple[str, ...]] = ("points",)

    measurements: InputPath
    """A CSV or JSON file with a record for each property at each point."""

    def available(self) -> list[str]:
        return _scene_ids(list(self._measurements), self.measurements)

    def scene(self, scene_id: str) -> ObjectScene:
        scene = super().scene(scene_id)
        if scene.capture is None:
            return replace(scene, queries=self.outline(scene_id).queries)
        return replace(scene, queries=locate(self._measurements[scene_id], scene.capture))

    def outline(self, scene_id: str) -> ObjectScene:
        return replace(super().outline(scene_id), queries=tuple(one.query for one in self._measurements[scene_id]))

    def truth(self, scene_id: str) -> PointTruth:
        return PointTruth(tuple(one.value for one in self._measurements[scene_id]))

    @cached_property
    def _measurements(self) -> dict[str, list[Measurement]]:
        return read_measurements(self.measurements)


def _scene_ids(names: list[str], source: InputPath) -> list[str]:
    try:
        return sorted(TypeAdapter(list[SceneId]).validate_python(names), key=natural_key)
    except ValidationError as error:
        raise InputError(f"{source}: {first_fault(error)}") from None
