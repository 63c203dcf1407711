"""Tables for the terminal."""

from rich import box
from rich.console import Group
from rich.table import Table as RichTable
from rich.text import Text

from .table import Table, heading, number, span


def to_terminal(table: Table) -> Group:
    drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    drawn.add_column(Text(table.stub), overflow="fold")
    for column in table.columns:
        drawn.add_column(Text(heading(column)), justify="right", overflow="fold")
    for group in table.groups:
        for row in group:
            cells = [
                Text.assemble(
                    (number(cell.value, column) or "-", "bold" if cell.best else ""),
                    (span(cell, column) and f"\n{span(cell, column)}", "dim"),
                )
                for cell, column in zip(row.cells, table.columns, strict=True)
            ]
            drawn.add_row(Text(row.label), *([Text(row.status, "red")] if row.status else cells))
        drawn.add_section()
    return Group(Text(table.caption), drawn)
