"""Several runs as one: repeats over seeds pool, and other methods of the same name are told apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..metrics.intervals import DEFAULT_INTERVAL
from ..reports.results import MethodRecord, Results, RunRecord, SplitRecord


@dataclass(frozen=True)
class Source:
    reference: str
    label: str
    """Short: what tells its methods from others of the same name."""
    results: Results
    methods: list[str]

    @property
    def run(self) -> RunRecord:
        return self.results.run


Repeats = tuple[str, list[Source]]
"""A method's name in its own runs, and those runs."""


def merge(sources: Sequence[Source]) -> Results:
    """Its summary is the stored rows as they were, to be worked out again."""
    methods = _named(_repeats(sources))
    parts = [(name, own, source) for name, (own, repeats) in methods.items() for source in repeats]
    runs = list({id(source): source.run for _, _, source in parts}.values())
    first = runs[0]
    same_training = all(run.training == first.training for run in runs)
    merged = {
        "name": " + ".join(dict.fromkeys(run.name for run in runs)),
        "seconds": sum(run.seconds for run in runs),
        "interval": first.interval if all(run.interval == first.interval for run in runs) else DEFAULT_INTERVAL,
        "seeds": list(dict.fromkeys(seed for run in runs for seed in run.seeds)),
        "training": first.training if same_training else None,
        "splits": {split: _split(split, runs) for run in runs for split in run.splits},
        "methods": {name: _method(*repeats, same_training) for name, repeats in methods.items()},
        "failures": [
            failure.model_copy(update={"method": name})
            for name, own, source in parts
            for failure in source.run.failures
            if failure.method == own
        ],
        "input_files": {path: digest for run in runs for path, digest in run.input_files.items()},
    }
    summary, scenes = (
        pd.concat([_rows(getattr(source.results, table), own, name) for name, own, source in parts], ignore_index=True)
        for table in ("summary", "scenes")
    )
    origins = {
        (name, seed): origin
        for name, own, source in parts
        for (method, seed), origin in source.results.origins.items()
        if method == own
    }
    return Results(first.model_copy(update=merged), summary, scenes, origins)


def _rows(table: pd.DataFrame, own: str, name: str) -> pd.DataFrame:
    return table.loc[table["method"] == own].assign(method=name)


def _repeats(sources: Sequence[Source]) -> list[Repeats]:
    found: list[Repeats] = []
    for source in sources:
        for name in source.methods:
            namesakes = [repeats for other, repeats in found if other == name]
            if any(source.run == other.run for repeats in namesakes for other in repeats):
                continue  # One run, named twice.
            pools = (repeats for repeats in namesakes if all(_is_repeat(name, source.run, one.run) for one in repeats))
            if pool := next(pools, None):
                pool.append(source)
            else:
                found.append((name, [source]))
    return found


def _is_repeat(name: str, one: RunRecord, other: RunRecord) -> bool:
    def made_from(run: RunRecord) -> tuple:
        method, inputs = run.methods[name], {split: record.inputs for split, record in run.splits.items()}
        return method.settings, method.version, run.training, inputs, method.inputs

    return not set(one.seeds) & set(other.seeds) and made_from(one) == made_from(other)


def _named(found: Sequence[Repeats]) -> dict[str, Repeats]:
    uses, named = Counter(name for name, _ in found), {}
    for own, repeats in found:
        name = own
        if uses[own] > 1:
            labels = [other[0].label for namesake, other in found if namesake == own]
            name = f"{own}@{repeats[0].label if len(set(labels)) == len(labels) else repeats[0].reference}"
            while name in uses or name in named:
                name += "'"
        named[name] = own, repeats
    return named


def _split(split: str, runs: Sequence[RunRecord]) -> SplitRecord:
    """A run in which every method failed on a scene can't know that the scene is empty."""
    records = [run.splits[split] for run in runs if split in run.splits]
    empty = dict.fromkeys(scene for record in records for scene in record.empty)
    citations = dict.fromkeys(key for record in records for key in record.citations)
    scenes = [scene for scene in records[0].scenes if scene not in empty]
    return records[0].model_copy(update={"scenes": scenes, "empty": list(empty), "citations": list(citations)})


def _method(name: str, repeats: Sequence[Source], same_training: bool) -> MethodRecord:
    records, run = [source.run.methods[name] for source in repeats], repeats[0].run
    times: dict[str, dict[str, list[float]]] = {}
    for source, record in zip(repeats, records, strict=True):
        for split, by_scene in record.seconds.items():
            for scene, seconds in by_scene.items():
                times.setdefault(split, {}).setdefault(scene, []).extend([seconds] * len(source.run.seeds))
    update = {
        "settings": records[0].settings | ({} if same_training or not run.training else {"train": run.training}),
        "choices": [choice for record in records for choice in record.choices],
        "seconds": {split: {scene: float(np.mean(one)) for scene, one in by.items()} for split, by in times.items()},
    }
    return records[0].model_copy(update=update)
