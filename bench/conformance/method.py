"""Run a method on a tiny simulated scene in the ways that the harness may, and compare what it predicts."""

import dataclasses
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, get_args

from ...datasets.errors import unknown_name
from ...methods.call_cap import CallCap
from ...methods.contract import Context, Method
from ...methods.training.settings import TrainSettings
from ..cache import StepCache, workspace_cache
from ..fingerprint import fingerprint
from ..tasks.contract import CONFIGURED, Case
from .findings import Breach, Finding, Untested, cause, examine
from .tracks import Track

_OTHER_VALUES = 3


def check_method(method: Method, track: Track, scratch: Path) -> Iterator[Finding]:
    trial = _Trial(method, track, scratch)
    yield (settings := examine("its fields and `files` can key the cache, and `tunable` names fields", trial.settings))
    if settings.verdict == "ok":
        yield (runs := examine("its prediction has the task's type and shape", trial.predicts))
        if runs.verdict != "FAILED":
            yield examine("it needs no truth that it has not declared", trial.honest)
        if runs.verdict == "ok":
            yield (same := examine("it is repeatable", trial.repeatable))
            if same.verdict == "ok":
                yield examine("`predict` leaves `prepared` as it was", trial.leaves_prepared)
                yield examine("`prepare` does not depend on its tunable fields", trial.tunable)
                yield examine("its rungs are the task's, and use their oracle", trial.rungs)


@dataclass(eq=False)
class _Trial:
    given: Method
    track: Track
    scratch: Path
    _undeclared: bool = False

    def settings(self) -> None:
        fields = type(self.given).model_fields
        for name in (*self.given.tunable, *self.given.replaced_by_oracle):
            if name not in fields:
                raise Breach(unknown_name("field", name, fields))
        fingerprint((self.given.model_dump_json(), self.given.files(self.case.scene)))

    def predicts(self) -> None:
        try:
            _ = self.baseline
        except Exception:
            with suppress(Exception):
                self._run(self.method, truthful=True)
                self._undeclared = True
            if not self._undeclared:
                raise
            raise Untested("it fails without the oracle") from None

    def honest(self) -> None:
        declare = "say so with `simulates()` or `oracle_rung()`, and its scores are marked"
        if self._undeclared:
            raise Breach(f"it only runs with `context.oracle`: {declare}")
        if self._declared:
            raise Untested(f"it declares the truth behind its {self.method.simulates() or self.method.oracle_rung()}")
        alone = _copied(self.case.scene, Path(mkdtemp(dir=self.scratch)))
        why = "when only the files that its scene names are there"
        try:
            moved = self._run(self.method, scene=alone)
        except Exception as error:
            raise Breach(f"it fails {why}, so it may be reading the truth beside them: {cause(error)}") from None
        if moved != self.baseline == self._run(self.method):
            raise Breach(f"it predicts otherwise {why}, so it may be reading the truth beside them")

    def repeatable(self) -> None:
        cache = self._cache()
        if self._run(self.method, cache=cache) != self.baseline:
            raise Breach("two runs with one seed differ: draw random numbers from `context.seed`")
        if self._run(self.method, cache=cache) != self.baseline:
            raise Breach("a run from the cache differs: a step must return all that it works out")

    def leaves_prepared(self) -> None:
        prepared = self._prepare(self.method)
        for method in (self.method, *(variant for _, variant in self.variants)):
            method.predict(prepared)
        if self._digest(self.method.predict(prepared)) != self.baseline:
            raise Breach(
                "a later `predict` on the same `prepared` differs, so a sweep would be wrong: copy what it changes"
            )

    def tunable(self) -> None:
        for name, variant in self.variants:
            if self._digest(variant.predict(self._prepare(self.method, cache=self._warm))) != self._run(
                variant, cache=self._warm
            ):
                raise Breach(f"`prepare` depends on `{name}`, so a sweep would be wrong: take it out of `tunable`")
        if unvaried := set(self.method.tunable) - {name for name, _ in self.variants}:
            raise Untested(f"no other value was found for {', '.join(sorted(unvaried))}")
        if not self.variants:
            raise Untested("it has none")

    def rungs(self) -> None:
        rungs = self.method.rungs()
        for rung in filter(None, (*rungs, self.method.oracle_rung())):
            if rung not in self.track.ladder:
                raise Breach(unknown_name("rung", rung, self.track.ladder))
        if not rungs:
            raise Untested("it declares none")
        for rung in rungs:
            told, blind = self._run(self.method, rung=rung, truthful=True), None
            with suppress(Exception):
                blind = self._run(self.method, rung=rung, truthful=False)
            if told == blind:
                raise Breach(f"the {rung} rung predicts the same without `context.oracle`, so its gap would be false")

    @cached_property
    def case(self) -> Case:
        return self._case(self.track.tiny.scene_ids()[0])

    @cached_property
    def key(self) -> Any:
        return self.track.task.answer_key(self.case, workspace_cache())

    @cached_property
    def method(self) -> Method:
        """Fitted on the other scenes, if there are any."""
        if not self.given.needs_fit():
            return self.given
        cases = [self._case(scene) for scene in self.track.tiny.scene_ids()[1:]] or [self.case]
        return self.given.fit([(case.scene, case.truth) for case in cases], self._context(self._cache()))

    @cached_property
    def baseline(self) -> str:
        return self._run(self.method, cache=self._warm)

    @cached_property
    def variants(self) -> list[tuple[str, Method]]:
        """The method with each tunable field at a few other values."""
        found = []
        for name in self.method.tunable:
            own, valid = getattr(self.method, name), []
            tried = [not own] if isinstance(own, bool) else [*_choices(type(self.method).model_fields[name].annotation)]
            tried += [own / 2, own * 2, own + 1, own / 10, own - 1] if type(own) in (int, float) else [0.05, 1]
            for value in tried:
                with suppress(ValueError):
                    if getattr(variant := self.method.revised(**{name: value}), name) != own:
                        valid.append((name, variant))
            found += valid[:_OTHER_VALUES]
        return found

    @cached_property
    def _warm(self) -> StepCache:
        return self._cache()

    @property
    def _declared(self) -> bool:
        return bool(self.method.simulates() or self.method.oracle_rung())

    def _case(self, scene_id: str) -> Case:
        scene, task = self.track.tiny.scene(scene_id), self.track.task
        if self.given.needs_splat() and task.lacks_splat(scene):
            scene = task.with_splat(scene, TrainSettings.model_validate("quick"), workspace_cache())
        return Case(scene, self.track.tiny.truth(scene_id))

    def _cache(self) -> StepCache:
        return StepCache(Path(mkdtemp(dir=self.scratch)))

    def _context(self, cache: StepCache, rung: str | None = None, oracle: Any = None) -> Context:
        # A check pays for no call to a model.
        return Context(cache.for_method(self.given), 0, rung, oracle, CallCap(0))

    def _prepare(
        self,
        method: Method,
        scene: Any = None,
        cache: StepCache | None = None,
        rung: str | None = None,
        truthful: bool | None = None,
    ) -> Any:
        oracle = self.track.task.oracle(self.key) if (self._declared if truthful is None else truthful) else None
        return method.prepare(scene or self.case.scene, self._context(cache or self._cache(), rung, oracle))

    def _run(self, method: Method, **how: Any) -> str:
        return self._digest(method.predict(self._prepare(method, **how)))

    def _digest(self, prediction: Any) -> str:
        """Of all that is scored, once it has been scored, stored and read back."""
        task, folder = self.track.task, Path(mkdtemp(dir=self.scratch))
        prediction = task.complete(prediction, self.key, self._warm)
        task.score({CONFIGURED: prediction}, self.key)
        task.save(prediction, folder, CONFIGURED)
        return fingerprint(
            {name: value for name, value in vars(task.load(folder, CONFIGURED)).items() if name != "details"}
        )


def _choices(annotation: Any) -> Iterator[Any]:
    """The values of each `Literal` within it."""
    for argument in get_args(annotation):
        yield from [argument] if isinstance(argument, str | int | float) else _choices(argument)


def _copied(value: Any, folder: Path) -> Any:
    """A scene whose files are copies, with nothing beside them."""
    if isinstance(value, Path) and value.is_file():
        return Path(shutil.copy(value, mkdtemp(dir=folder)))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **{one.name: _copied(getattr(value, one.name), folder) for one in dataclasses.fields(value)}
        )
    if isinstance(value, Mapping):
        return {key: _copied(item, folder) for key, item in value.items()}
    return tuple(_copied(item, folder) for item in value) if isinstance(value, tuple) else value
