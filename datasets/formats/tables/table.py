"""CSV and TSV as editors, Windows and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from ...errors import InputError
from ..text import read_text
from .numbers import parse_number, readings

MAX_TABLE_BYTES = 256 << 20
MAX_TITLE_LINES = 50

Columns = Mapping[str, Sequence[str]] | Sequence[str]
"""Names, or each name with its other accepted spellings."""

_TOTALS = ("total", "totals", "grandtotal", "sum")


@dataclass(eq=False)
class _Sheet:
    path: Path
    separator: str
    cells: list[dict[str, str]]

    @cached_property
    def decimal_mark(self) -> str | None:
        """The one mark that the unambiguous numbers use."""
        each = (readings(cell) for row in self.cells for cell in row.values())
        marks = {mark for by_mark in each if len(by_mark) == 1 for mark in by_mark}
        if not marks and self.separator == ",":  # Any other may come from a place that writes decimal commas.
            return "."
        return marks.pop() if len(marks) == 1 else None

    @cached_property
    def groups_thousands(self) -> bool:
        """Whether a number such as 1,234.5 or 1.234.567 shows that the other mark stands between thousands."""
        cells = (cell for row in self.cells for cell in row.values())
        return any(cell.count(".") + cell.count(",") > 1 and readings(cell) for cell in cells)


@dataclass(frozen=True, eq=False)
class Row:
    """`row[name]` is a cell's text without the spaces around it; "" if it is empty or its column is absent."""

    line: int
    cells: dict[str, str]
    """By the names that were asked for. An optional column that the file lacks is not among them."""
    _sheet: _Sheet

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def where(self) -> str:
        """The start of a message about this row."""
        return f"{self._sheet.path}, line {self.line}"

    def number(self, column: str) -> float:
        text = self[column]
        mark = self._sheet.decimal_mark if re.search(r"[.,][0-9]{3}$", text) else None
        if mark and mark not in text and self._sheet.groups_thousands and mark in (by_mark := readings(text)):
            return by_mark[mark]
        return parse_number(text, f"{self.where}, column '{column}'", mark)


def plain(heading: str) -> str:
    """'Mass (kg)', 'mass_kg' and 'massKg' are one heading."""
    return re.sub(r"[\W_]+", "", heading.casefold())


def _spellings(columns: Columns) -> dict[str, list[str]]:
    aliases = columns if isinstance(columns, Mapping) else dict.fromkeys(columns, ())
    return {name: [plain(spelling) for spelling in (name, *others)] for name, others in aliases.items()}


def _find_header(path: Path, lines: Iterable[str], required: dict[str, list[str]]) -> tuple[int, str]:
    """The number of lines above the header, and the separator."""
    candidates = []
    for above, line in enumerate(islice(lines, MAX_TITLE_LINES + 1)):
        for separator in ",;\t|":
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            headings = set(map(plain, cells))
            absent = [name for name, spellings in required.items() if headings.isdisjoint(spellings)]
            if line.strip():
                candidates.append((len(absent), above, -len(cells), separator, absent, line.strip()))
    if not candidates:
        raise InputError(f"{path}: the file is empty")
    _, above, _, separator, absent, line = min(candidates)
    if absent:
        raise InputError(
            f"{path}, line {above + 1}: the header has no column {', '.join(map(repr, absent))}; it reads: {line[:200]}"
        )
    return above, separator


def column_positions(header: Sequence[str], columns: Columns, optional: Columns, where: str) -> dict[str, int]:
    """Two headings for one column are refused, as `mass` beside `predicted` is the truth.

    Only the first of `columns`, which names the rows, prefers its own heading: `scene` may have a `name` beside it.
    """
    headings, positions, label = [plain(cell) for cell in header], {}, next(iter(columns), None)
    for name, spellings in (_spellings(optional) | _spellings(columns)).items():
        accepted = spellings[:1] if name == label and spellings[0] in headings else spellings
        found = [position for position, heading in enumerate(headings) if heading in accepted]
        if len(found) > 1:
            both = " and ".join(f"'{header[position]}'" for position in found)
            raise InputError(f"{where}: the columns {both} each stand for '{name}'; keep one")
        if found:
            positions[name] = found[0]
    return positions


def read_table(path: Path, columns: Columns, optional: Columns = ()) -> list[Row]:
    """The rows under the first line that names all `columns`. Other columns, empty rows and a total are left out."""
    lines = io.StringIO(read_text(path, MAX_TABLE_BYTES)).readlines()
    above, separator = _find_header(path, lines, _spellings(columns))
    reader = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True)
    sheet, rows, line, label = _Sheet(path, separator, []), [], above + 1, ""
    try:
        header = [cell.strip() for cell in next(reader)]
        positions = column_positions(header, columns, optional, f"{path}, line {line}")
        width = max(position for position, heading in enumerate(header) if heading) + 1
        line = above + reader.line_num + 1
        for record in reader:
            cells = [cell.strip() for cell in record]
            last_line = above + reader.line_num
            if any("\n" in cell for cell in record) and "".join(lines[line - 1 : last_line]).count('"') % 2:
                raise InputError(f"{path}, line {line}: a quotation mark is never closed")
            if any(cells[width:]):
                hint = "; a decimal comma or a comma in a name needs quotes around it" if separator == "," else ""
                raise InputError(f"{path}, line {line}: more cells than the header's {width}{hint}")
            if any(cells) and cells != header:
                cells += [""] * (width - len(cells))
                sheet.cells.append({name: cells[position] for name, position in positions.items()})
                rows.append(Row(line, sheet.cells[-1], sheet))
                label = next(filter(None, cells))
            line = last_line + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: not a readable table ({error}); is a quotation mark open?") from None
    if rows and plain(label) in _TOTALS:
        rows.pop()
    return rows
