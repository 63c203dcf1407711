"""The shape of the package: what ships, what imports what, and what starts fast."""

import ast
import subprocess
import sys
import tomllib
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


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_run_one_way(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                target = resolve_name("." * node.level + (node.module or ""), package_of(file)).split(".")
                if target[0] == "splatbench":
                    assert node.level, f"{file} must import {node.module} relatively"
                    imported = set(target[1:2] or (alias.name for alias in node.names))
                    assert imported <= MAY_IMPORT[folder] | {folder}, f"{file} imports {imported}"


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
