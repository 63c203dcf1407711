"""The benchmarks are too slow for the suite, so this only keeps them from rotting unseen."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_they_load_and_print_the_table_that_the_docs_hold():
    script = "import commands, libraries, runpy, scale, targets; runpy.run_module('stages', run_name='__main__')"
    command = [sys.executable, "-c", script, "bootstrap"]
    *_, header, _, row = subprocess.check_output(command, cwd=ROOT / "tests/benchmarks", text=True).splitlines()
    stage, small, *figures = row.strip("| ").split(" | ")
    assert [float(figure) > 0 for figure in figures] == [True] * 4
    page = (ROOT / "docs/speed.md").read_text(encoding="utf-8")
    assert header in page
    assert f"| {stage} | {small} |" in page
