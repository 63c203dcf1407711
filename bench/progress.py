"""The terminal: results go to stdout, and progress and messages to stderr."""

from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, Task, TextColumn, TimeElapsedColumn
from rich.text import Text

T = TypeVar("T")

# Names are users' text, so nothing is read as markup.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_SECONDS_BETWEEN_LINES = 30


def _time_left(task: Task) -> str:
    """Said from a minute up. Rich's own estimate needs two items within 30 s, which the slow loops never give."""
    if not (task.total and task.completed and (pace := task.fields.get("pace"))):
        return ""
    minutes = pace * (task.total - task.completed) / 60
    if minutes < 1:
        return ""
    return f"about {minutes:.0f} min left" if minutes < 120 else f"about {minutes / 60:.0f} h left"


class _TimeLeftColumn(ProgressColumn):
    def render(self, task: Task) -> Text:
        return Text(_time_left(task), style="progress.remaining")


class _Bars(Progress):
    """Where bars can't be drawn, as in a cluster's log, long loops get a line now and then."""

    def __init__(self) -> None:
        columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        super().__init__(*columns, _TimeLeftColumn(), console=err, transient=True, disable=not err.is_terminal)
        self._last_line = self.get_time()

    def follow(self, items: Iterable[T], description: str, total: int | None) -> Iterator[T]:
        bar, start = self.add_task(description, total=total), self.get_time()
        try:
            for done, item in enumerate(items, 1):
                yield item
                now = self.get_time()
                self.update(bar, advance=1, pace=(now - start) / max(1, done - 1))
                if done == 1:  # The first often loads a model, so it sets the pace only until there is a second.
                    start = now
                if self.disable and now - self._last_line >= _SECONDS_BETWEEN_LINES:
                    self._write_line()
        finally:
            self.remove_task(bar)

    def _write_line(self) -> None:
        loops = ((task, _time_left(task)) for task in self.tasks)
        if told := [f"{task.description}: {task.completed:,}/{task.total:,}, {left}" for task, left in loops if left]:
            err.print("; ".join(told))
            self._last_line = self.get_time()


_shown: list[_Bars] = []


@contextmanager
def bars() -> Iterator[None]:
    """Show a bar for each tracked loop within this block."""
    with _Bars() as progress:
        _shown.append(progress)
        try:
            yield
        finally:
            _shown.pop()


def track(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    if _shown:
        yield from _shown[-1].follow(items, description, len(items) if isinstance(items, Sized) else total)
    else:
        yield from items
