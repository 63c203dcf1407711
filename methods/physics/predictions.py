"""Score masses and point properties that were predicted elsewhere."""

from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from ...datasets.errors import InputError, SceneFailure
from ...datasets.formats import point_values
from ...datasets.formats.masses import SCENE_COLUMN
from ...datasets.formats.records import Record, read_records
from ...datasets.formats.table import Row, read_table
from ...datasets.formats.text import read_json
from ...datasets.objects import ObjectScene
from ...datasets.options import InputPath
from ..contract import Context, Method
from .contract import Estimate, MassPrediction, PointPrediction

Answers = dict[str, MassPrediction | str]
"""By scene: the prediction, or why it is none."""

_VALUES = {
    "mass": ("mass_kg", "kg", "prediction", "predicted", "predicted_mass", "predicted_mass_kg"),
    "low": ("low_kg", "mass_low", "mass_low_kg", "min", "min_kg"),
    "high": ("high_kg", "mass_high", "mass_high_kg", "max", "max_kg"),
}
_POINT_VALUES = {"value": ("prediction", "predicted"), "low": ("min",), "high": ("max",)}


class MassFile(Method[ObjectScene, MassPrediction, MassPrediction]):
    """Masses predicted elsewhere, in NeRF2Physics' JSON or a CSV."""

    tasks: ClassVar[tuple[str, ...]] = ("mass",)

    path: InputPath
    """JSON of `{scene: [low, high]}` or `{scene: mass}`, or a table of `scene,low,high` or `scene,mass`. In kg."""

    def files(self, scene: ObjectScene) -> MassPrediction:
        answer = self._answers.get(scene.id, f"{self.path} has no prediction for it")
        if isinstance(answer, str):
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
        estimates = []
        for query in scene.queries:
            if (record := self._records.get((scene.id, query.id, query.property))) is None:
                raise SceneFailure(f"{self.path} has no {query.property} for the point '{query.id}'")
            estimates.append(_point_estimate(record))
        return PointPrediction(tuple(estimates))

    def prepare(self, scene: ObjectScene, context: Context) -> PointPrediction:
        return self.files(scene)

    def predict(self, prepared: PointPrediction) -> PointPrediction:
        return prepared

    @cached_property
    def _records(self) -> dict[tuple[str, str, str], Record]:
        records = read_records(self.path, point_values.REQUIRED, point_values.OPTIONAL | _POINT_VALUES)
        return {(scene, point, name): record for scene, point, name, record in point_values.identified(records)}


def _point_estimate(record: Record) -> Estimate:
    columns = [column for column in _POINT_VALUES if record[column]]
    if columns not in (["value"], ["low", "high"]):
        raise SceneFailure(f"{record.where}: give either a value, or low and high")
    try:
        stated = point_values.states_unit(record)
        ends = [point_values.in_units(record, column) if stated else record.number(column) for column in columns]
    except InputError as error:
        raise SceneFailure(str(error)) from None
    return Estimate(ends[0], ends[-1])


def _read_json(path: Path) -> Answers:
    given = read_json(path)
    if not isinstance(given, dict):
        raise InputError(f'{path}: must map each scene to its range, as in {{"B07WTFJGRG": [4.2, 12.8]}}')
    return {scene.strip(): _from_json(value, path) for scene, value in given.items()}


def _from_json(value: Any, path: Path) -> MassPrediction | str:
    ends = value if isinstance(value, list) else [value]
    if len(ends) not in (1, 2) or not all(type(end) in (int, float) for end in ends):
        return f"{path} gives {value!r:.60}, not a mass or [low, high]"
    return _checked(ends[0], ends[-1], str(path))


def _read_table(path: Path) -> Answers:
    rows, answers = read_table(path, SCENE_COLUMN, _VALUES), {}
    columns = set(rows[0].cells) if rows else set()
    if not ({"mass"} <= columns or {"low", "high"} <= columns):
        raise InputError(f"{path}: needs rows under the columns scene and mass, or scene, low and high, in kilograms")
    if {"mass", "low", "high"} <= columns:
        raise InputError(f"{path}: has both a mass and a range, and only one can be scored; remove the other")
    for row in rows:
        if row["scene"] in answers:
            raise InputError(f"{row.where}: a second prediction for {row['scene']}")
        answers[row["scene"]] = _from_row(row, ("mass", "mass") if "mass" in columns else ("low", "high"))
    return answers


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
