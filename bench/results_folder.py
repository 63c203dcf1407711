"""Write a run's results folder whole, or not at all; and open one."""

import shutil
from datetime import datetime
from pathlib import Path
from uuid import uuid4

import yaml

from ..datasets.errors import InputError
from ..datasets.workspace import atomic, home
from ..reports.latex import to_latex
from ..reports.results import Results, folder_name, prediction_folder
from ..reports.tables import default_tables
from .runner import Run


def choose_folder(out: Path | None, name: str, started: datetime) -> Path:
    """Where the results will go. It is asked before the run, so that no work is lost to a bad `--out`."""
    folder = out or home() / "results" / f"{folder_name(name)[:80]}-{started:%Y%m%d-%H%M%S}-{uuid4().hex[:4]}"
    return check_new_folder(folder)


def check_new_folder(folder: Path) -> Path:
    folder = folder.resolve()
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder; results are never overwritten")
    if folder == Path.cwd():
        raise InputError(f"{folder} is the working folder: name a new folder for the results")
    folder.parent.mkdir(parents=True, exist_ok=True)
    return folder


def write_folder(folder: Path, run: Run, results: Results) -> None:
    with atomic(folder) as draft:
        (draft / "predictions").mkdir(parents=True)
        for record in run.records:
            if not record.outcome.failure:
                target = prediction_folder(draft, record.method, record.split, record.seed, record.scene)
                target.mkdir(parents=True)
                for file in record.outcome.value.files():
                    shutil.copyfile(file, target / file.name)
        resolved = yaml.safe_dump(run.plan.protocol.describe(), sort_keys=False, allow_unicode=True)
        (draft / "protocol.yaml").write_text(resolved, encoding="utf-8")
        (draft / "table.tex").write_text(to_latex(default_tables(results)), encoding="utf-8")
        results.write(draft)
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} was filled during the run: run again with another --out, from the cache")


def open_folder(folder: Path) -> Results:
    if not (folder / "run.json").is_file():
        raise InputError(f"{folder} is not a results folder: it has no run.json")
    try:
        return Results.read(folder)
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} can't be read: {error}") from None
