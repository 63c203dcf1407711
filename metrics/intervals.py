"""95% intervals over scenes. tests/studies/interval_coverage.py measures how often they hold the truth."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

import numpy as np

from .catalogue import Metric
from .statistics import Mean, Statistic

IntervalMethod = Literal["bootstrap-t", "percentile"]

DEFAULT_INTERVAL: IntervalMethod = "bootstrap-t"
DRAWS = 10_000
_BLOCK = 250
_TAILS = (0.025, 0.975)
_FEWEST_FOR_PERCENTILE = 7
"""The lifter paper's smallest split."""
_LINEAR_FROM = 200
"""From this many scenes, resampling pseudo-values gives what resampling all pairs would, in linear time."""


def fewest_scenes(statistic: Statistic, metric: Metric) -> int:
    """A score pooled by class needs 10 scenes and one for each class: with fewer, its rare classes bias it."""
    return max(metric.fewest_scenes, statistic.classes, 10 if statistic.classes > 1 else 0)


def trusted_interval(statistic: Statistic, method: IntervalMethod, metric: Metric) -> tuple[float, float] | str:
    """The interval, or why none can be trusted."""
    if method == "percentile" and statistic.classes > 1:
        return "a percentile interval can't be trusted for a score pooled by class"
    fewest = max(fewest_scenes(statistic, metric), _FEWEST_FOR_PERCENTILE if method == "percentile" else 0)
    if statistic.scenes < fewest:
        return f"it takes {fewest} scenes to trust one"
    return interval(statistic, method, metric.bounds) or "too many scenes score the same"


def interval(statistic: Statistic, method: IntervalMethod, bounds: tuple[float, float]) -> tuple[float, float] | None:
    """The interval, cut to the metric's range; None if the scenes show no spread. The draws are seeded."""
    if statistic.scenes < 2:
        return None
    values = statistic.pseudo_values()
    if not np.ptp(values) > 1e-10 * np.abs(values).max():
        return None
    if method == "percentile":
        resampled = statistic if statistic.summed or statistic.scenes < _LINEAR_FROM else Mean(values)
        ends = np.nanquantile(_bootstrap(resampled, statistic.scenes), _TAILS)
    else:
        ends = _bootstrap_t(values)
    low, high = np.clip(ends, *bounds)
    return (float(low), float(high)) if np.isfinite([low, high]).all() else None


def _bootstrap_t(values: np.ndarray) -> np.ndarray:
    standard = (values - values.mean()) / values.std()
    powers = np.c_[standard, standard**2] / len(values)
    mean, square = _bootstrap(lambda weights: weights @ powers, len(values)).T
    variance = square - mean**2
    with np.errstate(divide="ignore", invalid="ignore"):
        pivots = mean / np.sqrt(np.where(variance > 1e-12, variance, 0))
    return values.mean() - values.std() * np.nanquantile(pivots, _TAILS[::-1], method="nearest")


def _bootstrap(statistic: Callable[[np.ndarray], np.ndarray], scenes: int) -> np.ndarray:
    return np.concatenate([statistic(block.astype(float)) for block in _resamples(scenes)])


@lru_cache(maxsize=2)
def _resamples(scenes: int) -> list[np.ndarray]:
    """How often each scene is drawn, in blocks of draws. All metrics and methods share them."""
    rng, offsets = np.random.default_rng(0), np.arange(_BLOCK)[:, None] * scenes
    drawn = ((rng.integers(scenes, size=(_BLOCK, scenes)) + offsets).ravel() for _ in range(DRAWS // _BLOCK))
    return [np.bincount(one, minlength=_BLOCK * scenes).astype(np.uint8).reshape(_BLOCK, scenes) for one in drawn]
