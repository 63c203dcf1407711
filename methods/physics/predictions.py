"""Score masses and point properties that were predicted elsewhere."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from ...datasets.errors import InputError, SceneFailure
from ...datasets.formats.tables import point_values
from ...datasets.formats.tables.masses import scene_rows
from ...datasets.formats.tables.measurements import PLACE, PLACE_LISTS, marks
from ...datasets.formats.tables.records import Record, read_records
from ...datasets.formats.tables.table import Row, plain
from ...datasets.formats.text import read_json
from ...datasets.objects import ObjectScene, Query
from ...datasets.options import InputPath
from ..contract import Context, Method
from .contract import Estimate, MassPrediction, PointPrediction

Answers = dict[str, MassPrediction | str]
"""By scene: the prediction, or why it is none."""

_PREDICTED = ("prediction", "predicted", "pred", "estimate", "estimated", "est", "guess")


def _predicted(name: str) -> list[str]:
    """Each must be known, or a `mass` column beside it, which then holds the truth, would be scored."""
    return [heading for word in _PREDICTED for heading in (word, f"{word}_{name}", f"{name}_{word}")]


_VALUES = {
    "mass": [heading + unit for heading in ("mass", *_predicted("mass")) for unit in ("", "_kg")] + ["kg"],
    "unit": ("units", "mass_unit"),
    "low": ("low_kg", "mass_low", "mass_low_kg", "min", "min_kg"),
    "high": ("high_kg", "mass_high", "mass_high_kg", "max", "max_kg"),
}
_POINT_VALUES = {"value": _predicted("value"), "low": ("min",), "high": ("max",)}
_KILOGRAMS = re.compile(r"(kg|kilo|kilogram|kilogramme)s?|")
_OTHER_UNIT = re.compile(r"(in)?(m?g|gr|gram|gramme|lb|pound|oz|ounce|t|ton|tonne)s?")


class MassFile(Method[ObjectScene, MassPrediction, MassPrediction]):
    """Masses predicted elsewhere, in NeRF2Physics' JSON or a CSV."""

    tasks: ClassVar[tuple[str, ...]] = ("mass",)

    path: InputPath
    """JSON of `{scene: [low, high]}` or `{scene: mass}`, or a table of `scene,low,high` or `scene,mass`. In kg."""

    def files(self, scene: ObjectScene) -> MassPrediction:
        if scene.id not in self._answers:
            spellings = {scene.id.casefold(), scene.id.casefold().partition("_")[0]}  # ABO's product id.
            alike = (name for name in self._answers if name.casefold() in spellings)
            hint = next((f"; it has '{name}', but names must match exactly" for name in alike), "")
            raise SceneFailure(f"{self.path} has no prediction for it{hint}")
        if isinstance(answer := self._answers[scene.id], str):
            raise SceneFailure(answer)
        return answer

    def prepare(self, scene: ObjectScene, context: Context) -> MassPrediction:
        return self.files(scene)

    def predict(self, prepared: MassPrediction) -> MassPrediction:
        return prepared

    @cached_property
    def _answers(self) -> Answers:
        return _read_json(self.path) if self.path.suffix.lower() == ".json" else _read_table(self.path)


class PointFile(Method[ObjectScene, PointPrediction, PointPrediction]):
    """Properties at the measured points, predicted elsewhere, in a CSV or JSON."""

    tasks: ClassVar[tuple[str, ...]] = ("points",)

    path: InputPath
    """Records of `scene`, `id`, `property`, and `value` or `low` and `high`; with `unit` or `scale` as in the
    measurements, and without them in kg/m^3, GPa, and Shore A or Shore D + 100."""

    def files(self, scene: ObjectScene) -> PointPrediction:
        return PointPrediction(tuple(_point_estimate(self._record(scene.id, query)) for query in scene.queries))

    def prepare(self, scene: ObjectScene, context: Context) -> PointPrediction:
        return self.files(scene)

    def predict(self, prepared: PointPrediction) -> PointPrediction:
        return prepared

    def _record(self, scene: str, query: Query) -> Record:
        """By its id; without one, by its coordinates; and without either, by its place in the file."""
        records = self._records.get((scene, query.property), {})
        own = [records[query.id]] if query.id in records else []
        if own and not _found_by_place(own[0]):
            return own[0]
        placed = [record for record in (*own, *records.values()) if _found_by_place(record)]
        if found := next((record for record in placed if marks(record, query)), None):
            return found
        place = f" at {query.pixel or query.xyz}; give the same coordinates, or an `id` in both files" * bool(placed)
        raise SceneFailure(f"{self.path} has no {query.property} for the point '{query.id}'{place}")

    @cached_property
    def _records(self) -> dict[tuple[str, str], dict[str, Record]]:
        optional, found = point_values.OPTIONAL | _POINT_VALUES | PLACE, {}
        records = read_records(self.path, point_values.REQUIRED, optional, PLACE_LISTS)
        for scene, point, name, record in point_values.identified(records):
            found.setdefault((scene, name), {})[point] = record
        return found


def _found_by_place(record: Record) -> bool:
    return not record["id"] and bool(record["u"] or record["x"])


def _point_estimate(record: Record) -> Estimate:
    columns = [column for column in _POINT_VALUES if record[column]]
    if columns not in (["value"], ["low", "high"]):
        raise SceneFailure(f"{record.where}: give either a value, or low and high")
    try:
        ends = point_values.predicted(record, columns)
    except InputError as error:
        raise SceneFailure(str(error)) from None
    return Estimate(ends[0], ends[-1])


def _read_json(path: Path) -> Answers:
    given = read_json(path)
    if not isinstance(given, dict):
        raise InputError(f'{path}: must map each scene to its range, as in {{"B07WTFJGRG": [4.2, 12.8]}}')
    for value in given.values():
        if isinstance(value, str) and _OTHER_UNIT.fullmatch(plain(value)):
            raise _not_kilograms(str(path), value)
    return {scene.strip(): _from_json(value, path) for scene, value in given.items()}


def _from_json(value: Any, path: Path) -> MassPrediction | str:
    ends = value if isinstance(value, list) else [value]
    if len(ends) not in (1, 2) or not all(type(end) in (int, float) for end in ends):
        return f"{path} gives {value!r:.60}, not a mass or [low, high]"
    return _checked(ends[0], ends[-1], str(path))


def _read_table(path: Path) -> Answers:
    rows, answers = scene_rows(path, _VALUES), {}
    columns = set(rows[0].cells) if rows else set()
    if not ({"mass"} <= columns or {"low", "high"} <= columns):
        raise InputError(f"{path}: needs rows under the columns scene and mass, or scene, low and high, in kilograms")
    if {"mass", "low", "high"} <= columns:
        raise InputError(f"{path}: has both a mass and a range, and only one can be scored; remove the other")
    for row in rows:
        if not _KILOGRAMS.fullmatch(plain(row["unit"])):
            raise _not_kilograms(row.where, row["unit"])
        if _OTHER_UNIT.fullmatch(plain(cell := row["mass"] or row["low"])):  # A row of units.
            raise _not_kilograms(row.where, cell)
        if row["scene"] in answers:
            raise InputError(f"{row.where}: a second prediction for {row['scene']}")
        answers[row["scene"]] = _from_row(row, ("mass", "mass") if "mass" in columns else ("low", "high"))
    return answers


def _not_kilograms(where: str, unit: str) -> InputError:
    return InputError(f"{where}: states the unit '{unit}', but predicted masses must be in kilograms")


def _from_row(row: Row, columns: tuple[str, str]) -> MassPrediction | str:
    try:
        return _checked(row.number(columns[0]), row.number(columns[1]), row.where)
    except InputError as error:
        return str(error)


def _checked(low: float, high: float, where: str) -> MassPrediction | str:
    try:
        return MassPrediction(low, high)
    except SceneFailure as failure:
        return f"{where}: {failure}"
