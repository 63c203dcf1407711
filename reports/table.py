"""A table before it has a format. All its strings are plain text."""

from dataclasses import dataclass

from ..metrics.catalogue import Metric


@dataclass(frozen=True)
class Cell:
    value: float | None = None
    low: float | None = None
    high: float | None = None
    best: bool = False


@dataclass(frozen=True)
class Row:
    label: str
    cells: list[Cell]
    status: str = ""
    """Stands in place of the cells, as 'incomplete (90/100)' does."""


@dataclass(frozen=True)
class Table:
    caption: str
    stub: str
    """The heading of the labels' column."""
    columns: list[Metric]
    groups: list[list[Row]]
    """Rows are ranked within their group only."""


def number(value: float | None, column: Metric) -> str:
    return "" if value is None else f"{value:z.{column.digits}f}"


def span(cell: Cell, column: Metric) -> str:
    return "" if cell.low is None else f"[{number(cell.low, column)}, {number(cell.high, column)}]"


def heading(column: Metric) -> str:
    arrow = {"higher": "↑", "lower": "↓"}[column.best] if isinstance(column.best, str) else f"→{column.best:g}"
    return f"{column.label} {arrow}"
