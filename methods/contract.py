"""What a method gives the harness, and what it gets."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Concatenate, Generic, ParamSpec, Protocol, Self, TypeVar

import numpy as np

from ..datasets.contract import SceneT
from ..datasets.options import Options
from .call_cap import CallCap

Arrays = Mapping[str, np.ndarray]
P = ParamSpec("P")
T = TypeVar("T")
StepT = TypeVar("StepT", bound=Callable[..., Any])
PreparedT = TypeVar("PreparedT")
PredictionT = TypeVar("PredictionT")


def shared_step(version: int | None = None, compress: bool = False) -> Callable[[StepT], StepT]:
    """Let all methods share a step's stored results. An unmarked step is private to its method.

    A step is recomputed when any source code changes. One too costly for that takes a `version`, and is then kept
    until you raise it: do so whenever its output would change.
    """

    def mark(step: StepT) -> StepT:
        step.__dict__.update(shared_version=version, compress=compress)
        return step

    return mark


class Cache(Protocol):
    """Runs a step, or returns what it stored for the same arguments.

    A step is a named function whose result depends on its arguments alone. They may be numbers, text, arrays,
    `Options`, dataclasses and containers of these. A `Path` stands for its contents; the cache itself, and
    dataclass fields with `compare=False`, stand for nothing.
    """

    def arrays(self, step: Callable[P, Arrays], *args: P.args, **kwargs: P.kwargs) -> Arrays: ...

    def folder(self, step: Callable[Concatenate[Path, P], None], *args: P.args, **kwargs: P.kwargs) -> Path:
        """For a step that fills the folder which it gets first. What a killed attempt left is still in it."""
        ...

    def track(self, items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
        """Show the progress of a loop."""
        ...


@dataclass(frozen=True)
class Context:
    cache: Cache
    seed: int = 0
    rung: str | None = None
    """The rung of the oracle ladder being run, or None for the method as configured."""
    oracle: Any = None
    """The truth that this rung or a simulated observer may use; otherwise None. Its type is the task's."""
    calls: CallCap = field(default_factory=CallCap)
    """Whatever pays for a call to a model takes one from this first."""


class Method(Options, Generic[SceneT, PreparedT, PredictionT]):
    """A method with its settings. Its fields are the keys that it takes in a protocol."""

    tasks: ClassVar[tuple[str, ...]]
    version: ClassVar[int] = 1
    """Raise it when the predictions change."""
    tunable: ClassVar[tuple[str, ...]] = ()
    """The fields that only `predict` reads. Sweeping them repeats no `prepare`."""
    replaced_by_oracle: ClassVar[tuple[str, ...]] = ()
    """The fields that its oracle rungs ignore."""
    citation: ClassVar[str | None] = None
    """A key of `protocols/references.bib`."""

    def rungs(self) -> tuple[str, ...]:
        """The rungs of the task's oracle ladder that it can run."""
        return ()

    def needs_splat(self) -> bool:
        """Whether the harness must train a splat for a scene that has none."""
        return False

    def simulates(self) -> str | None:
        """What it makes up from the truth, such as 'detector'. It then gets the oracle, and is marked."""
        return None

    def oracle_rung(self) -> str | None:
        """The rung that its settings already amount to. It then gets the oracle, and is ranked apart."""
        return None

    def files(self, scene: SceneT) -> Any:
        """Check, before any heavy work, what it needs for a scene, and return the files that it will read.

        Their contents join the cache key. By default they are the `Path`s in its fields, with `{scene}` filled in.
        """
        return None

    def tie_order(self) -> tuple[Any, ...]:
        """Among candidates that selection can't tell apart, the lowest wins; then the first in the grid."""
        return ()

    def fit(self, examples: Sequence[tuple[SceneT, Any]], context: Context) -> Self:
        """Optional: a copy with fields learnt from validation scenes and their truths."""
        return self

    def needs_fit(self) -> bool:
        return type(self).fit is not Method.fit

    @abstractmethod
    def prepare(self, scene: SceneT, context: Context) -> PreparedT:
        """The slow work, in steps that go through `context.cache`."""

    @abstractmethod
    def predict(self, prepared: PreparedT) -> PredictionT:
        """The cheap work."""
