"""Tables as one CSV, with a line for each cell and numbers in full."""

from collections.abc import Iterator, Sequence

import pandas as pd

from .results import to_csv
from .table import Table

_COLUMNS = ["table", "row", "column", "value", "low", "high", "best", "significant", "text", "citation"]


def to_spreadsheet(tables: Sequence[Table]) -> str:
    """A table's legend and findings are lines of their own, with no row."""
    lines = [{"table": table.title} | line for table in tables for line in _lines(table)]
    return to_csv(pd.DataFrame(lines, columns=_COLUMNS))


def _lines(table: Table) -> Iterator[dict]:
    for row in table.rows:
        about = {"row": row.label, "citation": row.citation}
        if row.status:
            yield about | {"text": row.status}
            continue
        for cell, column in zip(row.cells, table.columns, strict=True):
            figures = {"value": cell.value, "low": cell.low, "high": cell.high, "text": cell.text}
            flags = {} if cell.text or cell.value is None else {"best": cell.best, "significant": bool(cell.mark)}
            yield about | {"column": column.label} | figures | flags
    yield {"column": "legend", "text": " ".join(table.legend), "citation": " ".join(dict.fromkeys(table.sources))}
    yield from ({"column": "finding", "text": finding} for finding in table.findings)
