"""`bench predict` for the physics methods: a capture's materials and properties, and an object's mass."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, model_validator

from ...datasets import Capture, InputError, plugins, read_capture
from ...datasets.formats.tables.measurements import Measurement, locate
from ...datasets.objects import PROPERTIES, ObjectScene, Query
from ...datasets.options import Options
from ...methods.contract import Context
from ...methods.lifting.view_check import check_splat_in_view
from ...methods.physics.shape import Shape
from ...methods.physics.subject import longest_side, object_photos
from .. import progress
from ..cache import workspace_cache
from ..problems import Problems
from ..results_folder import check_new_folder
from .capture_mass import NO_SCALE, WHOLE_SCENE, Weigher, sentence, summary, weigh
from .capture_settings import CaptureSettings
from .property_maps import write_findings
from .settings import take_settings

Position = tuple[float, float, float]

_LOCAL_MODELS = {
    "observer": {"use": "local"},
    "segmenter": {"use": "sam", "weights": "facebook/sam-vit-base", "points_per_side": 16, "crop_layers": 0},
    "encoder": {"use": "clip", "weights": "google/siglip-base-patch16-224", "stride": 112},
}
"""Unless asked, a user's photos go to no service, and the work suits a CPU."""


class Pixel(Options):
    image: str
    pixel: tuple[NonNegativeInt, NonNegativeInt]
    """Column and row in the photo as it lies on disk."""


class PhysicsSettings(CaptureSettings):
    length: PositiveFloat | None = None
    """In metres: the longest side of the object's tightest box, or the distance between the ends of `between`."""
    between: tuple[Position | Pixel, Position | Pixel] | None = None
    points: tuple[Position | Pixel, ...] = ()
    """Where to read the properties: `[x, y, z]` in the cameras' frame, or `{image, pixel}`."""

    @model_validator(mode="after")
    def _one_scale(self) -> Self:
        if self.length and self.metric:
            raise ValueError("give `length` or `metric`, not both")
        if self.between and not self.length:
            raise ValueError("`between` needs `length`: the distance between its ends in metres")
        return self


def predict_physics(name: str, folder: Path, out: Path, given: dict[str, Any]) -> None:
    settings = take_settings(PhysicsSettings, given)
    method = _method(name, given)
    out = check_new_folder(out)
    capture, cache = settings.open(folder), workspace_cache().for_method(method)
    scene = ObjectScene(id=folder.resolve().name, capture=capture)
    splat, problems = None, Problems(name)
    with problems.at():
        splat = settings.given_splat(folder) if method.needs_splat() else None
    with problems.at():
        method.files(scene)
    problems.raise_any()
    full_size = read_capture(folder)
    queries = _queries([*settings.points, *(settings.between or ())], full_size)
    if splat:
        check_splat_in_view(splat, capture)
    with progress.bars():
        if method.needs_splat():
            scene = replace(scene, splat=settings.find_or_train_splat(folder, capture, cache))
        whole = Shape.of(scene, method.geometry, cache)
        of_object, on_disk = object_photos(whole), replace(whole, capture=full_size)
        places = np.array([on_disk.locate(query) for query in queries]).reshape(-1, 3)
        scene = replace(scene, capture=of_object or capture, metric=settings.metric)
        shape = Shape.of(scene, method.geometry, cache)
        scale = _metres_per_unit(settings, shape.points, places[len(settings.points) :]) if of_object else None
        findings = method.find(scene, shape, Context(cache))
        if scale:
            mass = weigh(method, shape, findings, scale)
            result = summary(mass, scale * longest_side(shape.points))
        else:
            mass, result = None, {"mass_kg": None, "no_mass": NO_SCALE if of_object else WHOLE_SCENE}
        result |= {"metres_per_unit": scale, "usage": asdict(findings.usage)}
        with settings.writing(out, method) as draft:
            tables = write_findings(draft, method, shape, findings, mass, places[: len(settings.points)])
            (draft / "result.json").write_text(json.dumps(result, indent=2), encoding="utf-8")
    for table in tables:
        progress.out.print(table.to_string(index=False, float_format="{:.4g}".format), end="\n\n")
    progress.out.print(sentence(result, method))


def _method(name: str, given: dict[str, Any]) -> Weigher:
    with Problems(name).at(fatal=True):
        kind = plugins.load_class("methods.mass", name, Path.cwd())
    if not issubclass(kind, Weigher):
        raise InputError(f"{name} maps no materials, so it needs a protocol: use `bench run`")
    for key in _LOCAL_MODELS.keys() & kind.model_fields.keys():
        default, chosen = _LOCAL_MODELS[key], given.get(key, {})
        chosen = {"use": chosen} if isinstance(chosen, str) else chosen
        if isinstance(chosen, dict) and chosen.get("use", default["use"]) == default["use"]:
            given[key] = default | chosen
    with Problems("--set").at(fatal=True):
        fields = {"geometry": "splat", "views": 10} if "views" in kind.model_fields else {"geometry": "splat"}
        method = kind.model_validate(fields | given | {"also": PROPERTIES}, context={"base": Path.cwd()})
    if method.simulates() or method.oracle_rung():
        raise InputError("simulated and true models read the truth, which a capture lacks: use real ones")
    return method


def _queries(places: list[Position | Pixel], capture: Capture) -> tuple[Query, ...]:
    def query(place: Position | Pixel) -> Query:
        if isinstance(place, Pixel):
            return Query("", "density", frame=place.image, pixel=place.pixel)
        return Query("", "density", xyz=place)

    return locate([Measurement(query(place), np.nan, "--set") for place in places], capture)


def _metres_per_unit(settings: PhysicsSettings, points: np.ndarray, ends: np.ndarray) -> float | None:
    if settings.length is None:
        return 1.0 if settings.metric else None
    if not (span := float(np.linalg.norm(ends[0] - ends[1])) if len(ends) else longest_side(points)):
        raise InputError("--set: the ends of `between` are one point")
    return settings.length / span
