"""Read the caption and the language model's answers that ABO-500 ships in each `info.json`."""

import re
from pathlib import Path

from ...datasets.errors import SceneFailure
from ...datasets.formats.text import read_json
from ...datasets.units import FACTORS, convert, find_unit, plain_unit
from ..observers.contract import Candidate, Range

_MOST_MATERIALS = 5
_NUMBER = r"(\d[\d,]*\.?\d*|\.\d+)"
_ITEM = re.compile(rf"\(([^\d:][^:]*):\s*{_NUMBER}(?:\s*[-\u2013\u2014]\s*{_NUMBER})?([\s,)][^:]*|[a-zA-Z][^:]*)?")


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
    stated, unit = match[4] or "", next(iter(FACTORS[name]))
    if name == "hardness" or (read_units and name != "friction" and plain_unit(stated)):
        unit = find_unit(name, stated)
    if unit is None:
        raise ValueError(f"{item!r:.80} names none of the units {', '.join(FACTORS[name])}")
    return Candidate(material, Range(convert(name, low, unit), convert(name, high, unit)))
