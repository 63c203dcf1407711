"""A table of materials and their typical properties."""

from collections.abc import Sequence
from pathlib import Path

from ...datasets.errors import InputError
from ...datasets.formats.tables.point_values import DENSEST_IN_GRAMS
from ...datasets.formats.tables.table import Row, read_table
from .contract import THICKNESS, Range
from .quantities import possible

SHIPPED_TABLE = Path(__file__).with_name("materials.csv")

Materials = dict[str, dict[str, Range]]
"""By material, and then by property."""

# A heading carries its unit where the usual ones differ by a factor that no check of the values could reveal.
_COLUMNS = {
    "density": ("density_low", "density_high", 1),
    "friction": ("friction_low", "friction_high", 1),
    "hardness": ("hardness_low", "hardness_high", 1),
    "stiffness": ("stiffness_low_gpa", "stiffness_high_gpa", 1),
    THICKNESS: ("thickness_low_mm", "thickness_high_mm", 0.001),
}
_OTHER_SPELLINGS = {"density_low": ["density_low_kg_m3"], "density_high": ["density_high_kg_m3"]}
_LEAD_IN_GRAMS = 12
_WIDEST_DENSITIES = 100
"""The most that a range's high end can be over its low end. Beyond it, the ends are in two units."""


def read_materials(path: Path, properties: Sequence[str] = tuple(_COLUMNS)) -> Materials:
    """The table's ranges for these properties, in our units. It need not have columns for others."""
    headings = [heading for name in properties for heading in _COLUMNS[name][:2]]
    columns = {"material": ["name"]} | {heading: _OTHER_SPELLINGS.get(heading, []) for heading in headings}
    materials: Materials = {}
    for row in read_table(path, columns):
        if not (material := " ".join(row["material"].lower().split())):
            raise InputError(f"{row.where}: the material has no name")
        if material in materials:
            raise InputError(f"{row.where}: {material} is listed twice")
        materials[material] = {name: _range(row, name) for name in properties}
    if not materials:
        raise InputError(f"{path}: the table lists no material")
    if "density" in properties and all(one["density"].high <= DENSEST_IN_GRAMS for one in materials.values()):
        raise InputError(f"{path}: the densities look like g/cm^3; give them in kg/m^3")
    return materials


def _range(row: Row, name: str) -> Range:
    low, high, scale = _COLUMNS[name]
    value = Range(row.number(low) * scale, row.number(high) * scale)
    if not possible(name, value):
        hint = "; densities are in kg/m^3" if name == "density" else ""
        raise InputError(f"{row.where}: {row[low]} to {row[high]} is not a possible range of {name}{hint}")
    if name == "density" and not _LEAD_IN_GRAMS < value.high <= _WIDEST_DENSITIES * value.low:
        raise InputError(
            f"{row.where}: the densities {value.low:g} to {value.high:g} look like g/cm^3 at one end or both; "
            "give them in kg/m^3, with no thousands mark"
        )
    return value
