"""Tables as GitHub's Markdown."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ..metrics.catalogue import Metric
from .table import Cell, Column, Table, heading, is_prose, shown, span


def to_markdown(tables: Sequence[Table], references: Mapping[str, str] | None = None) -> str:
    """`references` are BibTeX entries by key. Those that the tables use follow them."""
    parts = ["\n".join(_table(table)) for table in tables]
    if used := [entry for key, entry in (references or {}).items() if any(key in one.citations for one in tables)]:
        parts.append("\n".join(["```bibtex", *used, "```"]))
    return "\n\n".join(parts) + "\n"


def escape(text: str) -> str:
    """Not all renderers take a backslash before <, so that is an entity."""
    return re.sub(r"[\\`*_\[\]|~$&#]", r"\\\g<0>", " ".join(text.split())).replace("<", "&lt;")


def _table(table: Table) -> Iterator[str]:
    yield f"**{escape(table.title)}.** {escape(' '.join(table.legend))}".rstrip()
    yield ""
    yield _line([escape(table.stub), *(escape(heading(column)) for column in table.columns)])
    yield _line([":--", *(":--" if is_prose(one) else "--:" for one in table.columns)])
    for row in table.rows:
        status = [escape(row.status), *[""] * (len(table.columns) - 1)]
        yield _line([escape(row.label), *(status if row.status else map(_cell, row.cells, table.columns))])
    for finding in table.findings:
        yield from ("", escape(finding))


def _cell(cell: Cell, column: Metric | Column) -> str:
    text = escape(shown(cell, column)) or "-"
    return f"{f'**{text}**' if cell.best else text}{escape(cell.mark)} {span(cell, column)}".rstrip()


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"
