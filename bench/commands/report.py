"""`bench report`."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from ...datasets.workspace import atomic
from ...reports.page import REPORT, write_page
from .. import literature
from ..progress import out
from ..results_folder import choose_folder
from ..stored import open_results


def write_report(references: Sequence[str], out_folder: Path | None) -> None:
    results = open_results(references)
    folder = choose_folder(out_folder, f"{results.run.name}-report", datetime.now())
    with atomic(folder) as draft:
        write_page(results, draft, literature.published())
    out.print(f"Report: {folder / REPORT}")
