"""`bench compare`."""

from collections.abc import Sequence

from ...datasets.errors import InputError
from ...reports.comparison import comparison_tables
from ...reports.terminal import to_terminal
from ..comparison import compare
from ..progress import out
from ..stored import open_results
from .table import write


def print_comparison(references: Sequence[str], baseline: str, style: str | None) -> None:
    results = open_results(references)
    tables = list(comparison_tables(results, compare(results, baseline)))
    if not tables:
        raise InputError(f"these results have no method to compare with {baseline}: name another run as well")
    if style:
        write(tables, style)
        return
    for table in tables:
        out.print(to_terminal(table), "", soft_wrap=False)
