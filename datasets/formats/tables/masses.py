"""The true masses of objects, as JSON or a table."""

from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...units import convert
from ..text import read_json
from .table import Columns, Row, read_table

_SCENE_COLUMN = {"scene": ("name", "id", "object", "scene_id", "scene_name", "object_id")}
_UNITS = ("kg", "g", "lb")
_COLUMNS = {f"mass_{unit}": (f"weight_{unit}", unit) for unit in _UNITS}


@dataclass(frozen=True)
class Masses:
    path: Path
    given: dict[str, Any]
    """By name, in kilograms. An entry is checked when it is used, so an object that is not scored may lack one."""

    def kilograms(self, name: str, *aliases: str) -> float:
        mass = next((self.given[key] for key in (name, *aliases) if key in self.given), None)
        if isinstance(mass, InputError):
            raise mass
        if isinstance(mass, bool) or not isinstance(mass, int | float) or not 0 < mass < inf:
            cause = "has no mass" if mass is None else f"has {mass!r}, not a positive number of kilograms,"
            raise InputError(f"{self.path} {cause} for {name}")
        return float(mass)


def scene_rows(path: Path, values: Columns) -> list[Row]:
    """The rows of a table that has a scene in each."""
    rows = [row for row in read_table(path, _SCENE_COLUMN, values) if any(row.cells.values())]
    for row in rows:
        if not row["scene"]:
            raise InputError(
                f"{row.where}: a value with no scene; name its scene, or remove a row of units or a footer"
            )
    return rows


def read_masses(path: Path) -> Masses:
    """JSON of `{name: kilograms}`, or a table of `scene` and one of `mass_kg`, `mass_g` and `mass_lb`."""
    if path.suffix.lower() == ".json":
        if not isinstance(given := read_json(path), dict):
            raise InputError(f"{path}: must map each product to its mass in kilograms")
        return Masses(path, given)
    rows, given = scene_rows(path, _COLUMNS), {}
    units = [unit for unit in _UNITS if rows and f"mass_{unit}" in rows[0].cells]
    if not units:
        raise InputError(f"{path}: needs rows under a column that names its unit: {', '.join(_COLUMNS)}")
    for row in rows:
        if row["scene"] in given:
            raise InputError(f"{row.where}: a second mass for {row['scene']}")
        try:
            given[row["scene"]] = convert("mass", row.number(f"mass_{units[0]}"), units[0])
        except InputError as error:
            given[row["scene"]] = error
    return Masses(path, given)
