"""Run jobs, and count what the cache did for them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import progress
from .jobs import Outcome, attempt

Work = Callable[..., Any]
Call = tuple[Any, ...]
"""A job, and the further arguments of the work."""
Spread = Callable[[Work, Sequence[Call]], Iterable[tuple[int, Outcome]]]
"""Yields each call's position and outcome, as it finishes."""


def in_this_process(work: Work, calls: Sequence[Call]) -> Iterable[tuple[int, Outcome]]:
    return enumerate(attempt(work, *call) for call in calls)


@dataclass
class Executor:
    computed: Counter[str] = field(default_factory=Counter)
    reused: Counter[str] = field(default_factory=Counter)
    spread: Spread = in_this_process

    def map(self, work: Work, calls: Sequence[Call], description: str) -> list[Outcome]:
        """`attempt(work, *call)` for each call, in order."""
        finished = dict(progress.track(self.spread(work, calls), description, len(calls)))
        for outcome in finished.values():
            self.computed += outcome.computed
            self.reused += outcome.reused
        return [finished[position] for position in range(len(calls))]
