"""What several commands print: tables, failures, and the end of a run."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...reports.latex import to_latex
from ...reports.markdown import to_markdown
from ...reports.results import Results
from ...reports.spreadsheet import to_spreadsheet
from ...reports.table import Table
from ...reports.tables import default_tables
from ...reports.terminal import to_terminal
from .. import literature
from ..outbox import deliver
from ..progress import err, out
from ..protocol import VALIDATION

_FAILURES_SHOWN = 10


def show_tables(tables: Sequence[Table], style: str | None = None) -> None:
    """For the terminal or, in a style, as UTF-8 whatever the locale, since it is then meant for a file."""
    if style is None:
        for table in tables:
            out.print(to_terminal(table), soft_wrap=False)
        return
    render = {"latex": to_latex, "markdown": to_markdown}.get(style)
    text = render(tables, literature.references()) if render else to_spreadsheet(tables)
    sys.stdout.buffer.write(text.encode())


def show_failures(failures: Sequence[str], rest: str = "") -> None:
    """`rest` says where those that are not shown can be read."""
    for failure in failures[:_FAILURES_SHOWN]:
        err.print(failure, style="red")
    if more := failures[_FAILURES_SHOWN:]:
        err.print(f"... and {len(more)} more failures{rest}", style="red")


def announce(results: Results, folder: Path) -> int:
    """Show results that are on disk, log them to MLflow, and return the exit status."""
    try:
        _show(results, folder)
    finally:  # Also if nobody reads the output any more, as with `| head`.
        run_id = deliver(results, folder)
    if run_id:
        out.print(f"MLflow:  run {run_id}; see it with `bench ui`")
    return 1 if results.run.failures else 0


def _show(results: Results, folder: Path) -> None:
    run = results.run
    # The validation tables would push the ones that matter off the screen. They are in the files.
    splits = {name: split for name, split in run.splits.items() if name != VALIDATION} or run.splits
    show_tables(default_tables(replace(results, run=run.model_copy(update={"splits": splits}))))
    for name, method in run.methods.items():
        if len(method.choices) == 1:
            out.print(f"Chosen for {name}: {_short(method.choices[0].values)}")
    show_failures([f"failed: {one.method} on {one.scene}: {one.cause}" for one in run.failures], ", all in run.json")
    computed, reused = (sum(run.steps[kind].values()) for kind in ("computed", "reused"))
    out.print(f"Steps:   {computed} computed, {reused} reused, in {run.seconds:.1f} s")
    out.print(f"Results: {folder}")
    out.print("         " + "  ".join(path.name + "/" * path.is_dir() for path in sorted(folder.iterdir())))
    if (report := folder / "report.html").is_file():
        out.print(f"Report:  {report}")


def _short(values: dict[str, Any]) -> str:
    """Fitted numbers are in run.json in full."""

    def written(value: Any) -> str:
        if isinstance(value, dict):
            return f"{{{_short(value)}}}"
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    return ", ".join(f"{key}={written(value)}" for key, value in values.items())
