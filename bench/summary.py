"""Per-scene scores to the rows of `summary.csv`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..metrics.catalogue import METRICS
from ..metrics.intervals import IntervalMethod, interval
from ..metrics.statistics import Statistic, average
from ..reports.results import SUMMARY_COLUMNS, RunRecord
from .tasks.contract import Task


def summarise(task: Task, run: RunRecord, scores: pd.DataFrame, method: IntervalMethod) -> pd.DataFrame:
    rows = [
        row for name in run.methods for split in run.splits for row in _rows(task, run, scores, name, split, method)
    ]
    return pd.DataFrame(rows, columns=SUMMARY_COLUMNS).astype({"value": float, "low": float, "high": float})


def statistics(task: Task, scores: pd.DataFrame) -> dict[tuple[str, str], Statistic]:
    """One method's metrics on one split, by property and name, averaged over seeds. Scenes are in name order."""
    found = {}
    for quantity, rows in scores.groupby("property", sort=False):
        repeats = [task.statistics(seed, sorted(set(rows["scene"]))) for _, seed in rows.groupby("seed")]
        for metric in METRICS:
            if all(metric in repeat for repeat in repeats):
                found[str(quantity), metric] = average([repeat[metric] for repeat in repeats])
    return found


def _rows(
    task: Task, run: RunRecord, scores: pd.DataFrame, name: str, split: str, method: IntervalMethod
) -> Iterator[tuple]:
    own = scores.loc[(scores["method"] == name) & (scores["split"] == split)]
    failed = {failure.scene for failure in run.failures if (failure.method, failure.split) == (name, split)}
    counts = len(set(run.splits[split].scenes) - failed), len(failed)
    if own.empty and counts[0] and not failed:  # Merged runs need not all have every split.
        return
    if failed or own.empty:
        # A mean over the scenes that happened to work would flatter the method.
        for quantity, metric in task.headline():
            yield name, split, quantity, metric, None, None, None, *counts
        return
    for (quantity, metric), statistic in statistics(task, own).items():
        if np.isfinite(value := statistic.value):
            ends = interval(statistic, method, METRICS[metric].bounds) or (None, None)
            yield name, split, quantity, metric, value, *ends, statistic.scenes, 0
    if run.splits[split].simulated or run.methods[name].simulates:
        yield name, split, "", "simulated", 1, None, None, *counts
