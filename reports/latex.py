"""Tables as booktabs LaTeX. One that would overflow a two-column paper's page is split over several floats."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import ceil

from ..metrics.catalogue import Metric
from .latex_text import escape, paragraph, width
from .table import Cell, Column, Row, Table, heading, is_prose, packed, shown, span

# In points, for the smallest page in common use: that of the `article` class on letter paper, which is 469 x 550.
_PAGE_WIDTH, _PAGE_HEIGHT, _LINE, _GUTTER = 468, 500, 11.5, 8
_LABELS = (210, 170, 130, 100)
_PROSE, _HEADING, _CITATION = 150, 62, 20
_MOST_FLOATS = 16
"""LaTeX holds only so many floats back."""


@dataclass(frozen=True)
class _Box:
    """A typeset cell."""

    latex: str
    width: float = 0
    lines: int = 1


def to_latex(tables: Sequence[Table], references: Mapping[str, str] | None = None) -> str:
    """`references` are BibTeX entries by key. Those that the tables use are cited, and follow them."""
    references = references or {}
    parts = [r"% Needs \usepackage{booktabs}."]
    for count, lines in enumerate((one for table in tables for one in _floats(table, references)), 1):
        parts += ["\n".join(lines), *[r"\clearpage"] * (count % _MOST_FLOATS == 0)]
    if used := [entry for key, entry in references.items() if any(key in table.citations for table in tables)]:
        parts.append("\n".join([r"\iffalse % For your .bib file:", *used, r"\fi"]))
    return "\n\n".join(parts) + "\n"


class _Layout:
    """A table's cells with its labels wrapped to one width, and the runs of columns that then fit a page."""

    def __init__(self, table: Table, references: Mapping[str, str], room: float) -> None:
        self.head = [_words(table.stub, room), *(_heading(column) for column in table.columns)]
        self.rows = [
            (index, row, _boxes(row, table, references, room))
            for index, group in enumerate(table.groups)
            for row in group
        ]
        columns = zip(self.head, *(boxes for _, _, boxes in self.rows), strict=True)
        widths = [max(box.width for box in column) + _GUTTER for column in columns]
        self.chunks = packed(range(1, len(widths)), lambda at: widths[at], _PAGE_WIDTH - widths[0])


def _floats(table: Table, references: Mapping[str, str]) -> Iterator[list[str]]:
    layout = min((_Layout(table, references, room) for room in _LABELS), key=lambda one: len(one.chunks))
    head, rows = layout.head, layout.rows
    cited = [key for key in dict.fromkeys(table.sources) if key in references]
    caption = paragraph(table.caption) + (rf" Sources:~\cite{{{','.join(cited)}}}." if cited else "")
    prose = sum(ceil(1.15 * width(text) / _PAGE_WIDTH) for text in (table.caption, *table.findings)) * _LINE
    findings = table.findings
    for chunk in layout.chunks:
        kept = [0, *chunk]
        room = _PAGE_HEIGHT - prose - _LINE * max(head[at].lines for at in kept)
        for page in packed(rows, lambda row, kept=kept: _LINE * max(row[2][at].lines for at in kept) + 1, room):
            aligns = "".join("l" if is_prose(table.columns[at - 1]) else "c" for at in chunk)
            lines = [
                r"\begin{table*}[tp]",
                r"\centering\small\setlength{\tabcolsep}{4pt}",
                rf"\caption{{{caption}}}\smallskip",
            ]
            lines += [rf"\begin{{tabular}}{{l{aligns}}}", r"\toprule", _line([head[at].latex for at in kept])]
            for position, (group, row, boxes) in enumerate(page):
                lines += [r"\midrule"] * (position == 0 or group != page[position - 1][0])
                status = rf"\multicolumn{{{len(chunk)}}}{{c}}{{{_words(row.status, _PROSE).latex}}}"
                lines.append(_line([boxes[0].latex, status] if row.status else [boxes[at].latex for at in kept]))
            lines += [r"\bottomrule", r"\end{tabular}"]
            lines += [rf"\par\smallskip\parbox{{\linewidth}}{{{paragraph(text)}}}" for text in findings]
            yield [*lines, r"\end{table*}"]
            caption, findings = paragraph(f"{table.title}, continued."), ()


def _boxes(row: Row, table: Table, references: Mapping[str, str], room: float) -> list[_Box]:
    label = _words(row.label, room, after=rf"~\cite{{{row.citation}}}" * (row.citation in references))
    if row.status:
        status = _words(row.status, _PROSE)
        return [label, *[_Box("", status.width / len(table.columns), status.lines)] * len(table.columns)]
    return [label, *map(_cell, row.cells, table.columns)]


def _heading(column: Metric | Column) -> _Box:
    return _words(heading(column), _HEADING, "l" if is_prose(column) else "c", anchor="b")


def _cell(cell: Cell, column: Metric | Column) -> _Box:
    text = shown(cell, column)
    box = _words(text, _PROSE) if cell.text else _Box(text.replace("-", "$-$") or "--", width(text))
    latex = rf"\textbf{{{box.latex}}}" if cell.best else box.latex
    latex += rf"\rlap{{{escape(cell.mark)}}}" if cell.mark else ""
    if ends := span(cell, column):
        small = r"{\scriptsize " + ends.replace("-", "$-$") + "}"
        return _Box(_stack([latex, small], "c"), max(box.width * 1.15, 0.82 * width(ends)), 2)
    return _Box(latex, box.width * (1.15 if cell.best else 1), box.lines)


def _words(text: str, room: float, align: str = "l", anchor: str = "t", after: str = "") -> _Box:
    """Text wrapped to a width, here, so that the height of every row is known."""
    words = re.findall(r"\S+(?: [↑↓→]\S*)?\s*", text)  # An arrow stays with its word.
    pieces = [piece for word in words for piece in (word if width(word) > max(room, _PROSE) else [word])]
    lines = ["".join(run).strip() for run in packed(pieces, width, room)]
    lines += [""] * (bool(after) and width(lines[-1]) + _CITATION > room)
    widest = max(*map(width, lines), width(lines[-1]) + _CITATION * bool(after))
    return _Box(_stack([*map(escape, lines[:-1]), escape(lines[-1]) + after], align, anchor), widest, len(lines))


def _stack(lines: Sequence[str], align: str, anchor: str = "t") -> str:
    stacked = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{align}@{{}}}}{stacked}\end{{tabular}}" if lines[1:] else stacked


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
