"""Gather a run's outcomes into its results."""

from collections import defaultdict
from datetime import datetime
from statistics import fmean

import pandas as pd

from ..datasets.errors import InputError
from ..reports.results import SCENE_COLUMNS, Choice, Failure, MethodRecord, Results, RunRecord, SplitRecord
from . import provenance
from .executor import Executor
from .fingerprint import fingerprint
from .protocol import Entry
from .runner import Run
from .summary import summarise


def collect(run: Run, executor: Executor, started: datetime) -> Results:
    protocol = run.plan.protocol
    header = protocol.header
    rows = [
        (record.method, record.split, record.seed, record.scene, *score)
        for record in run.records
        if not record.outcome.failure
        for score in record.outcome.value.scores
    ]
    failures = [
        Failure(
            method=one.method, split=one.split, seed=one.seed, scene=one.scene, cause=cause, trace=one.outcome.trace
        )
        for one in run.records
        if (cause := one.outcome.failure)
    ]
    parts = [entry.method for entry in protocol.entries] + [
        part for split in protocol.splits.values() for part in split
    ]
    record = RunRecord(
        name=header.name,
        task=header.task,
        started=started.isoformat(timespec="seconds"),
        seconds=(datetime.now(started.tzinfo) - started).total_seconds(),
        rule=protocol.task.describe(),
        scoring=protocol.task.model_dump(mode="json"),
        interval=header.interval,
        seeds=list(header.seeds),
        training=run.plan.training and run.plan.training.model_dump(mode="json"),
        splits={split: _split(run, split) for split in run.plan.scored},
        methods={entry.name: _method(run, entry) for entry in protocol.entries},
        failures=failures,
        input_files={path: digest for part in parts for path, digest in provenance.named_files(part)},
        code=provenance.code(),
        packages=provenance.packages(),
        machine=provenance.machine(one.outcome.value.device for one in run.records if not one.outcome.failure),
        steps={"computed": dict(executor.computed), "reused": dict(executor.reused)},
    )
    scores = pd.DataFrame(rows, columns=SCENE_COLUMNS)
    return Results(record, summarise(protocol.task, record, scores, header.interval), scores)


def _split(run: Run, split: str) -> SplitRecord:
    cases = run.plan.cases[split]
    empty = {one.scene for one in run.records if not one.outcome.failure and not one.outcome.value.scores}
    if all(case.scene.id in empty for case in cases):
        raise InputError(f"no scene of the {split} split holds anything to score: check its classes and their values")
    return SplitRecord(
        trained=sum(run.plan.protocol.task.lacks_splat(case.scene) for case in cases) if run.plan.training else 0,
        scenes=[case.scene.id for case in cases if case.scene.id not in empty],
        empty=[case.scene.id for case in cases if case.scene.id in empty],
        simulated=any(case.scene.simulated for case in cases),
        citations=list(dict.fromkeys(part.citation for part in run.plan.protocol.splits[split] if part.citation)),
        inputs={case.scene.id: fingerprint(case) for case in cases},
    )


def _method(run: Run, entry: Entry) -> MethodRecord:
    seconds, inputs = defaultdict(lambda: defaultdict(list)), set()
    for record in run.records:
        if record.method == entry.name and not record.outcome.failure:
            seconds[record.split][record.scene].append(record.outcome.value.seconds)
            inputs.add((record.scene, record.outcome.value.inputs))
    frozen = run.frozen[entry.name]
    return MethodRecord(
        settings=entry.describe(),
        inputs=fingerprint(sorted(inputs)),
        version=entry.method.version,
        citation=entry.method.citation,
        simulates=next(filter(None, (one.method.simulates() for one in frozen)), None),
        oracle_rung=next(filter(None, (one.method.oracle_rung() for one in frozen)), None),
        choices=[
            Choice(seed=one.seed, fold=one.fold, values=one.chosen, sweeps=one.sweeps) for one in frozen if one.chosen
        ],
        seconds={split: {scene: fmean(times) for scene, times in by.items()} for split, by in seconds.items()},
    )
