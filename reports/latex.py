"""Tables as booktabs LaTeX."""

import re
from collections.abc import Iterator, Sequence

from pylatexenc.latexencode import unicode_to_latex

from ..metrics.catalogue import Metric
from .table import Cell, Row, Table, number, span


def to_latex(tables: Sequence[Table]) -> str:
    return "\n\n".join([r"% Needs \usepackage{booktabs}.", *("\n".join(_table(table)) for table in tables)]) + "\n"


def escape(text: str) -> str:
    escaped = unicode_to_latex(text, unknown_char_policy="unihex", unknown_char_warning=False)
    # `\\` and `\midrule` would take a leading [ or * as their argument, and -- is a ligature.
    return re.sub(r"[\[*]|-(?=-)", r"{\g<0>}", escaped).replace("|", r"\textbar{}")


def _table(table: Table) -> Iterator[str]:
    yield from (r"\begin{table*}[t]", r"\centering\small", rf"\caption{{{escape(table.caption)}}}")
    yield from (rf"\begin{{tabular}}{{l{'c' * len(table.columns)}}}", r"\toprule")
    yield _line([escape(table.stub), *map(_heading, table.columns)])
    for group in table.groups:
        yield r"\midrule"
        for row in group:
            yield from _row(row, table.columns)
    yield from (r"\bottomrule", r"\end{tabular}", r"\end{table*}")


def _heading(column: Metric) -> str:
    arrows = {"higher": r"\uparrow", "lower": r"\downarrow"}
    arrow = arrows[column.best] if isinstance(column.best, str) else rf"{{\to}}{column.best:g}"
    return f"{escape(column.label)} ${arrow}$"


def _row(row: Row, columns: Sequence[Metric]) -> Iterator[str]:
    if row.status:
        yield _line([escape(row.label), rf"\multicolumn{{{len(columns)}}}{{c}}{{{escape(row.status)}}}"])
        return
    cells = list(zip(row.cells, columns, strict=True))
    values = _line([escape(row.label), *(_value(*cell) for cell in cells)])
    if any(spans := [span(*cell).replace("-", "$-$") for cell in cells]):
        yield from (values + "[-2pt]", _line(["", *(text and rf"{{\scriptsize {text}}}" for text in spans)]))
    else:
        yield values


def _value(cell: Cell, column: Metric) -> str:
    text = number(cell.value, column).replace("-", "$-$") or "--"
    return rf"\textbf{{{text}}}" if cell.best else text


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
