"""Check all of a protocol's inputs, before any heavy work."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..datasets.errors import InputError, SceneFailure
from ..methods.call_cap import CallCap
from ..methods.contract import Method
from ..methods.training.settings import TrainSettings
from . import progress
from .cache import StepCache
from .executor import Executor
from .jobs import Job, check
from .problems import Problems
from .protocol import DEVELOPMENT, VALIDATION, Entry, Protocol
from .tasks.contract import Case


@dataclass(frozen=True)
class Plan:
    protocol: Protocol
    cases: dict[str, list[Case]]
    """By split."""
    training: TrainSettings | None
    """How to train the splats that scenes lack; None if nothing needs one."""
    foreseen: dict[tuple[str, str], str]
    """The causes, by method and scene, of failures that are known already."""
    calls: CallCap

    @property
    def scored(self) -> dict[str, list[Case]]:
        return {split: cases for split, cases in self.cases.items() if self.protocol.scores(split)}


def make_plan(protocol: Protocol, cache: StepCache, executor: Executor | None = None) -> Plan:
    """Find every file that the run needs, or raise one InputError that lists all that is wrong."""
    problems = Problems(protocol.origin)
    cases = _cases(protocol, problems)
    foreseen, checks, calls = {}, {}, CallCap(protocol.header.max_model_calls)
    for split, case in progress.track([(s, c) for s in cases for c in cases[s]], "Checking inputs"):
        ready = []
        for entry in protocol.entries:
            if protocol.runs_on(entry, split):
                with problems.at("methods", entry.name):
                    try:
                        for method in _variants(entry):
                            method.files(case.scene)
                        ready.append(entry.method)
                    except SceneFailure as failure:
                        foreseen[entry.name, case.scene.id] = str(failure)
        checks[split, case.scene.id] = Job(protocol.task, case, None, 0, cache.root, calls), ready
    outcomes = (executor or Executor()).map(check, list(checks.values()), "Checking scenes")
    for place, outcome in zip(checks, outcomes, strict=True):
        if outcome.failure:
            problems.add(outcome.failure, "splits", *place)
    training = None
    lacking = any(protocol.task.lacks_splat(case.scene) for split in cases.values() for case in split)
    if lacking and (protocol.header.train or any(entry.method.needs_splat() for entry in protocol.entries)):
        with problems.at("train"):
            training = protocol.header.train or TrainSettings.model_validate("quick")
            training.check()
    problems.raise_any()
    return Plan(protocol, cases, training, foreseen, calls)


def _cases(protocol: Protocol, problems: Problems) -> dict[str, list[Case]]:
    listed = {split: [] for split in protocol.splits}
    owners: dict[str, str] = {}
    excluded = {scene.casefold() for scene in protocol.header.exclude}
    for split, datasets in protocol.splits.items():
        for dataset in datasets:
            # Named scenes are compared even if their data is not there, so that an overlap shows at once.
            ids = list(dataset.scenes or ())
            with problems.at("splits", split):
                ids = dataset.scene_ids()
                listed[split] += [(dataset, scene) for scene in ids]
            for scene in dict.fromkeys(ids):
                if scene.casefold() in excluded:
                    problems.add(f"holds {scene}, which the protocol excludes", "splits", split)
                if scene.casefold() in owners:
                    problems.add(f"{scene} is in the {owners[scene.casefold()]} split already", "splits", split)
                owners[scene.casefold()] = split
    problems.raise_any()
    cases = {split: [] for split in listed}
    for split, scenes in listed.items():
        with problems.at("folds"):
            if split not in (DEVELOPMENT, VALIDATION) and (protocol.header.folds or 0) > len(scenes):
                raise InputError(f"the {split} split has only {len(scenes)} scenes")
        for dataset, scene in progress.track(scenes, f"Finding the {split} scenes"):
            with problems.at("splits", split, scene):
                cases[split].append(protocol.task.case(dataset, scene, [entry.method for entry in protocol.entries]))
    return cases


def _variants(entry: Entry) -> Iterator[Method]:
    """The method, and each selectable setting of it that may read other files."""
    yield entry.method
    for field, values in entry.tuning.select.items():
        if field not in entry.method.tunable:
            yield from (entry.method.revised(**{field: value}) for value in values)
