"""The work on one method and one scene: the unit that is cached, that fails alone and that runs in parallel."""

import json
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets.errors import InputError
from ..datasets.options import Options, for_scene
from ..datasets.workspace import stop_if_disk_is_full
from ..methods.call_cap import CallCap
from ..methods.contract import Arrays, Context, Method
from ..methods.training.settings import TrainSettings
from ..reports.pictures import Pictures
from .cache import StepCache
from .fingerprint import fingerprint, is_foreign
from .provenance import device
from .tasks.contract import CONFIGURED, Case, Score, Task

_SCORES = "scores.json"


@dataclass(frozen=True, eq=False)
class Job:
    task: Task
    case: Case
    training: TrainSettings | None
    seed: int
    cache_root: Path
    calls: CallCap

    def with_splat(self, cache: StepCache) -> "Job":
        if self.training is None:
            return self
        return replace(self, case=replace(self.case, scene=self.task.with_splat(self.case.scene, self.training, cache)))


@dataclass(frozen=True)
class Evaluation:
    scores: list[Score]
    seconds: float
    """What the prediction costs with nothing cached, apart from training the scene's splat."""
    folder: Path
    """Holds the prediction of each rung."""
    inputs: str
    """A digest of the files that the method read."""
    device: str

    def files(self) -> list[Path]:
        return [path for path in self.folder.iterdir() if path.name != _SCORES and not path.name.startswith(".")]


@dataclass
class Outcome:
    value: Any = None
    failure: str | None = None
    trace: str | None = None
    """The traceback of a failure that was not bad input."""
    computed: Counter[str] = field(default_factory=Counter)
    reused: Counter[str] = field(default_factory=Counter)


def attempt(work: Callable[..., Any], job: Job, *arguments: Any) -> Outcome:
    """Run `check`, `evaluate` or `sweep`, and turn any fault into that job's failure."""
    cache = StepCache(job.cache_root)
    outcome = Outcome(computed=cache.computed, reused=cache.reused)
    try:
        outcome.value = work(job.with_splat(cache), cache, *arguments)
    except InputError as error:
        outcome.failure = str(error)
    except Exception as error:
        stop_if_disk_is_full(error)
        outcome.failure, outcome.trace = f"{type(error).__name__}: {error}", traceback.format_exc()
    return outcome


def check(job: Job, cache: StepCache, methods: Sequence[Method]) -> None:
    job.task.check(job.case, methods, cache)


def evaluate(job: Job, cache: StepCache, method: Method) -> Evaluation:
    """Predict and score each rung of the method's ladder."""
    keyed = _Keyed.of(method, job.case)
    folder = cache.folder(_evaluation, job.task, job.case, job.seed, keyed, cache, job.calls)
    stored = json.loads((folder / _SCORES).read_bytes())
    return Evaluation(
        scores=[Score(*row) for row in stored["scores"]],
        seconds=stored["seconds"],
        folder=folder,
        inputs=fingerprint(keyed.files),
        device=stored["device"],
    )


def sweep(job: Job, cache: StepCache, methods: Sequence[Method], rung: str | None) -> np.ndarray:
    """The objective of each candidate; NaN if the scene holds nothing to score."""
    groups: dict[str, list[int]] = {}
    for index, method in enumerate(methods):
        groups.setdefault(method.model_dump_json(exclude=set(method.tunable)), []).append(index)
    objective = np.empty(len(methods))
    for indices in groups.values():
        first = _Keyed.of(methods[indices[0]], job.case)
        cheap = [{name: getattr(methods[index], name) for name in first.method.tunable} for index in indices]
        swept = cache.arrays(_sweep, job.task, job.case, job.seed, first, cheap, rung, cache, job.calls)
        objective[indices] = swept["objective"]
    return objective


@dataclass(frozen=True)
class _Keyed:
    """A method as a cache key: its settings, and the files that it reads for one scene, not those of all scenes."""

    method: Method = field(compare=False)
    settings: Any
    files: Any

    @classmethod
    def of(cls, method: Method, case: Case) -> "_Keyed":
        files = method.files(case.scene), list(_plugin_fields(method, case.scene.id))
        return cls(method, (list(map(type, _parts(method))), method.model_dump_json()), files)


def _parts(value: Any) -> Iterator[Options]:
    if isinstance(value, Options):
        yield value
        value = [getattr(value, name) for name in type(value).model_fields]
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ():
        yield from _parts(item)


def _plugin_fields(method: Method, scene: str) -> Iterator[Any]:
    """The fields of each plug-in that does not say in its own `files` what it reads. Paths count by their contents."""
    for part in _parts(method):
        if is_foreign(type(part)) and not is_foreign(getattr(part, "files", Method)):
            for name in type(part).model_fields:
                if not isinstance(value := getattr(part, name), Options):
                    yield for_scene(value, scene) if isinstance(value, Path) else value


def _evaluation(
    folder: Path, task: Task, case: Case, seed: int, keyed: _Keyed, cache: StepCache, calls: CallCap
) -> None:
    method, key = keyed.method, task.answer_key(case, cache)
    context = _context(task, key, method, None, seed, cache, calls)
    start = time.perf_counter()
    prepared = method.prepare(case.scene, context)
    prediction = method.predict(prepared)
    assert isinstance(context.cache, StepCache)
    seconds = time.perf_counter() - start + context.cache.seconds_saved
    rungs = {CONFIGURED: task.complete(prediction, key, cache)}
    for rung in task.rungs(method, key):
        rungs[rung] = method.predict(method.prepare(case.scene, _context(task, key, method, rung, seed, cache, calls)))
    scores = [(*score[:3], float(score.value)) for score in task.score(rungs, key)]
    for rung, prediction in rungs.items():
        task.save(prediction, folder, rung)
    (folder / _SCORES).write_text(json.dumps({"scores": scores, "seconds": seconds, "device": device()}))
    try:
        if pictures := task.pictures(method, prepared, rungs[CONFIGURED], key, context):
            pictures.write(folder)
    except Exception as error:
        stop_if_disk_is_full(error)
        Pictures({}, note=f"Its pictures could not be drawn: {type(error).__name__}: {error}"[:500]).write(folder)


def _sweep(
    task: Task,
    case: Case,
    seed: int,
    first: _Keyed,
    cheap: list[dict[str, Any]],
    rung: str | None,
    cache: StepCache,
    calls: CallCap,
) -> Arrays:
    method, key = first.method, task.answer_key(case, cache)
    prepared = method.prepare(case.scene, _context(task, key, method, rung, seed, cache, calls))
    objective = []
    for values in cache.track(cheap, f"Candidates on {case.scene.id}"):
        scores = task.score({CONFIGURED: method.model_copy(update=values).predict(prepared)}, key)
        whole = [score.value for score in scores if score.metric == task.objective and not score.item]
        objective.append(np.mean(whole) if whole else np.nan)
    return {"objective": np.array(objective)}


def _context(
    task: Task, key: Any, method: Method, rung: str | None, seed: int, cache: StepCache, calls: CallCap
) -> Context:
    may_know = rung or method.oracle_rung() or method.simulates()
    return Context(cache.for_method(method), seed, rung, task.oracle(key) if may_know else None, calls)
