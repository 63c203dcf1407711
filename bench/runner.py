"""Run a plan: freeze each method's parameters, then predict and score every scene."""

from dataclasses import dataclass
from itertools import chain

from .cache import StepCache
from .executor import Executor
from .jobs import Outcome, evaluate
from .plan import Plan
from .tuning import Frozen, Tuner


@dataclass(frozen=True)
class Record:
    """What became of one method on one scene."""

    method: str
    split: str
    seed: int
    scene: str
    outcome: Outcome


@dataclass(frozen=True)
class Run:
    plan: Plan
    frozen: dict[str, list[Frozen]]
    records: list[Record]


def execute(plan: Plan, executor: Executor, cache: StepCache) -> Run:
    tuner = Tuner(plan, executor, cache)
    frozen = {
        entry.name: [one for seed in plan.protocol.header.seeds for one in tuner.freeze(entry, seed)]
        for entry in plan.protocol.entries
    }
    units = [(name, one, split, case) for name in frozen for one in frozen[name] for split, case in one.targets]
    # Method by method: two workers on one scene would wait for each other at the steps that its methods share.
    calls = [(tuner.job(case, one.seed), one.method) for _, one, _, case in units if not one.failure]
    outcomes = iter(executor.map(evaluate, calls, "Predicting and scoring"))
    records = [
        Record(name, split, one.seed, case.scene.id, Outcome(failure=one.failure) if one.failure else next(outcomes))
        for name, one, split, case in units
    ]
    methods = {name: index for index, name in enumerate(frozen)}
    scenes = {case.scene.id: index for index, case in enumerate(chain(*plan.scored.values()))}
    return Run(plan, frozen, sorted(records, key=lambda one: (methods[one.method], one.seed, scenes[one.scene])))
