"""The mode of `--dry-run`, in which no call is made anywhere in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Tally:
    """The keys of the requests that were wanted. A reply that is not stored is made up, and must not be kept."""

    stored: set[str] = field(default_factory=set)
    new: set[str] = field(default_factory=set)
    made_up: list[str] = field(default_factory=list)
    obstacles: set[str] = field(default_factory=set)
    """Why the new calls could not be made."""

    def make_up(self, key: str, obstacle: str | None) -> None:
        self.new.add(key)
        self.made_up.append(key)
        if obstacle:
            self.obstacles.add(obstacle)


_tallies: list[Tally] = []


@contextmanager
def counting() -> Iterator[Tally]:
    _tallies.append(tally := Tally())
    try:
        yield tally
    finally:
        _tallies.pop()


def current_tally() -> Tally | None:
    return _tallies[-1] if _tallies else None
