"""`bench table`."""

from collections.abc import Sequence
from pathlib import Path

from ...reports.latex import to_latex
from ...reports.tables import default_tables
from ..results_folder import open_folder


def print_tables(references: Sequence[str], style: str) -> None:
    tables = [table for reference in references for table in default_tables(open_folder(Path(reference)))]
    print(to_latex(tables), end="")
