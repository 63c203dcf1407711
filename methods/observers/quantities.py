"""The values that a material can have."""

from ...datasets.units import SHORE_D_OFFSET, convert, find_unit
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

_LIGHTEST_IN_KG = 5
"""Nothing in a household is this light in kg/m^3, and most things are in g/cm^3."""


def converted(name: str, low: float, high: float, unit: str) -> Range:
    """A model's range in our unit. It raises ValueError for an unknown unit or an absurd value."""
    if (known := find_unit(name, unit)) is None:
        raise ValueError(f"{unit[:40]!r} is not a known unit of {name}")
    shown = f"{name} of {low:g} to {high:g} {unit}".strip()
    if name == "hardness" and not 0 <= min(low, high) <= max(low, high) <= 100:
        raise ValueError(f"a {shown} is off that scale")
    value = Range(*(convert(name, end, known) for end in sorted((low, high))))
    if not possible(name, value):
        raise ValueError(f"a {shown} is absurd")
    return value


def possible(name: str, value: Range) -> bool:
    """Whether a range is in order and within LIMITS. It may start at 0, as in 'up to 2 mm'."""
    least, most = LIMITS[name]
    if name == "density" and value.high < _LIGHTEST_IN_KG:
        return False
    return 0 <= value.low <= value.high <= most and value.high > 0 and value.midpoint >= least
