"""Read the caption and the language model's answers that ABO-500 ships in each `info.json`."""

import re
from pathlib import Path

from ...datasets.errors import SceneFailure
from ...datasets.formats.text import read_json
from ...datasets.objects import SHORE_D_OFFSET
from ..observers.contract import THICKNESS, Candidate, Range

_MOST_MATERIALS = 5
_NUMBER = r"(\d[\d,]*\.?\d*|\.\d+)"
_ITEM = re.compile(rf"\(([^\d:][^:]*):\s*{_NUMBER}(?:\s*[-\u2013\u2014]\s*{_NUMBER})?([\s,)][^:]*|[a-zA-Z][^:]*)?")
_UNITS = {
    "density": {"kg/m3": 1, "g/cm3": 1000, "g/cc": 1000, "g/ml": 1000},
    THICKNESS: {"cm": 0.01, "mm": 0.001, "m": 1, "in": 0.0254, "inch": 0.0254, "inches": 0.0254},
    "stiffness": {"gpa": 1, "mpa": 0.001},
}
"""Factors into our units. The first of each is the one that the model was asked for."""


def read_answers(path: Path) -> dict[str, str]:
    """The file's answers by property, and its `caption`."""
    given = read_json(path)
    if not isinstance(given, dict):
        raise SceneFailure(f"{path}: must map names such as `caption` and `thickness` to text")
    return {key.removeprefix("candidate_materials_"): text for key, text in given.items() if isinstance(text, str)}


def parse_candidates(text: str, name: str, read_units: bool) -> tuple[Candidate, ...]:
    """Parse `(wood: 400-900 kg/m^3);(...)`. As released, the unit is taken to be the one that was asked for."""
    items = [item.strip() for item in text.split(";") if item.strip()]
    if not 1 <= len(items) <= _MOST_MATERIALS:
        raise ValueError(f"it lists {len(items)} materials, and not 1 to {_MOST_MATERIALS}")
    return tuple(_candidate(item, name, read_units) for item in items)


def _candidate(item: str, name: str, read_units: bool) -> Candidate:
    match = _ITEM.fullmatch(item)
    if not match or re.match(r"material \d", material := match[1].strip().lower()):
        raise ValueError(f"{item!r:.80} is not of the form (material: low-high unit)")
    low, high = (float(end.replace(",", "")) for end in (match[2], match[3] or match[2]))
    unit = re.sub(r"[\s^,.)]", "", (match[4] or "").lower().replace("³", "3"))
    if name == "hardness":
        if unit not in ("shorea", "shored", "a", "d"):
            raise ValueError(f"{item!r:.80} names neither Shore A nor Shore D")
        offset = SHORE_D_OFFSET * unit.endswith("d")
        return Candidate(material, Range(low + offset, high + offset))
    factors = _UNITS.get(name, {"": 1})
    factor = factors.get(unit) if read_units and unit else next(iter(factors.values()))
    if factor is None:
        raise ValueError(f"{item!r:.80} has an unknown unit")
    return Candidate(material, Range(low * factor, high * factor))
