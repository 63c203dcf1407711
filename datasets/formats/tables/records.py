"""Flat records from a table or from a JSON list, read alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import InputError
from ..text import read_json
from .numbers import parse_number
from .table import Row, column_positions, plain, read_table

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
        keys = list(values)
        positions = column_positions(keys, required, optional, where)
        cells = {name: str(values[keys[position]]).strip() for name, position in positions.items()}
        if absent := [name for name in required if name not in cells]:
            raise InputError(f"{where}: has no '{absent[0]}'")
        rows.append(JsonRow(where, cells))
    return rows


def _flattened(record: dict[str, Any], lists: Spellings, where: str) -> dict[str, Any]:
    values = {key: value for key, value in record.items() if value is not None}
    for key in list(values):
        if columns := lists.get(plain(key)):
            if not isinstance(values[key], list) or len(values[key]) != len(columns):
                raise InputError(f"{where}: '{key}' must be [{', '.join(columns)}], not {values[key]!r:.60}")
            values |= dict(zip(columns, values[key], strict=True))
    return values
