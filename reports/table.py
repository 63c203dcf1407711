"""A table before it has a format. All its strings are plain text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ..metrics.catalogue import Metric

T = TypeVar("T")

BEHIND, CHANGED = "†", "*"
"""The marks of a significant gap: to the best of a column, and to the first row."""


@dataclass(frozen=True)
class Column:
    """A column that is not a metric, and so has no arrow."""

    label: str
    digits: int = 3
    prose: bool = False
    """Whether it holds words, which are set flush left."""
    best: None = None


@dataclass(frozen=True)
class Cell:
    value: float | None = None
    low: float | None = None
    high: float | None = None
    best: bool = False
    mark: str = ""
    text: str = ""
    """Shown in place of the value."""
    digits: int | None = None
    """In place of the column's, as for a figure that was published with fewer."""
    signed: bool = False


@dataclass(frozen=True)
class Row:
    label: str
    cells: list[Cell]
    status: str = ""
    """Stands in place of the cells, as 'incomplete (90/100)' does."""
    citation: str | None = None


@dataclass(frozen=True)
class Table:
    title: str
    stub: str
    """The heading of the labels' column."""
    columns: Sequence[Metric | Column]
    groups: list[list[Row]]
    """Rows are ranked within their group only."""
    legend: Sequence[str] = ()
    """The sentences of the caption that follow its title."""
    findings: Sequence[str] = ()
    """Sentences below the table."""
    sources: Sequence[str] = ()
    """Citation keys besides those of the rows."""

    @property
    def caption(self) -> str:
        return " ".join([f"{self.title}.", *self.legend])

    @property
    def rows(self) -> list[Row]:
        return [row for group in self.groups for row in group]

    @property
    def citations(self) -> list[str]:
        return list(dict.fromkeys([*self.sources, *(row.citation for row in self.rows if row.citation)]))


def number(value: float | None, column: Metric | Column) -> str:
    return "" if value is None else f"{value:z.{column.digits}f}"


def shown(cell: Cell, column: Metric | Column) -> str:
    """A cell's text or value, without its mark and its interval."""
    return cell.text or _figure(cell.value, cell, column)


def span(cell: Cell, column: Metric | Column) -> str:
    return "" if cell.low is None else f"[{_figure(cell.low, cell, column)}, {_figure(cell.high, cell, column)}]"


def is_prose(column: Metric | Column) -> bool:
    return isinstance(column, Column) and column.prose


def arrow(column: Metric | Column) -> str:
    if column.best is None:
        return ""
    return {"higher": "↑", "lower": "↓"}[column.best] if isinstance(column.best, str) else f"→{column.best:g}"


def heading(column: Metric | Column) -> str:
    return f"{column.label} {arrow(column)}".rstrip()


def with_best(cells: Sequence[Cell], metric: Metric) -> list[Cell]:
    """Mark the best, and all that print the same. One value alone is not ranked."""
    values = np.array([np.nan if cell.value is None else round(cell.value, metric.digits) for cell in cells])
    if np.isfinite(values).sum() < 2:
        return list(cells)
    merit = metric.merit(values)
    best = np.isclose(merit, np.nanmax(merit), rtol=0, atol=1e-12)
    return [replace(cell, best=bool(one) and cell.mark != BEHIND) for cell, one in zip(cells, best, strict=True)]


def packed(items: Sequence[T], size: Callable[[T], float], room: float) -> list[list[T]]:
    """Runs of items, each as long as fits."""
    runs, used = [[]], 0
    for item in items:
        if runs[-1] and used + size(item) > room:
            runs, used = [*runs, []], 0
        runs[-1].append(item)
        used += size(item)
    return runs


def _figure(value: float | None, cell: Cell, column: Metric | Column) -> str:
    if value is None:
        return ""
    digits = column.digits if cell.digits is None else cell.digits
    if abs(value) >= 1e9:
        return f"{value:{'+' * cell.signed}.2e}"
    # A difference keeps its sign when it rounds to 0, as that tells whether an interval holds 0.
    return f"{value:+.{digits}f}" if cell.signed and value else f"{value:z.{digits}f}"
