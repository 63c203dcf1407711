"""How well a stated uncertainty describes the error."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from .statistics import Statistic, ratio

LEAST_SPREAD = 1e-6
"""A stated variance of 0 would make the scores infinite."""


def calibration(
    centre: np.ndarray, variance: np.ndarray, lognormal: np.ndarray, truth: np.ndarray
) -> dict[str, np.ndarray]:
    """Each item's terms, for a distribution that is normal about `centre` in the value or in its logarithm.

    `spread` is the standard deviation relative to the centre. `log_score` is the log density of the truth's
    logarithm, so it has no unit, and both families compare.
    """
    spread = np.maximum(np.sqrt(variance) / np.where(lognormal, 1, centre), LEAST_SPREAD)
    log_ratio = np.log(truth / centre)
    z = np.where(lognormal, log_ratio, truth / centre - 1) / spread
    log_density = -(z**2) / 2 - np.log(spread * np.sqrt(2 * np.pi))
    return {
        "spread": spread,
        "z": z,
        "coverage_90": (np.abs(z) <= ndtri(0.95)).astype(float),
        "log_score": log_density + np.where(lognormal, 0, log_ratio),
    }


@dataclass(frozen=True, eq=False)
class RankCorrelation(Statistic):
    """Spearman's coefficient over all items, each repeated as often as its scene counts."""

    first: np.ndarray
    second: np.ndarray
    scene: np.ndarray

    @property
    def scenes(self) -> int:
        return int(self.scene.max()) + 1

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        repeats = weights[:, self.scene]
        first, second = (_centred_ranks(values, repeats) for values in (self.first, self.second))
        norms = np.sqrt((repeats * first**2).sum(1) * (repeats * second**2).sum(1))
        return ratio((repeats * first * second).sum(1), norms, empty=np.nan)


def _centred_ranks(values: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    """Values that differ by rounding alone tie, or a constant spread would be ranked by its last digits."""
    order = np.argsort(values)
    steps_up = ~np.isclose(values[order[1:]], values[order[:-1]], rtol=1e-9, atol=1e-12)
    level = np.empty(len(values), int)
    level[order] = np.append(0, steps_up.cumsum())
    tied = np.add.reduceat(repeats[:, order], np.flatnonzero(np.append(True, steps_up)), axis=1)
    return (tied.cumsum(1) - tied / 2 - tied.sum(1, keepdims=True) / 2)[:, level]
