"""Flat records from a table or from a JSON list, read alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError
from .table import Row, parse_number, plain, read_table
from .text import read_json

Spellings = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class JsonRow:
    """A JSON object that reads as a table's `Row` does."""

    where: str
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float:
        return parse_number(self[column], f"{self.where}, '{column}'")


Record = Row | JsonRow


def read_records(path: Path, required: Spellings, optional: Spellings, lists: Spellings | None = None) -> list[Record]:
    """`lists` names the JSON keys that hold several columns' values, as `pixel` holds u and v."""
    if path.suffix.lower() != ".json":
        return list(read_table(path, required, optional))
    given = read_json(path)
    if not isinstance(given, list) or not all(isinstance(record, dict) for record in given):
        raise InputError(f"{path}: must be a list of objects, each with the keys {', '.join(required)}")
    rows: list[Record] = []
    for position, record in enumerate(given, 1):
        where = f"{path}, record {position}"
        values = _flattened(record, lists or {}, where)
        cells = {}
        for name, others in {**required, **optional}.items():
            if found := next((key for key in map(plain, (name, *others)) if key in values), None):
                cells[name] = str(values[found]).strip()
            elif name in required:
                raise InputError(f"{where}: has no '{name}'")
        rows.append(JsonRow(where, cells))
    return rows


def _flattened(record: dict[str, Any], lists: Spellings, where: str) -> dict[str, Any]:
    values = {plain(key): value for key, value in record.items() if value is not None}
    for key, columns in lists.items():
        if key in values:
            if not isinstance(values[key], list) or len(values[key]) != len(columns):
                raise InputError(f"{where}: '{key}' must be [{', '.join(columns)}], not {values[key]!r:.60}")
            values |= dict(zip(columns, values[key], strict=True))
    return values
