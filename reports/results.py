"""A results folder: its tables and its record of the run."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
from pydantic import BaseModel

FORMAT_VERSION = 1
SUMMARY_COLUMNS = ["method", "split", "property", "metric", "value", "low", "high", "scenes", "failed"]
SCENE_COLUMNS = ["method", "split", "seed", "scene", "property", "class", "metric", "value"]

_NUMBERS = {"value": "float", "low": "float", "high": "float", "scenes": "int", "failed": "int", "seed": "int"}
_FORMULA = re.compile(r"^('*[=+\-@\t\r])")


class Failure(BaseModel):
    method: str
    split: str
    seed: int
    scene: str
    cause: str
    trace: str | None = None


class Candidate(BaseModel):
    values: dict[str, Any]
    mean: float
    sd: float


class Sweep(BaseModel):
    stage: str
    rung: str | None
    metric: str
    scenes: int
    chosen: int
    candidates: list[Candidate]


class Choice(BaseModel):
    """What was selected and fitted for one seed and fold."""

    seed: int
    fold: str | None
    values: dict[str, Any]
    sweeps: list[Sweep]


class MethodRecord(BaseModel):
    settings: dict[str, Any]
    """As the protocol gives them, without what was chosen."""
    version: int
    citation: str | None
    simulates: str | None
    oracle_rung: str | None
    choices: list[Choice]
    seconds: dict[str, dict[str, float]]
    """By split and scene: what a prediction costs with nothing cached."""
    inputs: str = ""
    """A digest of the files that it read."""

    def frozen_settings(self) -> dict[str, Any]:
        """With what was chosen. A value that differs between seeds or folds reads 'varies'."""
        settings = {key: value for key, value in self.settings.items() if key not in ("select", "develop")}
        for key in dict.fromkeys(key for choice in self.choices for key in choice.values):
            chosen = [choice.values.get(key) for choice in self.choices]
            settings[key] = chosen[0] if chosen.count(chosen[0]) == len(chosen) else "varies"
        return settings


class SplitRecord(BaseModel):
    scenes: list[str]
    """The scenes that are scored."""
    empty: list[str]
    """The scenes that hold nothing to score."""
    simulated: bool
    citations: list[str]
    inputs: dict[str, str]
    """A digest of each scene's files and truth."""
    trained: int = 0
    """How many of its scenes' splats were trained from their photos."""


class Rescored(BaseModel):
    """The run that made the predictions."""

    started: str
    rule: str
    code: dict[str, str | None]


class RunRecord(BaseModel):
    """The contents of `run.json`."""

    format_version: int = FORMAT_VERSION
    name: str
    task: str
    started: str
    seconds: float
    rule: str
    scoring: dict[str, Any]
    interval: str
    seeds: list[int]
    training: dict[str, Any] | None
    splits: dict[str, SplitRecord]
    methods: dict[str, MethodRecord]
    failures: list[Failure]
    input_files: dict[str, str]
    """The SHA-256 of each file that a method's or split's settings name."""
    code: dict[str, str | None]
    packages: dict[str, str]
    machine: dict[str, Any]
    steps: dict[str, dict[str, int]]
    """How many steps of each kind were `computed` and `reused`."""
    rescored: Rescored | None = None


class Origin(NamedTuple):
    """The results folder that a method came from, and the name that it has there."""

    folder: Path
    method: str


@dataclass(frozen=True, eq=False)
class Results:
    run: RunRecord
    summary: pd.DataFrame
    scenes: pd.DataFrame
    origins: dict[tuple[str, int], Origin] = field(default_factory=dict)
    """By method and seed, for stored results whose folder is still there."""

    def located_in(self, folder: Path) -> "Results":
        """The same results, with every prediction in this results folder."""
        run = self.run
        return replace(self, origins={(name, seed): Origin(folder, name) for name in run.methods for seed in run.seeds})

    def predictions(self, method: str, split: str, seed: int, scene: str) -> Path | None:
        """The folder of a stored prediction; None if it is gone."""
        origin = self.origins.get((method, seed))
        folder = origin and prediction_folder(origin.folder, origin.method, split, seed, scene)
        return folder if folder and folder.is_dir() else None

    def write(self, folder: Path) -> None:
        for name, table in (("summary.csv", self.summary.loc[:, SUMMARY_COLUMNS]), ("scenes.csv", self.scenes)):
            (folder / name).write_text(to_csv(table), encoding="utf-8")
        (folder / "run.json").write_text(self.run.model_dump_json(indent=1), encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> "Results":
        """Raises OSError or ValueError for a folder that is not whole."""
        record = json.loads((folder / "run.json").read_bytes())
        if (version := isinstance(record, dict) and record.get("format_version")) != FORMAT_VERSION:
            raise ValueError(f"run.json has format version {version}, and this release reads {FORMAT_VERSION}")
        summary = _read_csv(folder / "summary.csv", SUMMARY_COLUMNS)
        return cls(RunRecord.model_validate(record), summary, _read_csv(folder / "scenes.csv", SCENE_COLUMNS))


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each of the nested settings as its dotted name and its text."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value if isinstance(value, str) else json.dumps(value)


def prediction_folder(results: Path, method: str, split: str, seed: int, scene: str) -> Path:
    return results / "predictions" / folder_name(method) / split / f"seed-{seed}" / scene


def folder_name(name: str) -> str:
    """Any text as one path component, on any system."""
    return re.sub(r"^\.|\.$", "%2E", quote(name, safe=""))


def to_csv(table: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = {
        column: table[column].map(lambda cell: _FORMULA.sub(r"'\1", cell) if isinstance(cell, str) else cell)
        for column in table
        if not pd.api.types.is_numeric_dtype(table[column])
    }
    return table.assign(**text).to_csv(index=False, lineterminator="\n")


def _read_csv(path: Path, columns: list[str]) -> pd.DataFrame:
    text = [column for column in columns if column not in _NUMBERS]
    table = pd.read_csv(
        path,
        usecols=columns,
        dtype={column: _NUMBERS.get(column, "str") for column in columns},
        keep_default_na=False,
        na_values={column: [""] for column in _NUMBERS},
    )
    return table.assign(
        **{column: table[column].str.replace(r"^'('*[=+\-@\t\r])", r"\1", regex=True) for column in text}
    )
