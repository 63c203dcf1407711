"""Permutation tests of two methods on the same scenes, and the intervals that invert them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .statistics import Mean, Statistic

ALPHA = 0.05
EXACT_UP_TO = 14
"""Up to this many scenes, every permutation is tried."""
_DRAWS = 9_999
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Difference:
    """One method's score less another's."""

    value: float
    shifts: np.ndarray
    """For each permutation but the identity, in rising order: the true difference at which it ties with the data."""

    @property
    def p(self) -> float:
        """Two-sided."""
        beyond = min((self.shifts <= 0).sum(), (self.shifts >= 0).sum())
        return min(1.0, 2 * float(beyond + 1) / (len(self.shifts) + 1))

    def interval(self, alpha: float) -> tuple[float, float] | None:
        """The differences that the test does not reject: it leaves out 0 just when p <= alpha."""
        rank = int(alpha * (len(self.shifts) + 1) / 2 + _ROUNDING) - 1
        return None if rank < 0 else (float(self.shifts[rank]), float(self.shifts[-1 - rank]))


def paired_difference(one: Statistic, other: Statistic, both: Callable[[], Statistic]) -> Difference | None:
    """Swap the two methods' results on each scene at random; None where a swap leaves the statistic undefined.

    `both` gives the statistic over the scenes of `one` followed by those of `other`, and is asked for pooled ones only.
    A statistic of ranks swaps its pseudo-values, since two methods' answers, mixed, would rank by their scales.
    """
    value, scenes = one.value - other.value, one.scenes
    if not one.summed or (isinstance(one, Mean) and isinstance(other, Mean)):
        gaps = one.pseudo_values() - other.pseudo_values()
        shifts = np.concatenate([swaps @ gaps / swaps.sum(1) for swaps in _swaps(scenes)])
    else:
        pooled, parts = both(), []
        for swaps in _swaps(scenes):
            swapped = pooled(np.c_[1 - swaps, swaps]) - pooled(np.c_[swaps, 1 - swaps])
            parts.append((value - swapped) / (2 * swaps.mean(1)))
        shifts = np.concatenate(parts)
    if not np.isfinite(shifts).all():
        return None
    noise = _ROUNDING * max(abs(one.value), abs(other.value))
    return Difference(value if abs(value) > noise else 0.0, np.sort(np.where(np.abs(shifts) > noise, shifts, 0)))


def least_p(scenes: int) -> float:
    """The p-value of a win on every scene."""
    return 2 / (2**scenes if scenes <= EXACT_UP_TO else _DRAWS + 1)


def holm(p_values: Sequence[float], family: int | None = None) -> np.ndarray:
    """Holm's adjusted p-values. In a larger `family`, the tests that are not given count as 1."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * ((family or len(order)) - np.arange(len(order))))
    return np.minimum(adjusted, 1)


def significant(p: np.ndarray) -> np.ndarray:
    return p <= ALPHA * (1 + _ROUNDING)


def holm_alpha(adjusted: np.ndarray) -> float:
    """The level at which Holm's procedure stopped. Intervals at it leave out 0 just where the gap is significant."""
    return ALPHA / max(1, int((~significant(adjusted)).sum()))


def _swaps(scenes: int) -> Iterator[np.ndarray]:
    swaps = _all_swaps(scenes)
    return (swaps[at : at + 256].astype(float) for at in range(0, len(swaps), 256))


@lru_cache(maxsize=2)
def _all_swaps(scenes: int) -> np.ndarray:
    if scenes <= EXACT_UP_TO:
        return np.arange(1, 2**scenes)[:, None] >> np.arange(scenes) & 1
    swaps = np.random.default_rng(0).integers(2, size=(_DRAWS, scenes), dtype=bool)
    return swaps[swaps.any(1)]
