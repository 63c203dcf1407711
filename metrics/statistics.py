"""Summary metrics as functions of how often each scene counts, so that any of them can be resampled."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np


class Statistic(ABC):
    @property
    @abstractmethod
    def scenes(self) -> int: ...

    @abstractmethod
    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """(draws,) values for (draws, scenes) weights; NaN where it is undefined."""

    @property
    def value(self) -> float:
        return float(self(np.ones((1, self.scenes)))[0])

    @property
    def summed(self) -> bool:
        """Whether it is made of sums over scenes. One that ranks scenes against each other is not."""
        return False

    @property
    def classes(self) -> int:
        """How many pooled ratios it averages."""
        return 1

    def each_scene(self) -> np.ndarray:
        return self._in_blocks(lambda own: own)

    def leave_one_out(self) -> np.ndarray:
        return self._in_blocks(lambda own: 1 - own)

    def pseudo_values(self) -> np.ndarray:
        """The jackknife's stand-ins for scores of single scenes: their mean is the value, and varies as it does."""
        others = self.leave_one_out()
        return self.value + (self.scenes - 1) * (others.mean() - others)

    def _in_blocks(self, weigh: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        blocks = (np.eye(min(256, self.scenes - at), self.scenes, at) for at in range(0, self.scenes, 256))
        return np.concatenate([self(weigh(block)) for block in blocks])


@dataclass(frozen=True, eq=False)
class Mean(Statistic):
    values: np.ndarray

    @property
    def scenes(self) -> int:
        return len(self.values)

    @property
    def summed(self) -> bool:
        return True

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self.values / weights.sum(1)

    def each_scene(self) -> np.ndarray:
        return self.values

    def pseudo_values(self) -> np.ndarray:
        return self.values


@dataclass(frozen=True, eq=False)
class PooledRatio(Statistic):
    """For each class, its numerators over its denominators, both summed over scenes; then the mean over classes."""

    numerators: np.ndarray
    """(scenes, classes)."""
    denominators: np.ndarray
    presence: np.ndarray
    """A class counts if this sums to more than 0. Its ratio is 0 if its denominators sum to 0."""

    @property
    def scenes(self) -> int:
        return len(self.numerators)

    @property
    def summed(self) -> bool:
        return True

    @property
    def classes(self) -> int:
        return int((self.presence.sum(0) > 0).sum())

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        counted = weights @ self.presence > 0
        ratios = ratio(weights @ self.numerators, weights @ self.denominators)
        return ratio((ratios * counted).sum(1), counted.sum(1), empty=np.nan)


@dataclass(frozen=True, eq=False)
class Combined(Statistic):
    """An elementwise function of statistics on the same scenes."""

    function: Callable[..., np.ndarray]
    parts: Sequence[Statistic]

    @property
    def scenes(self) -> int:
        return self.parts[0].scenes

    @property
    def summed(self) -> bool:
        return all(part.summed for part in self.parts)

    @property
    def classes(self) -> int:
        return max(part.classes for part in self.parts)

    @property
    def value(self) -> float:
        return float(self.function(*(np.array([part.value]) for part in self.parts))[0])

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        return self.function(*(part(weights) for part in self.parts))

    def leave_one_out(self) -> np.ndarray:
        return self.function(*(part.leave_one_out() for part in self.parts))


def average(repeats: Sequence[Statistic]) -> Statistic:
    """The mean over repeats of a run. Scenes stay the unit that is resampled."""
    if len(repeats) == 1:
        return repeats[0]
    if len(means := [repeat.values for repeat in repeats if isinstance(repeat, Mean)]) == len(repeats):
        return Mean(np.mean(means, axis=0))
    return Combined(lambda *values: np.mean(values, axis=0), repeats)


def ratio(numerator: np.ndarray, denominator: np.ndarray, empty: float = 0) -> np.ndarray:
    return np.divide(numerator, denominator, out=np.full(np.shape(numerator), empty, float), where=denominator > 0)
