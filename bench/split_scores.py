"""The methods of one split as statistics over its scenes."""

from dataclasses import dataclass, field
from math import lcm

import numpy as np
import pandas as pd

from ..metrics.catalogue import METRICS
from ..metrics.paired import Difference, paired_difference
from ..metrics.statistics import Statistic, average
from ..reports.results import RunRecord
from .tasks.contract import Task

Key = tuple[str, str]
"""A property and a metric."""


def repeats(task: Task, scores: pd.DataFrame) -> dict[Key, list[Statistic]]:
    """One method's metrics on one split, for each seed. Scenes are in name order."""
    found = {}
    for quantity, rows in scores.groupby("property", sort=False):
        scenes = sorted(rows["scene"].unique())
        seeds = [task.statistics(seed, scenes) for _, seed in rows.groupby("seed")]
        for metric in METRICS:
            if all(metric in seed and np.isfinite(seed[metric].value) for seed in seeds):
                found[str(quantity), metric] = [seed[metric] for seed in seeds]
    return found


@dataclass(frozen=True, eq=False)
class MethodScores:
    rows: pd.DataFrame
    repeats: dict[Key, list[Statistic]]
    statistics: dict[Key, Statistic]
    """Averaged over seeds."""
    scenes: dict[str, set[str]]
    """By property."""

    @classmethod
    def of(cls, task: Task, rows: pd.DataFrame) -> "MethodScores":
        found = repeats(task, rows)
        scenes = {str(quantity): set(own.unique()) for quantity, own in rows.groupby("property")["scene"]}
        return cls(rows, found, {key: average(seeds) for key, seeds in found.items()}, scenes)


@dataclass(frozen=True, eq=False)
class SplitScores:
    task: Task
    complete: dict[str, MethodScores]
    """A mean over the scenes that happened to work would flatter a method, so one that failed anywhere is left out."""
    failed: dict[str, set[str]]
    """The scenes, by method."""
    _both: dict[tuple[str, str], MethodScores] = field(default_factory=dict)

    @classmethod
    def of(cls, task: Task, run: RunRecord, scores: pd.DataFrame, split: str) -> "SplitScores":
        failed: dict[str, set[str]] = {}
        for failure in run.failures:
            if failure.split == split:
                failed.setdefault(failure.method, set()).add(failure.scene)
        methods = scores.loc[scores["split"] == split].groupby("method", sort=False)
        return cls(
            task, {str(name): MethodScores.of(task, rows) for name, rows in methods if name not in failed}, failed
        )

    def difference(self, name: str, other: str, key: Key) -> Difference | None:
        """None unless both methods have the metric, on the same scenes."""
        one, two = self.complete[name], self.complete[other]
        if key not in one.statistics or key not in two.statistics or one.scenes[key[0]] != two.scenes[key[0]]:
            return None
        return paired_difference(one.statistics[key], two.statistics[key], lambda: self._stacked(name, other, key))

    def _stacked(self, name: str, other: str, key: Key) -> Statistic:
        """Both methods' scenes as those of one. Their seeds are cycled, so that each keeps its share."""
        if (name, other) not in self._both:
            sides = [[rows for _, rows in self.complete[one].rows.groupby("seed")] for one in (name, other)]
            stacked = [
                seeds[seed % len(seeds)].assign(seed=seed, scene=str(side) + seeds[seed % len(seeds)]["scene"])
                for seed in range(lcm(*map(len, sides)))
                for side, seeds in enumerate(sides)
            ]
            self._both[name, other] = MethodScores.of(self.task, pd.concat(stacked, ignore_index=True))
        return self._both[name, other].statistics[key]
