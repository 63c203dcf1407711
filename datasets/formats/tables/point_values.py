"""The columns that files of measured and of predicted points share: which point, which property, in what unit."""

from collections.abc import Iterator, Sequence

from ...errors import InputError, unknown_name
from ...objects import PROPERTIES, UNITS, Property
from ...units import FACTORS, convert, find_unit, plain_unit
from .records import Record
from .table import plain

REQUIRED = {"scene": ("object", "scene_id", "scene_name", "object_id"), "property": ("quantity",)}
OPTIONAL = {"id": ("point", "point_id"), "unit": ("units",), "scale": ("shore", "shore_scale")}

_NAMES: dict[str, tuple[Property, str]] = {
    **{name: (name, "") for name in PROPERTIES},
    "massdensity": ("density", ""),
    "kineticfriction": ("friction", ""),
    "frictioncoefficient": ("friction", ""),
    "shorehardness": ("hardness", ""),
    "shorea": ("hardness", "A"),
    "shored": ("hardness", "D"),
    "youngsmodulus": ("stiffness", ""),
    "elasticmodulus": ("stiffness", ""),
}
_PLAUSIBLE = {"density": (1, 25_000), "friction": (0.001, 5), "hardness": (0.1, 200), "stiffness": (1e-7, 1300)}
"""In UNITS: from aerogel, gel and ice to osmium, diamond and racing rubber."""
DENSEST_IN_GRAMS = 23


def identified(records: Sequence[Record]) -> Iterator[tuple[str, str, Property, Record]]:
    """Each record's scene, id and property. Without an id, a point is numbered within its scene and property."""
    seen: dict[tuple[str, Property], set[str]] = {}
    for record in records:
        name = _named(record)[0]
        earlier = seen.setdefault((record["scene"], name), set())
        point = record["id"] or str(len(earlier) + 1)
        if point in earlier:
            raise InputError(f"{record.where}: a second {name} for the point '{point}' of {record['scene']}")
        earlier.add(point)
        yield record["scene"], point, name, record


def _in_units(record: Record, column: str) -> float:
    """A value in UNITS, from the unit or Shore scale that the record must state."""
    name, stated = _named(record)[0], _units(record)
    if len(stated) > 1:
        raise InputError(f"{record.where}: states two units for one {name}: {' and '.join(sorted(stated))}")
    if (unit := find_unit(name, min(stated, default=""))) is None:
        needed = "`scale`" if name == "hardness" else "`unit`"
        given = f", not '{record['unit'] or record['scale']}'" if stated else ""
        choices = "left empty" if name == "friction" else f"one of {', '.join(FACTORS[name])}"
        raise InputError(f"{record.where}: for a {name}, {needed} must be {choices}{given}")
    value = record.number(column)
    if name == "hardness" and not 0 <= value <= 100:
        raise InputError(f"{record.where}: a Shore reading is from 0 to 100, not {value:g}")
    return convert(name, value, unit)


def measured(record: Record) -> float:
    """The `value` in UNITS, if some real material could have it."""
    return _plausible(record, _in_units(record, "value"))


def predicted(record: Record, columns: Sequence[str]) -> list[float]:
    """A value, or a range's ends, in UNITS. With no unit stated, they must look as if they were in UNITS."""
    if _units(record):
        return [_in_units(record, column) for column in columns]
    ends = [record.number(column) for column in columns]
    middle = sum(ends) / len(ends)
    if _named(record)[0] == "density" and middle <= DENSEST_IN_GRAMS:
        raise InputError(f"{record.where}: a density of {middle:g} looks like g/cm^3; state its `unit`")
    _plausible(record, middle)
    return ends


def _plausible(record: Record, value: float) -> float:
    name = _named(record)[0]
    low, high = _PLAUSIBLE[name]
    if not low <= value <= high:
        raise InputError(
            f"{record.where}: a {name} of {value:g} ({UNITS[name]}) is outside {low:g} to {high:g}; check its unit"
        )
    return value


def _named(record: Record) -> tuple[Property, str]:
    """The property, and the Shore scale that its name may hold."""
    if (found := _NAMES.get(plain(record["property"]))) is None:
        raise InputError(f"{record.where}: {unknown_name('property', record['property'], PROPERTIES)}")
    return found


def _units(record: Record) -> set[str]:
    return set(map(plain_unit, (record["unit"], record["scale"], _named(record)[1]))) - {""}
