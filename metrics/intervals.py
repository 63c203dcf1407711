"""95% intervals over scenes."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from .statistics import Mean, Statistic

IntervalMethod = Literal["bootstrap-t", "percentile"]

DEFAULT_INTERVAL: IntervalMethod = "bootstrap-t"
DRAWS = 10_000
FEWEST_SCENES = 3
_TAILS = (0.025, 0.975)


def interval(statistic: Statistic, method: IntervalMethod, bounds: tuple[float, float]) -> tuple[float, float] | None:
    """The interval, cut to the metric's range; None if the scenes can't give one. The draws are seeded."""
    if statistic.scenes < FEWEST_SCENES:
        return None
    if method == "percentile":
        ends = np.nanquantile(np.concatenate([statistic(weights) for weights in _resamples(statistic.scenes)]), _TAILS)
    else:
        ends = _bootstrap_t(statistic.values) if isinstance(statistic, Mean) else _jackknife_t(statistic)
    low, high = np.clip(ends, *bounds)
    return (float(low), float(high)) if np.isfinite([low, high]).all() else None


def _resamples(scenes: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for _ in range(10):
        yield rng.multinomial(scenes, np.full(scenes, 1 / scenes), DRAWS // 10).astype(float)


def _bootstrap_t(values: np.ndarray) -> np.ndarray:
    centred, scenes = values - values.mean(), len(values)
    if not np.ptp(values):
        return values[:2]
    moments = np.concatenate([weights @ np.c_[centred, centred**2] / scenes for weights in _resamples(scenes)])
    with np.errstate(divide="ignore", invalid="ignore"):
        pivots = moments[:, 0] / np.sqrt(np.maximum(moments[:, 1] - moments[:, 0] ** 2, 0))
    return values.mean() - values.std() * np.nanquantile(pivots, _TAILS[::-1], method="nearest")


def _jackknife_t(statistic: Statistic) -> np.ndarray:
    error = statistic.leave_one_out().std() * np.sqrt(statistic.scenes - 1)
    return statistic.value + stdtrit(statistic.scenes - 1, _TAILS) * error
