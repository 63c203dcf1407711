"""`bench predict` for the physics methods: a capture's materials and properties, and an object's mass."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from statistics import NormalDist
from typing import Any, Self

import numpy as np
import pandas as pd
import yaml
from pydantic import NonNegativeInt, PositiveFloat, model_validator

from ...datasets import Capture, InputError, plugins, read_capture
from ...datasets.formats.tables.measurements import Measurement, locate
from ...datasets.objects import PROPERTIES, ObjectScene, Query
from ...datasets.options import Options
from ...datasets.workspace import atomic
from ...methods.contract import Context
from ...methods.lifting.view_check import check_splat_in_view
from ...methods.physics.contract import MassPrediction
from ...methods.physics.integration import measure
from ...methods.physics.mapping import MassMethod
from ...methods.physics.materials import Findings
from ...methods.physics.shape import Shape, nearest
from ...methods.physics.subject import longest_side, object_photos
from ...methods.physics_plus.method import Parts, PhysGSPlus
from ...methods.physics_plus.survey import Body
from ...reports.results import to_csv
from .. import progress
from ..cache import workspace_cache
from ..problems import Problems
from ..results_folder import check_new_folder
from .capture_settings import CaptureSettings, take_settings
from .property_maps import point_values, write_maps

Position = tuple[float, float, float]
Weigher = MassMethod | PhysGSPlus

_LOCAL_MODELS = {
    "observer": {"use": "local"},
    "segmenter": {"use": "sam", "weights": "facebook/sam-vit-base", "points_per_side": 16, "crop_layers": 0},
    "encoder": {"use": "clip", "weights": "google/siglip-base-patch16-224", "stride": 112},
}
"""Unless asked, a user's photos go to no service, and the work suits a CPU."""
_WHOLE_SCENE = (
    "this is a whole scene, which has no one mass. To weigh an object in it, give photos with a transparent "
    "background, masks of it in masks/, or a splat cropped to it (--set splat=FILE)"
)
_NO_SCALE = (
    "the capture has no metric scale, so give one known length: the object's longest side in metres, as in "
    "--set length=0.25. If its lengths are metres already, --set metric=true"
)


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
    method.files(scene)
    full_size = read_capture(folder)
    queries = _queries([*settings.points, *(settings.between or ())], full_size)
    if method.needs_splat() and (splat := settings.given_splat(folder)):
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
        mass = _mass(method, shape, findings, scale) if scale else None
        result = _summary(mass) if mass else {"mass_kg": None, "no_mass": _NO_SCALE if of_object else _WHOLE_SCENE}
        if mass and scale:
            result["longest_side_m"] = scale * longest_side(shape.points)
        result |= {"metres_per_unit": scale, "usage": asdict(findings.usage)}
        with atomic(out) as draft:
            draft.mkdir()
            tables = _write(draft, method, shape, findings, mass, places[: len(settings.points)])
            (draft / "result.json").write_text(json.dumps(result, indent=2), encoding="utf-8")
            used = plugins.describe(method) | settings.model_dump(mode="json")
            (draft / "settings.yaml").write_text(yaml.safe_dump(used, sort_keys=False), encoding="utf-8")
    for table in tables:
        progress.out.print(table.to_string(index=False, float_format="{:.4g}".format), end="\n\n")
    progress.out.print(_sentence(result, method))
    for path in sorted(out.iterdir()):
        progress.out.print(f"Wrote {path}")


def _method(name: str, given: dict[str, Any]) -> Weigher:
    with Problems(name).at(fatal=True):
        kind = plugins.load_class("methods.mass", name, Path.cwd())
    if not issubclass(kind, Weigher):
        raise InputError(f"{name} maps no materials, so it needs a protocol: use `bench run`")
    for key in _LOCAL_MODELS.keys() & kind.model_fields.keys():
        default, chosen = _LOCAL_MODELS[key], given.get(key, {})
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


def _mass(method: Weigher, shape: Shape, findings: Findings, scale: float) -> MassPrediction:
    if isinstance(method, MassMethod):
        return method.predict((findings, measure(shape, findings.points, method.volume).scaled(scale)))
    assert isinstance(findings, Parts)
    return method.predict((findings, Body.of(shape).scaled(scale)))


def _summary(mass: MassPrediction) -> dict[str, Any]:
    middle, ends, meaning = (mass.low + mass.high) / 2, None, None
    if stated := mass.uncertainty:
        reach = float(np.exp(NormalDist().inv_cdf(0.95) * np.sqrt(stated.aleatoric + stated.epistemic)))
        ends, meaning = [middle / reach, middle * reach], "90% interval"
    elif mass.low != mass.high:
        ends, meaning = [mass.low, mass.high], "range"
    volume = sum(row["volume_m3"] for row in mass.details["materials"])
    return {"mass_kg": middle, "interval_kg": ends, "interval": meaning, "volume_m3": volume}


def _sentence(result: dict[str, Any], method: Weigher) -> str:
    if result["mass_kg"] is None:
        return f"No mass: {result['no_mass']}."
    ends = " ({} {:.3g} to {:.3g})".format(result["interval"], *result["interval_kg"]) if result["interval"] else ""
    caveat = f" The {result['interval']} is of the materials' values, and holds no error of shape." if ends else ""
    if isinstance(method, PhysGSPlus):
        caveat = "" if method.calibrate and method.calibration else " Neither is calibrated on objects of known mass."
    size = (
        f"{1000 * result['volume_m3']:.3g} litres of material, with a longest side of {result['longest_side_m']:.3g} m"
    )
    return f"Mass: {result['mass_kg']:.3g} kg{ends}, in {size}.{caveat}"


def _write(
    folder: Path, method: Weigher, shape: Shape, findings: Any, mass: MassPrediction | None, places: np.ndarray
) -> list[pd.DataFrame]:
    """Returns the tables to show."""
    maps = {name: method.weigh(findings, name) for name in PROPERTIES}
    write_maps(folder, shape, maps, nearest(findings.points, shape.gaussians.means))
    materials = pd.DataFrame(mass.details["materials"] if mass else maps["density"].rows())
    tables = {"materials": materials.rename_axis("label").reset_index()}
    if len(places):
        rows = nearest(findings.points, places)
        names = np.array(maps["density"].materials)[maps["density"].weights[rows].argmax(1)]
        position = dict(zip("xyz", places.T, strict=True))
        tables["points"] = pd.DataFrame(position | {"material": names} | point_values(maps, rows))
    for name, table in (tables | {"replies": pd.DataFrame(findings.details.get("replies", []))}).items():
        if len(table):
            (folder / f"{name}.csv").write_text(to_csv(table), encoding="utf-8")
    return [table.drop(columns=table.filter(regex="aleatoric|epistemic").columns) for table in tables.values()]
