"""`bench compare`."""

from collections.abc import Sequence

from ...datasets.errors import InputError
from ...reports.comparison import comparison_tables
from ..comparison import compare
from ..stored import open_results
from .output import show_tables


def print_comparison(references: Sequence[str], baseline: str, style: str | None) -> None:
    results = open_results(references)
    tables = list(comparison_tables(results, compare(results, baseline)))
    if not tables:
        raise InputError(f"these results have no method to compare with {baseline}: name another run as well")
    show_tables(tables, style)
