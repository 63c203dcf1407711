"""A validated protocol, and the YAML that it comes from and goes back to."""

from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, StringConstraints

from ..datasets import plugins
from ..datasets.contract import Dataset
from ..datasets.errors import unknown_name
from ..datasets.options import Options, SceneId
from ..methods.contract import Method
from ..methods.observers.endpoint import Endpoint, refuse_lookalikes
from ..methods.training.settings import TrainSettings
from ..metrics.intervals import IntervalMethod
from .problems import Problems
from .tasks.contract import Task

DEVELOPMENT, VALIDATION = "development", "validation"
MAX_CANDIDATES = 10_000

Name = Annotated[str, StringConstraints(min_length=1, max_length=100, pattern=r"^[^\x00-\x1f]+$")]
SplitName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,49}$")]
Grid = dict[str, Annotated[tuple[Any, ...], Field(min_length=1)]]


class Selection(Options):
    tolerance: NonNegativeFloat | None = None
    """Candidates this close to the best mean are eligible, and the steadiest wins. By default, the task's."""
    rung: Literal["oracle", "configured"] = "oracle"
    """`oracle` selects semantic methods on annotation masks, as the lifter's paper does."""


class Development(Options):
    fixed: dict[str, Any] = Field(default_factory=dict)
    """Values that hold during these steps only."""
    steps: tuple[Grid, ...] = Field(min_length=1)


class Tuning(Options):
    """The keys of a method's entry that are the harness's, not the method's."""

    select: Grid = Field(default_factory=dict)
    develop: Development | None = None

    def grids(self) -> tuple[Grid, ...]:
        return self.select, *(self.develop.steps if self.develop else ())

    def tuned_fields(self) -> set[str]:
        return {name for grid in self.grids() for name in grid}


class Header(Options):
    """The top level of a protocol file."""

    name: Name
    task: str
    description: str = ""
    exclude: tuple[SceneId, ...] = ()
    seeds: tuple[NonNegativeInt, ...] = Field((0,), min_length=1)
    folds: int | None = Field(None, ge=2)
    score_validation: bool = True
    """If false, the validation split serves only the methods that are fitted or selected on it."""
    train: TrainSettings | None = None
    max_model_calls: NonNegativeInt | None = None
    """The most new calls to paid models that one run may make. Stored replies don't count."""
    interval: IntervalMethod = "bootstrap-t"
    selection: Selection = Selection()
    scoring: dict[str, Any] | None = None
    splits: dict[SplitName, Any] = Field(min_length=1)
    methods: dict[Name, Any] = Field(min_length=1)


@dataclass(frozen=True)
class Entry:
    """A method as a protocol names and tunes it."""

    name: str
    method: Method
    tuning: Tuning

    def with_each_part(self) -> list[Method]:
        """The method with each part, such as an observer, that may be selected for it; or else as it is."""
        return [
            self.method.revised(**{name: value})
            for grid in self.tuning.grids()
            for name, values in grid.items()
            if isinstance(getattr(self.method, name), Options)
            for value in values
        ] or [self.method]

    def describe(self) -> dict[str, Any]:
        # A default may depend on whether a part is given, and a selected one is.
        tuned, method = self.tuning.tuned_fields(), self.with_each_part()[0]
        settings = {key: value for key, value in plugins.describe(method).items() if key not in tuned}
        return settings | self.tuning.model_dump(mode="json", exclude_defaults=True)


@dataclass(frozen=True)
class Protocol:
    header: Header
    task: Task
    splits: dict[str, tuple[Dataset, ...]]
    entries: tuple[Entry, ...]
    origin: str
    """The file, for messages."""

    def scores(self, split: str) -> bool:
        return split != DEVELOPMENT and (split != VALIDATION or self.header.score_validation)

    def runs_on(self, entry: Entry, split: str) -> bool:
        if split == DEVELOPMENT:
            return bool(entry.tuning.develop)
        return self.scores(split) or bool(entry.tuning.select) or entry.method.needs_fit()

    def describe(self) -> dict[str, Any]:
        """The resolved protocol: it runs as it is, with absolute paths and every default spelled out."""
        splits = {name: [describe_split(part) for part in parts] for name, parts in self.splits.items()}
        return self.header.model_dump(mode="json") | {
            "scoring": self.task.model_dump(mode="json"),
            "splits": {name: parts if parts[1:] else parts[0] for name, parts in splits.items()},
            "methods": {entry.name: entry.describe() for entry in self.entries},
        }


def describe_split(dataset: Dataset) -> dict[str, Any]:
    return {key: value for key, value in plugins.describe(dataset, "dataset").items() if value or key != "scenes"}


def candidates(grid: Grid) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def validate(raw: Any, origin: str, base: Path) -> Protocol:
    """Turn parsed YAML into a protocol, or raise one InputError that lists all that is wrong with it."""
    problems = Problems(origin)
    with problems.at(fatal=True):
        header = Header.model_validate(raw, context={"base": base})
    with problems.at("task", fatal=True):
        task_class = plugins.load_class("tasks", header.task, base)
    task, splits, entries = None, {}, []
    with problems.at("scoring"):
        task = task_class.model_validate(header.scoring or {}, context={"base": base})
    for name, given in header.splits.items():
        with problems.at("splits", name):
            splits[name] = _split(name, given, header.task, base)
    for name, given in header.methods.items():
        with problems.at("methods", name):
            entries.append(_entry(name, given, header, base))
    with problems.at("methods"):
        methods = [method for entry in entries for method in entry.with_each_part()]
        refuse_lookalikes(part for method in methods for _, part in method if isinstance(part, Endpoint))
    with problems.at():
        _check_header(header)
    problems.raise_any()
    assert isinstance(task, Task)
    return Protocol(header, task, splits, tuple(entries), origin)


def _check_header(header: Header) -> None:
    if len(set(header.seeds)) < len(header.seeds):
        raise ValueError("seeds: a seed is listed twice")
    for kind, names in (("methods", header.methods), ("splits", header.splits)):
        if len({name.casefold() for name in names}) < len(names):
            raise ValueError(f"{kind}: two names differ only in letter case, so their folders could collide")
    if header.folds and VALIDATION in header.splits:
        raise ValueError("folds take the place of a validation split: give one or the other")
    if set(header.splits) == {DEVELOPMENT}:
        raise ValueError("splits: the development split is not scored, so add a validation or test split")
    if not header.score_validation and set(header.splits) <= {DEVELOPMENT, VALIDATION}:
        raise ValueError("splits: with `score_validation: false` nothing is scored, so add a test split")


def _split(name: str, given: Any, task: str, base: Path) -> tuple[Dataset, ...]:
    roles = (DEVELOPMENT, VALIDATION)
    if name not in roles and get_close_matches(name.lower(), roles, cutoff=0.85):
        raise ValueError(unknown_name("split", name, roles))
    parts = []
    for part in given if isinstance(given, list) and given else [given]:
        if isinstance(part, dict) and part.get("scenes", ...) is None:
            raise ValueError("`scenes` lists nothing: name some, or remove the key to use all")
        dataset = plugins.build("datasets", part, base, key="dataset")
        if not isinstance(dataset, Dataset) or task not in dataset.tasks:
            raise ValueError(f"{plugins.name_of(dataset)} is not a dataset with truth for the {task} task")
        parts.append(dataset)
    return tuple(parts)


def _entry(name: str, given: Any, header: Header, base: Path) -> Entry:
    fields = {"use": given} if isinstance(given, str) else given or {}
    if not isinstance(fields, dict):
        raise ValueError("must be a method's name, or a mapping such as {use: NAME}")
    fields = {"use": name} | fields
    for key in fields:
        if key not in Tuning.model_fields and get_close_matches(str(key), Tuning.model_fields, cutoff=0.85):
            raise ValueError(unknown_name("key", key, Tuning.model_fields))
    tuning = Tuning.model_validate({key: fields.pop(key) for key in Tuning.model_fields if fields.get(key) is not None})
    fields = {key: value for key, value in fields.items() if key not in Tuning.model_fields}
    group = f"methods.{header.task}"
    known = plugins.load_class(group, str(fields["use"]), base).model_fields
    required = {key: values[0] for key, values in tuning.select.items() if key in known and known[key].is_required()}
    method = plugins.build(group, required | fields, base)
    if not isinstance(method, Method) or header.task not in method.tasks:
        raise ValueError(f"{plugins.name_of(method)} is not a method for the {header.task} task")
    if both := sorted(tuning.tuned_fields() & set(fields)):
        raise ValueError(f"{both[0]} is both set and selected: remove one of the two")
    if (tuning.select or method.needs_fit()) and not (VALIDATION in header.splits or header.folds):
        raise ValueError(
            "its parameters are chosen on validation scenes: add a split named 'validation', or `folds: K`"
        )
    if tuning.develop and DEVELOPMENT not in header.splits:
        raise ValueError("`develop` needs a split named 'development'")
    return Entry(name, method, _typed(tuning, method, base))


def _typed(tuning: Tuning, method: Method, base: Path) -> Tuning:
    """Validate each listed value as the method's field, so that a bad one stops the run before it starts."""

    def typed(field: str, value: Any) -> Any:
        fields = {name: getattr(method, name) for name in method.model_fields_set} | {field: value}
        return method.model_validate(fields, context={"base": base}).model_dump(mode="json")[field]

    def typed_grid(grid: Grid) -> Grid:
        if (size := prod(map(len, grid.values()))) > MAX_CANDIDATES:
            raise ValueError(f"the grid has {size:,} candidates, and the limit is {MAX_CANDIDATES:,}")
        return {field: tuple(typed(field, value) for value in values) for field, values in grid.items()}

    develop = tuning.develop and Development(
        fixed={field: typed(field, value) for field, value in tuning.develop.fixed.items()},
        steps=tuple(map(typed_grid, tuning.develop.steps)),
    )
    return Tuning(select=typed_grid(tuning.select), develop=develop)
