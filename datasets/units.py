"""The units in which people and models state a quantity, and their conversion to ours."""

import re
import unicodedata

SHORE_D_OFFSET = 100.0
"""A convention that puts both Shore scales on one of 0 to 200, not a physical conversion."""

FACTORS: dict[str, dict[str, float]] = {
    "density": {"kg/m^3": 1, "g/cm^3": 1000, "g/cc": 1000, "g/ml": 1000, "kg/l": 1000, "g/l": 1, "lb/ft^3": 16.018463},
    "friction": {"none": 1, "": 1, "1": 1, "unitless": 1, "dimensionless": 1},
    "hardness": {"Shore A": 1, "Shore D": 1},
    "stiffness": {"GPa": 1, "MPa": 1e-3, "kPa": 1e-6, "Pa": 1e-9, "N/mm^2": 1e-3, "psi": 6.894757e-6},
    "thickness": {"cm": 0.01, "mm": 0.001, "m": 1, "um": 1e-6, "in": 0.0254, "inch": 0.0254, "inches": 0.0254},
    "mass": {"kg": 1, "g": 0.001, "lb": 0.45359237, "oz": 0.028349523},
}
"""Into `objects.UNITS`, or kilograms. Models are asked for the first of each, so it keys their stored replies."""


def plain_unit(unit: str) -> str:
    """'kg/m^3', 'kg m-3' and 'KG/M3' are one unit, as are 'Shore D' and 'd'."""
    letters = unicodedata.normalize("NFKC", unit).casefold().replace("\u03bc", "u")
    return re.sub(r"[\W_]+", "", letters).removeprefix("shore")


def find_unit(quantity: str, stated: str) -> str | None:
    """The key of FACTORS for a unit as someone wrote it."""
    return next((unit for unit in FACTORS[quantity] if plain_unit(unit) == plain_unit(stated)), None)


def convert(quantity: str, value: float, unit: str) -> float:
    """`unit` is a key of FACTORS."""
    return value * FACTORS[quantity][unit] + SHORE_D_OFFSET * (unit == "Shore D")
