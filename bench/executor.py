"""Run jobs, and count what the cache did for them."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import progress
from .jobs import Outcome, attempt


@dataclass
class Executor:
    computed: Counter[str] = field(default_factory=Counter)
    reused: Counter[str] = field(default_factory=Counter)

    def map(self, work: Callable[..., Any], calls: Sequence[tuple[Any, ...]], description: str) -> list[Outcome]:
        """`attempt(work, *call)` for each call, in order."""
        outcomes = [attempt(work, *call) for call in progress.track(calls, description)]
        for outcome in outcomes:
            self.computed += outcome.computed
            self.reused += outcome.reused
        return outcomes
