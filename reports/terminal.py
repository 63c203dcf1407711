"""Tables for the terminal."""

from dataclasses import dataclass

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.measure import Measurement
from rich.table import Table as RichTable
from rich.text import Text

from ..metrics.catalogue import Metric
from .table import Cell, Column, Row, Table, heading, is_prose, packed, shown, span

_LONGEST_WORD, _GUTTER = 24, 2


def to_terminal(table: Table) -> Group:
    return Group(Text(table.caption), _Grid(table), *(Text(finding) for finding in table.findings))


@dataclass(frozen=True)
class _Grid:
    """Rich would cut words and numbers in two to make a table fit. This wraps between words, then splits the table."""

    table: Table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table = self.table
        head = [Text(table.stub), *(Text(heading(column)) for column in table.columns)]
        groups = [[_texts(row, table) for row in group] for group in table.groups]
        columns = zip(head, *(texts for group in groups for texts in group), strict=True)
        sizes = [[Measurement.get(console, options, text) for text in column] for column in columns]
        least = [min(_LONGEST_WORD, max(size.minimum for size in column)) for column in sizes]
        left = [True, *map(is_prose, table.columns)]
        room = options.max_width - 1 - least[0] - _GUTTER
        for chunk in packed(range(1, len(head)), lambda at: least[at] + _GUTTER, room):
            widths, spare = (
                {at: least[at] for at in (0, *chunk)},
                max(0, room - sum(least[at] + _GUTTER for at in chunk)),
            )
            for at in (0, *chunk) if any(left[1:]) else (*chunk, 0):
                wanted = max(size.maximum for size in sizes[at]) - least[at]
                given = min(wanted, spare) if left[at] or wanted <= spare else 0
                widths[at], spare = least[at] + given, spare - given
            drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
            for at, width in widths.items():
                drawn.add_column(head[at], justify="left" if left[at] else "right", overflow="fold", width=width)
            for group in groups:
                for texts in group:
                    drawn.add_row(*(texts[at] for at in widths))
                drawn.add_section()
            yield drawn


def _texts(row: Row, table: Table) -> list[Text]:
    status = [Text(row.status, "red"), *[Text()] * (len(table.columns) - 1)]
    return [Text(row.label), *(status if row.status else map(_cell, row.cells, table.columns))]


def _cell(cell: Cell, column: Metric | Column) -> Text:
    value, ends = shown(cell, column) or "-", span(cell, column)
    return Text.assemble((value, "bold" if cell.best else ""), cell.mark, (ends and f"\n{ends}", "dim"))
