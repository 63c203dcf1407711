"""Per-scene scores to the rows of `summary.csv`."""

from collections.abc import Iterator
from math import comb

import numpy as np
import pandas as pd

from ..metrics.catalogue import METRICS
from ..metrics.intervals import IntervalMethod, trusted_interval
from ..metrics.paired import holm, significant
from ..reports.results import SUMMARY_COLUMNS, RunRecord
from .split_scores import Key, SplitScores
from .tasks.contract import Task


def summarise(task: Task, run: RunRecord, scores: pd.DataFrame, method: IntervalMethod) -> pd.DataFrame:
    """The columns of `summary.csv`, and two more for tables.

    `no_interval` says why a value has none, and `behind` whether it is significantly worse than the best of its rung.
    """
    splits = {split: SplitScores.of(task, run, scores, split) for split in run.splits}
    rows = [row for name in run.methods for split in splits for row in _rows(run, splits[split], name, split, method)]
    summary = pd.DataFrame(rows, columns=[*SUMMARY_COLUMNS, "no_interval"])
    behind = {(name, split, *key) for split in splits for name, key in _behind(run, splits[split])}
    marked = summary.assign(behind=np.array([row[:4] in behind for row in rows], bool))
    return marked.astype({"value": float, "low": float, "high": float})


def _rows(run: RunRecord, scores: SplitScores, name: str, split: str, method: IntervalMethod) -> Iterator[tuple]:
    failed = scores.failed.get(name, set())
    counts = len(set(run.splits[split].scenes) - failed), len(failed)
    if name not in scores.complete:
        if failed or not run.splits[split].scenes:  # Otherwise it was merged from a run without this split.
            scored = {quantity for other in scores.complete.values() for quantity in other.scenes}
            for quantity, metric in scores.task.headline():
                if quantity in scored or not scored:
                    yield name, split, quantity, metric, None, None, None, *counts, ""
        return
    for (quantity, metric), statistic in scores.complete[name].statistics.items():
        ends = "" if METRICS[metric].table == "cost" else trusted_interval(statistic, method, METRICS[metric])
        low, high, reason = (None, None, ends) if isinstance(ends, str) else (*ends, "")
        yield name, split, quantity, metric, statistic.value, low, high, statistic.scenes, 0, reason
    if run.splits[split].simulated or run.methods[name].simulates:
        yield name, split, "", "simulated", 1, None, None, *counts, ""


def _behind(run: RunRecord, scores: SplitScores) -> Iterator[tuple[str, Key]]:
    """The best is known only from these same scores, so the correction is over all pairs of methods."""
    rivals: dict[tuple[str | None, Key], dict[str, float]] = {}
    for name, own in scores.complete.items():
        for key, statistic in own.statistics.items():
            if isinstance(METRICS[key[1]].best, str) and METRICS[key[1]].table != "cost":
                rivals.setdefault((run.methods[name].oracle_rung, key), {})[name] = statistic.value
    for (_, key), values in rivals.items():
        best = list(values)[np.argmax(METRICS[key[1]].merit(np.array(list(values.values()))))]
        if tests := {
            name: found.p for name in values if name != best and (found := scores.difference(name, best, key))
        }:
            marks = significant(holm(list(tests.values()), family=comb(len(values), 2)))
            yield from ((name, key) for name, marked in zip(tests, marks, strict=True) if marked)
