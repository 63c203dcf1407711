"""Write a run's results folder whole, or not at all; and open one."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import uuid4

import yaml

from ..datasets.errors import InputError
from ..datasets.workspace import atomic, home, stop_if_disk_is_full
from ..reports.latex import to_latex
from ..reports.published import Published
from ..reports.results import Results, folder_name, prediction_folder
from ..reports.tables import default_tables
from . import literature
from .progress import err
from .runner import Run

Unit = tuple[str, str, int, str]
"""A method, a split, a seed and a scene."""


def choose_folder(out: Path | None, name: str, started: datetime) -> Path:
    """Where the results will go. It is asked before the run, so that no work is lost to a bad `--out`."""
    folder = out or home() / "results" / f"{folder_name(name)[:80]}-{started:%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
    return check_new_folder(folder)


def newest_folders() -> dict[str, Path]:
    """By the protocol's name, its newest results among those that `choose_folder` placed in the workspace."""
    found = []
    for record in (home() / "results").glob("*/run.json"):
        if parts := re.fullmatch(r"(.+)-\d{8}-\d{6}-[0-9a-f]{4}", record.parent.name):
            with suppress(ValueError, LookupError, TypeError):  # One damaged folder must not hide the others.
                # Not by the folder's name: that has the local time, which differs in a container.
                started = datetime.fromisoformat(json.loads(record.read_bytes())["started"])
                found.append((started, record.stat().st_mtime_ns, unquote(parts[1]), record.parent))
    return {name: folder for *_, name, folder in sorted(found)}


def check_new_folder(folder: Path) -> Path:
    folder = folder.resolve()
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder; results are never overwritten")
    if folder == Path.cwd():
        raise InputError(f"{folder} is the working folder: name a new folder for the results")
    folder.parent.mkdir(parents=True, exist_ok=True)
    return folder


def write_folder(folder: Path, run: Run, results: Results) -> None:
    done = (record for record in run.records if not record.outcome.failure)
    files = {(one.method, one.split, one.seed, one.scene): one.outcome.value.files() for one in done}
    write_results(folder, results, run.plan.protocol.describe(), files)


def write_results(
    folder: Path, results: Results, protocol: Mapping[str, Any], files: Mapping[Unit, Sequence[Path]]
) -> None:
    with atomic(folder) as draft:
        (draft / "predictions").mkdir(parents=True)
        for unit, own in files.items():
            (target := prediction_folder(draft, *unit)).mkdir(parents=True)
            for file in own:
                shutil.copyfile(file, target / file.name)
        resolved = yaml.safe_dump(protocol, sort_keys=False, allow_unicode=True)
        (draft / "protocol.yaml").write_text(resolved, encoding="utf-8")
        published = literature.published()
        latex = to_latex(default_tables(results, published), literature.references())
        (draft / "table.tex").write_text(latex, encoding="utf-8")
        results.write(draft)
        try:
            _write_report(results, draft, published)
        except Exception as error:
            stop_if_disk_is_full(error)
            err.print(f"warning: the scores are written, but the report is not: {type(error).__name__}: {error}")
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} was filled during the run: run again with another --out, from the cache")


def _write_report(results: Results, folder: Path, published: Sequence[Published]) -> None:
    from ..reports.page import write_page

    write_page(results.located_in(folder), folder, published)


def open_folder(folder: Path) -> Results:
    if not (folder / "run.json").is_file():
        names = ", ".join(sorted(newest_folders()))
        hint = names and f". A protocol's name stands for its newest run in the workspace: {names}"
        raise InputError(f"{folder} is not a results folder: it has no run.json{hint}")
    try:
        return Results.read(folder)
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} can't be read: {error}") from None
