"""The terminal: results go to stdout, and progress and messages to stderr."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

T = TypeVar("T")

# Names are users' text, so nothing is read as markup.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_shown: list[Progress] = []


@contextmanager
def bars() -> Iterator[None]:
    """Show a bar for each tracked loop within this block."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as progress:
        _shown.append(progress)
        try:
            yield
        finally:
            _shown.pop()


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    if not _shown:
        yield from items
        return
    progress = _shown[-1]
    bar = progress.add_task(description, total=len(items) if isinstance(items, Sized) else total)
    try:
        for item in items:
            yield item
            progress.advance(bar)
    finally:
        progress.remove_task(bar)
