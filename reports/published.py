"""Figures from papers, and the scenes and rule that they belong to."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict

from .results import Results
from .table import Cell


class Figures(BaseModel):
    model_config = ConfigDict(extra="forbid")

    method: str
    citation: str
    second_hand: bool = False
    """Whether they were read in another paper, or in a summary."""
    rung: str | None = None
    values: dict[str, float]
    intervals: dict[str, tuple[float, float]] = {}
    digits: int | dict[str, int]
    """As printed, for all metrics or for each."""
    classes: dict[str, float] = {}
    scenes: dict[str, float] = {}

    @property
    def label(self) -> str:
        marks = ["published", *["second-hand"] * self.second_hand, *[f"{self.rung} oracle"] * bool(self.rung)]
        return f"{self.method} ({', '.join(marks)})"

    def cell(self, metric: str) -> Cell:
        digits = self.digits if isinstance(self.digits, int) else self.digits.get(metric)
        low, high = self.intervals.get(metric, (None, None))
        return Cell(self.values.get(metric), low, high, digits=digits)


class Published(BaseModel):
    """A file of `protocols/published/`."""

    model_config = ConfigDict(extra="forbid")

    task: str
    dataset: str
    """The citation key of the dataset."""
    scenes: str
    """The `scenes_digest` of the scored scenes."""
    truths: str | None = None
    """The same digest of a line 'SCENE KILOGRAMS' for each scene, with three decimals."""
    scoring: dict[str, list[Any]]
    """The values that these keys of `scoring` may have."""
    classes: set[str] = set()
    note: str
    rows: list[Figures]

    def belongs_to(self, results: Results, split: str) -> bool:
        run, record = results.run, results.run.splits[split]
        rows = results.scenes.loc[results.scenes["split"] == split]
        classes, true = set(rows["class"]) - {""}, rows.loc[rows["metric"] == "truth"]
        truths = {f"{scene} {value:.3f}" for scene, value in zip(true["scene"], true["value"], strict=True)}
        return (
            (run.task, record.citations, record.simulated) == (self.task, [self.dataset], False)
            and scenes_digest(record.scenes) == self.scenes
            and self.truths in (None, scenes_digest(truths))
            and all(run.scoring.get(key) in allowed for key, allowed in self.scoring.items())
            and (not self.classes or classes == self.classes)
        )


def scenes_digest(scenes: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(scenes)).encode()).hexdigest()


def figures_for(results: Results, split: str, published: Sequence[Published]) -> tuple[list[Figures], list[str]]:
    """The figures that belong beside a split, on the rungs that its methods are on, and their notes."""
    own = [one for one in published if one.belongs_to(results, split)]
    rungs = {method.oracle_rung for method in results.run.methods.values()}
    notes = ["Published figures were not rerun, and are not ranked.", *(one.note for one in own)]
    return [row for one in own for row in one.rows if row.rung in rungs], notes
