"""The package works away from its checkout, from a wheel and from a git URL."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHIPPED = ("bench", "datasets", "methods", "metrics", "protocols", "reports")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Built into a wheel from a git URL, and installed into a folder of its own."""
    source, target = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("target")
    for folder in SHIPPED:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, source)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "-m", "All"]):
        subprocess.run([*git, *command], cwd=source, check=True, capture_output=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run([*pip, "--target", target, f"git+{source.as_uri()}"], check=True)
    return source, target


def test_every_file_ships_under_one_name(installed):
    source, target = installed

    def files(root):
        found = (path for folder in SHIPPED for path in (root / folder).rglob("*.*"))
        return {path.relative_to(root) for path in found if "__pycache__" not in path.parts}

    assert files(target / "splatbench") == files(source)
    assert not (target / "datasets").exists()


def test_the_demos_need_no_optional_library(installed, tmp_path):
    _, target = installed
    script = f"""if True:
        import sys
        from splatbench.bench import cli
        assert cli.__file__.startswith({str(target)!r})
        try:
            cli.main()
        finally:
            assert not {{"torch", "transformers", "open3d", "distributed", "ultralytics"}} & set(sys.modules)
    """
    smaller = [f"--set=splits.{split}.count=2" for split in ("validation", "test")]
    for demo, more in (("demo-semantic", []), ("demo-mass", ["--set=splits.validation.count=4"])):
        command = [sys.executable, "-c", script, "run", demo, *smaller, *more, "--out", demo]
        subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(target)}, check=True)
        assert "simulated" in (tmp_path / demo / "table.tex").read_text()
