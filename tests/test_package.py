"""The shape of the package: what ships, what imports what, and what starts fast."""

import ast
import subprocess
import sys
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "datasets": set(),
    "metrics": set(),
    "protocols": set(),
    "methods": {"datasets"},
    "reports": {"metrics"},
    "bench": {"datasets", "metrics", "methods", "protocols", "reports"},
}


def package_of(file):
    return ".".join(["splatbench", *file.relative_to(ROOT).parent.parts])


def test_the_list_of_packages_is_complete():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {package_of(file) for folder in MAY_IMPORT for file in (ROOT / folder).rglob("*.py")}


def imports(source, package):
    """The dotted name of all that a module imports, at its top or in a function, and whether it does so relatively."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((f"{module}.{alias.name}", node.level > 0) for alias in node.names)


def wrong_imports(source, package):
    folder, wrong = package.split(".")[1], []
    for name, relative in imports(source, package):
        top, *below = name.split(".")
        if top in MAY_IMPORT or (top == "splatbench" and not (relative and below[0] in {folder, *MAY_IMPORT[folder]})):
            wrong.append(name)
    return wrong


def refuse_cycles_in_methods(sources):
    """`sources` maps files to their text."""
    needs = {}
    for file, source in sources.items():
        own = file.relative_to(ROOT / "methods").with_suffix("").parts[0]
        for name, _ in imports(source, package_of(file)):
            if name.startswith("splatbench.methods."):
                needs.setdefault(own, set()).update({name.split(".")[2]} - {own})
    TopologicalSorter(needs).prepare()


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_are_relative_and_run_one_way(folder):
    for file in (ROOT / folder).rglob("*.py"):
        assert not wrong_imports(file.read_text(encoding="utf-8"), package_of(file)), file


@pytest.mark.parametrize(
    "source",
    [
        "from ...bench.cache import StepCache",
        "from ... import datasets, metrics",
        "def late():\n    from ...reports import page",
        "import splatbench.bench.cache",
        "from splatbench.datasets import Camera",
        "from bench import cache",
    ],
)
def test_a_wrong_import_is_caught(source):
    assert len(wrong_imports(source, "splatbench.methods.physics")) == 1


def test_the_parts_of_methods_import_each_other_in_no_circle():
    sources = {file: file.read_text(encoding="utf-8") for file in (ROOT / "methods").rglob("*.py")}
    refuse_cycles_in_methods(sources)
    for planted in ("from ..physics.shape import Shape", "def late():\n    from .. import training"):
        with pytest.raises(CycleError):
            refuse_cycles_in_methods(sources | {ROOT / "methods/splat/planted.py": planted})


@pytest.mark.parametrize(
    ("command", "unneeded"), [("--help", {"numpy", "pydantic", "mlflow"}), ("list", {"torch", "mlflow", "openai"})]
)
def test_light_commands_load_no_heavy_library(command, unneeded, tmp_path):
    script = "from splatbench.bench.cli import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", script, command]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & unneeded
    assert "can't be loaded" not in done.stdout
