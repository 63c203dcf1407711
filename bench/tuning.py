"""Choose and fit parameters on development and validation scenes, then freeze them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..datasets.errors import InputError
from ..datasets.workspace import stop_if_disk_is_full
from ..methods.contract import Context, Method
from ..metrics.catalogue import METRICS
from ..metrics.selection import steadiest_near_best
from ..reports.results import Candidate, Sweep
from .cache import StepCache
from .executor import Executor
from .fingerprint import fingerprint
from .jobs import Job, sweep
from .plan import Plan
from .protocol import DEVELOPMENT, VALIDATION, Entry, Grid, candidates
from .tasks.contract import Case


@dataclass
class Frozen:
    """A method with its parameters fixed, and the scenes that it may be scored on."""

    method: Method
    targets: list[tuple[str, Case]]
    seed: int
    fold: str | None = None
    chosen: dict[str, Any] = field(default_factory=dict)
    sweeps: list[Sweep] = field(default_factory=list)
    failure: str | None = None

    def adopt(self, fitted: Method) -> None:
        before, after = (method.model_dump(mode="json") for method in (self.method, fitted))
        self.chosen |= {name: value for name, value in after.items() if value != before[name]}
        self.method = fitted


@dataclass
class Tuner:
    plan: Plan
    executor: Executor
    cache: StepCache

    def freeze(self, entry: Entry, seed: int) -> list[Frozen]:
        """One frozen method for all scored scenes or, with folds, one for each fold."""
        scored, folds = self.plan.scored, self.plan.protocol.header.folds
        if not (folds and (entry.tuning.select or entry.method.needs_fit())):
            targets = [(split, case) for split, cases in scored.items() for case in cases]
            return [self._tune(entry, Frozen(entry.method, targets, seed), self.plan.cases.get(VALIDATION, []))]
        frozen = []
        for split, cases in scored.items():
            fold_of = assign_folds([case.scene.id for case in cases], folds)
            for fold in range(folds):
                held_out = [(split, case) for case in cases if fold_of[case.scene.id] == fold]
                others = [case for case in cases if fold_of[case.scene.id] != fold]
                frozen.append(self._tune(entry, Frozen(entry.method, held_out, seed, f"{split} {fold + 1}"), others))
        return frozen

    def job(self, case: Case, seed: int) -> Job:
        return Job(self.plan.protocol.task, case, self.plan.training, seed, self.cache.root, self.plan.calls)

    def _tune(self, entry: Entry, frozen: Frozen, validation: list[Case]) -> Frozen:
        try:
            if develop := entry.tuning.develop:
                for grid in develop.steps:
                    held = {name: value for name, value in develop.fixed.items() if name not in frozen.chosen}
                    self._select(entry.name, frozen, grid, held, DEVELOPMENT, self.plan.cases[DEVELOPMENT])
            if entry.tuning.select:
                self._select(entry.name, frozen, entry.tuning.select, {}, VALIDATION, validation)
            else:
                frozen.adopt(self._fitted(frozen.method, frozen.seed, validation))
        except InputError as error:
            frozen.failure = f"its parameters could not be chosen: {error}"
        return frozen

    def _fitted(self, method: Method, seed: int, validation: Sequence[Case]) -> Method:
        if not method.needs_fit():
            return method
        context = Context(self.cache.for_method(method), seed, calls=self.plan.calls)
        try:
            cases = [self.job(case, seed).with_splat(self.cache).case for case in validation]
            return method.fit([(case.scene, case.truth) for case in cases], context)
        except InputError:
            raise
        except Exception as error:
            stop_if_disk_is_full(error)
            raise InputError(f"{type(error).__name__}: {error}") from error

    def _select(
        self, name: str, frozen: Frozen, grid: Grid, held: dict[str, Any], stage: str, cases: Sequence[Case]
    ) -> None:
        task, rule = self.plan.protocol.task, self.plan.protocol.header.selection
        values = candidates(grid)
        methods = [frozen.method.revised(**held | candidate) for candidate in values]
        if stage == VALIDATION:  # What is fitted may depend on any selected value.
            methods = [self._fitted(method, frozen.seed, cases) for method in methods]
        on_oracle = rule.rung == "oracle" and task.selection_rung in frozen.method.rungs()
        on_oracle &= not set(grid) & set(frozen.method.replaced_by_oracle)  # There, all its values would tie.
        rung = task.selection_rung if on_oracle else None
        calls = [(self.job(case, frozen.seed), methods, rung) for case in cases]
        outcomes = self.executor.map(sweep, calls, f"{name}: {stage} sweep")
        for case, outcome in zip(cases, outcomes, strict=True):
            if outcome.failure:
                raise InputError(f"the {stage} scene {case.scene.id} failed: {outcome.failure}")
        scores = np.stack([outcome.value for outcome in outcomes if not np.isnan(outcome.value).any()] or [[]], axis=1)
        if not scores.size:
            raise InputError(f"no {stage} scene holds anything to score")
        tolerance = task.tolerance if rule.tolerance is None else rule.tolerance
        merit = METRICS[task.objective].merit(scores)
        winner = steadiest_near_best(merit, tolerance, [method.tie_order() for method in methods])
        frozen.method = frozen.method.revised(**values[winner])
        frozen.chosen |= values[winner]
        if stage == VALIDATION:
            frozen.adopt(methods[winner])
        tried = [Candidate(values=one, mean=row.mean(), sd=row.std()) for one, row in zip(values, scores, strict=True)]
        frozen.sweeps.append(
            Sweep(
                stage=stage, rung=rung, metric=task.objective, scenes=scores.shape[1], chosen=winner, candidates=tried
            )
        )


def assign_folds(scenes: Sequence[str], folds: int) -> dict[str, int]:
    """Folds of equal size that depend on the set of scenes alone, and so are the same for all methods."""
    ranked = sorted(scenes, key=fingerprint)
    return {scene: rank % folds for rank, scene in enumerate(ranked)}
