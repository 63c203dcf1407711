"""The share of pairs that are put in the right order, without a table of all pairs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .statistics import Statistic, ratio


@dataclass(frozen=True, eq=False)
class PairOrder(Statistic):
    """Over all pairs of items. Tied truths are skipped, and tied predictions are wrong."""

    predicted: np.ndarray
    truth: np.ndarray
    scene: np.ndarray
    """Each item's scene, numbered from 0 without a gap."""

    @property
    def scenes(self) -> int:
        return int(self.scene.max()) + 1

    @property
    def value(self) -> float:
        return float(ratio(*(pairs for pairs, _ in self._counts), empty=np.nan))

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        repeats, ordered = weights[:, self.scene], self.truth[:, None] > self.truth
        tables = ordered & (self.predicted[:, None] > self.predicted), ordered
        return ratio(*(((repeats @ pairs) * repeats).sum(1) for pairs in tables), empty=np.nan)

    def leave_one_out(self) -> np.ndarray:
        return ratio(*(pairs - touching for pairs, touching in self._counts), empty=np.nan)

    @cached_property
    def _counts(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Of the right pairs, then of all: how many there are, and how many have an item in each scene."""
        counts, one_group = [], np.zeros_like(self.scene)
        for values in (self.predicted, self.truth):
            below, above = (_beaten(sign * values, sign * self.truth, one_group) for sign in (1, -1))
            within = _beaten(values, self.truth, self.scene)
            counts.append((below.sum(), np.bincount(self.scene, below + above - within)))
        return counts


def _beaten(first: np.ndarray, second: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For each item, how many of its group are lower in both values. It counts as a merge sort does."""
    order = np.lexsort((-first, second, group))
    rank = np.unique(first, return_inverse=True)[1] - group * len(first)  # Earlier groups rank above all of this one.
    rank, position = np.unique(rank[order], return_inverse=True)[1], np.arange(len(first))
    counts = np.zeros(len(first), int)
    for level in range((len(first) - 1).bit_length()):
        block, later = position >> (level + 1), (position >> level & 1).astype(bool)
        keys = block * len(first) + rank
        counts[order[later]] += np.searchsorted(np.sort(keys[~later]), keys[later]) - (block[later] << level)
    return counts
