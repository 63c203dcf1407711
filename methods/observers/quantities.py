"""The values that a material can have, and the units in which models give them."""

import re

from ...datasets.objects import SHORE_D_OFFSET
from .contract import THICKNESS, Range

MASS = "mass"

LIMITS = {
    "density": Range(1, 23_000),  # From aerogel to osmium.
    "friction": Range(0.01, 3),
    "hardness": Range(0, 100 + SHORE_D_OFFSET),
    "stiffness": Range(1e-7, 1300),  # From jelly to diamond.
    THICKNESS: Range(1e-6, 5),
    MASS: Range(1e-5, 1e6),
}
"""In the units of `datasets.objects`, and kilograms."""

SCALES: dict[str, dict[str, float]] = {
    "density": {"kg/m^3": 1, "g/cm^3": 1000, "g/cc": 1000, "g/ml": 1000, "kg/l": 1000, "g/l": 1, "lb/ft^3": 16.018463},
    "friction": {"none": 1, "": 1, "unitless": 1, "dimensionless": 1},
    "hardness": {"Shore A": 1, "Shore D": 1},
    "stiffness": {"GPa": 1, "MPa": 1e-3, "kPa": 1e-6, "Pa": 1e-9, "N/mm^2": 1e-3, "psi": 6.894757e-6},
    THICKNESS: {"cm": 0.01, "mm": 0.001, "m": 1, "um": 1e-6, "in": 0.0254},
    MASS: {"kg": 1, "g": 0.001, "lb": 0.45359237, "oz": 0.028349523},
}
"""The units that are understood. Models are asked for the first."""

_LIGHTEST_IN_KG = 5
"""Nothing in a household is this light in kg/m^3, and most things are in g/cm^3."""


def converted(name: str, low: float, high: float, unit: str) -> Range:
    """A model's range in our unit. It raises ValueError for an unknown unit or an absurd value."""
    known = {_plain(spelling): spelling for spelling in SCALES[name]}
    if (spelling := known.get(_plain(unit))) is None:
        raise ValueError(f"{unit[:40]!r} is not a known unit of {name}")
    shown = f"{name} of {low:g} to {high:g} {unit}".strip()
    if name == "hardness" and not 0 <= min(low, high) <= max(low, high) <= 100:
        raise ValueError(f"a {shown} is off that scale")
    offset = SHORE_D_OFFSET if spelling == "Shore D" else 0
    value = Range(*(end * SCALES[name][spelling] + offset for end in sorted((low, high))))
    if not possible(name, value):
        raise ValueError(f"a {shown} is absurd")
    return value


def possible(name: str, value: Range) -> bool:
    """Whether a range is in order and within LIMITS. It may start at 0, as in 'up to 2 mm'."""
    least, most = LIMITS[name]
    if name == "density" and value.high < _LIGHTEST_IN_KG:
        return False
    return 0 <= value.low <= value.high <= most and value.high > 0 and value.midpoint >= least


def _plain(unit: str) -> str:
    return re.sub(r"[\s^_]", "", unit.casefold().translate(str.maketrans("\xb2\xb3\u03bc", "23u")))
