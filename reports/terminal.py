"""Tables for the terminal."""

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.table import Table as RichTable
from rich.text import Text

from ..metrics.catalogue import Metric
from .table import Cell, Column, Table, heading, shown, span

_LONGEST_WORD = 24


def to_terminal(table: Table) -> Group:
    return Group(Text(table.caption), _Grid(table), *(Text(finding) for finding in table.findings))


class _Grid:
    """Rich would narrow all columns alike, and cut words and numbers in two. This narrows them only between words."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table = self.table
        head = [Text(table.stub), *(Text(heading(column)) for column in table.columns)]
        groups = [
            [[Text(row.label), *([] if row.status else map(_cell, row.cells, table.columns))] for row in group]
            for group in table.groups
        ]
        for row, texts in zip(table.rows, (texts for group in groups for texts in group), strict=True):
            texts += [Text(row.status, "red"), *[Text()] * (len(head) - 2)] * bool(row.status)
        columns = list(zip(head, *(texts for group in groups for texts in group), strict=True))
        sizes = [[text.__rich_measure__(console, options) for text in column] for column in columns]
        widths = [min(_LONGEST_WORD, max(size.minimum for size in column)) for column in sizes]
        for at in (*range(1, len(head)), 0):
            full, spare = max(size.maximum for size in sizes[at]), options.max_width - sum(widths) - 2 * len(head) - 1
            if full - widths[at] <= spare or at == 0 or len(head) == 2:
                widths[at] = max(widths[at], min(full, widths[at] + spare))
        drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for text, column, width in zip(head, [None, *table.columns], widths, strict=True):
            left = column is None or (isinstance(column, Column) and column.prose)
            drawn.add_column(text, justify="left" if left else "right", overflow="fold", width=width)
        for group in groups:
            for texts in group:
                drawn.add_row(*texts)
            drawn.add_section()
        yield drawn


def _cell(cell: Cell, column: Metric | Column) -> Text:
    ends = span(cell, column)
    return Text.assemble(
        (shown(cell, column) or "-", "bold" if cell.best else ""), cell.mark, (ends and f"\n{ends}", "dim")
    )
