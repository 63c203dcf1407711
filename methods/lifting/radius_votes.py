"""Inverse-square votes within a radius."""

from collections.abc import Hashable

import numpy as np

from ...datasets.threads import thread_map
from ..splat.compiled import kernel
from .cells import Cells

_SOFTENING = 1e-10
_VOTERS_A_JOB = 8_000
_LAST_BIT = 2.0**-52


class RadiusVotes:
    """Each source votes at each target within the radius, with its weight over (distance squared + 1e-10)."""

    def __init__(self, sources: np.ndarray, targets: np.ndarray, radius: float) -> None:
        self._radius, self._target_count = radius, len(targets)
        self.sources, self.targets = Cells(sources, radius), Cells(targets, radius)
        near = self.targets.tree.sparse_distance_matrix(self.sources.tree, 1, p=np.inf, output_type="ndarray")
        self._pairs = np.stack(np.divmod(np.sort(near["i"] * len(self.sources) + near["j"]), len(self.sources)))

    def sum(self, weights: np.ndarray) -> np.ndarray:
        """(targets,) sums for (sources,) weights. Sources of weight 0 cost next to nothing."""
        weights, found = weights[self.sources.order], np.zeros(len(self.targets.order))
        voters = np.flatnonzero(weights)
        self.add(voters, weights[voters], np.zeros(len(found)), found)
        sums = np.zeros(self._target_count)
        sums[self.targets.order] = found
        return sums

    def add(self, voters: np.ndarray, weights: np.ndarray, rounders: np.ndarray, sums: np.ndarray) -> None:
        """Add each vote, rounded to the last bit of its target's rounder. Points go by their place in the cells."""
        axes, starts = self.sources.axes.take(voters, axis=1), np.searchsorted(voters, self.sources.starts)
        weights, targets = weights.astype(np.float64), self.targets
        # A target cell's pairs stay in one job, so that no two threads add to one sum.
        cuts = np.linspace(0, len(targets), len(voters) // _VOTERS_A_JOB + 2).astype(int)
        ends = np.searchsorted(self._pairs[0], cuts)

        def add_part(job: int) -> None:
            into, out_of = self._pairs[:, ends[job] : ends[job + 1]]
            _add_votes(
                axes, weights, starts, out_of, targets.axes, targets.starts, into, self._radius**2, rounders, sums
            )

        list(thread_map(add_part, range(len(ends) - 1), threads=1 if len(ends) == 2 else None))


class Shares:
    """The share of each target's vote that a set of sources holds.

    The sets of a sweep differ little, so only the sources that joined or left since a slot's last set vote. Votes
    are rounded to some 1e-15 of their target's total. Their sums are then exact, whatever was asked before.
    """

    def __init__(self, votes: RadiusVotes, weights: np.ndarray) -> None:
        self._votes, self._weights = votes, weights[votes.sources.order]
        everyone = np.arange(len(self._weights))
        self._places = np.full(len(weights), len(everyone), np.int32)
        self._places[votes.sources.order] = everyone
        rough, self._totals = np.zeros((2, len(votes.targets.order)))
        votes.add(everyone, self._weights, self._totals, rough)
        self._rounders = np.ldexp(6.0, np.frexp(rough)[1])
        votes.add(everyone, self._weights, self._rounders, self._totals)
        self._last: dict[Hashable, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def of(self, sources: np.ndarray, slot: Hashable) -> tuple[np.ndarray, np.ndarray]:
        """The targets that these sources reach, and their shares there."""
        places = self._places[sources]
        change, sums = np.zeros(len(self._weights) + 1, np.int8), np.zeros(len(self._totals))
        change[places] = 1
        if slot in self._last:
            earlier, reached, held = self._last[slot]
            if 2 * np.count_nonzero(change[earlier]) > len(earlier):  # Otherwise it is quicker to start afresh.
                change[earlier] -= 1
                sums[reached] = held
        voters = np.flatnonzero(change[:-1] != 0)
        self._votes.add(voters, self._weights[voters] * change[voters], self._rounders, sums)
        reached = np.flatnonzero(sums > 0)
        self._last[slot] = places, reached, (held := sums[reached])
        return self._votes.targets.order[reached], held / self._totals[reached]


@kernel
def _add_votes(
    sources: np.ndarray,
    weights: np.ndarray,
    source_starts: np.ndarray,
    source_cells: np.ndarray,
    targets: np.ndarray,
    target_starts: np.ndarray,
    target_cells: np.ndarray,
    reach: float,
    rounders: np.ndarray,
    sums: np.ndarray,
) -> None:
    for pair in range(len(source_cells)):
        voters = range(source_starts[source_cells[pair]], source_starts[source_cells[pair] + 1])
        if not len(voters):
            continue
        cell = slice(target_starts[target_cells[pair]], target_starts[target_cells[pair] + 1])
        xs, ys, zs, large, out = targets[0][cell], targets[1][cell], targets[2][cell], rounders[cell], sums[cell]
        for source in voters:
            x, y, z = sources[0, source], sources[1, source], sources[2, source]
            weight, sign = abs(weights[source]), np.sign(weights[source])
            for target in range(len(out)):
                squared = (xs[target] - x) ** 2 + (ys[target] - y) ** 2 + (zs[target] - z) ** 2
                vote = max(weight / (squared + _SOFTENING), large[target] * _LAST_BIT)  # None is rounded to 0.
                out[target] += sign * (vote + large[target] - large[target]) if squared <= reach else 0.0
