"""Read the first scenes of a dataset in the ways that the harness does."""

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ...datasets.contract import Dataset
from ...datasets.options import SceneId
from ...metrics.catalogue import METRICS
from ..cache import StepCache
from ..fingerprint import fingerprint
from ..tasks.contract import CONFIGURED, Case
from .findings import Breach, Finding, examine
from .tracks import Track

SCENES = 3


def check_dataset(dataset: Dataset, track: Track, scratch: Path) -> Iterator[Finding]:
    trial = _Trial(dataset, track, StepCache(scratch))
    for claim, check in {
        "its ids are distinct folder names, in a fixed order": trial.ids,
        f"its first {SCENES} scenes and truths have the task's types": trial.types,
        "their fields can key the cache": trial.keyable,
        "their truth gets a perfect score": trial.perfect,
    }.items():
        yield (finding := examine(claim, check))
        if finding.verdict == "FAILED":
            return


@dataclass(eq=False)
class _Trial:
    dataset: Dataset
    track: Track
    cache: StepCache

    @cached_property
    def cases(self) -> dict[str, Case]:
        return _first_cases(self.dataset)

    def ids(self) -> None:
        available = self.dataset.available()
        try:
            TypeAdapter(list[SceneId]).validate_python(available, strict=True)
        except ValidationError as error:
            fault = error.errors()[0]
            raise Breach(
                f"`available` gives {fault['input']!r:.80}: {fault['msg'].removeprefix('Value error, ')}"
            ) from None
        if len({name.casefold() for name in available}) < len(available):
            raise Breach("`available` lists an id twice, or two that differ only in letter case")
        if self.dataset.revised().available() != available:
            raise Breach("`available` gives another list each time: sort it")
        self.dataset.scene_ids()

    def types(self) -> None:
        for name, case in self.cases.items():
            for call, found, wanted in (
                ("scene", case.scene, self.track.scene),
                ("truth", case.truth, self.track.truth),
            ):
                if not isinstance(found, wanted):
                    raise Breach(f"`{call}` returned a {type(found).__name__}, not a {wanted.__name__}")
            if case.scene.id != name:
                raise Breach(f"the scene '{name}' has the id '{case.scene.id}'")

    def keyable(self) -> None:
        again = _first_cases(self.dataset.revised())
        for name, case in self.cases.items():
            if fingerprint(case) != fingerprint(again[name]):
                raise Breach(f"the scene or truth of '{name}' differs each time it is read")
            # Paths are absolute once a protocol is read, and an id may well be the name of something nearby.
            if file := next((text for text in _texts(case) if Path(text).is_absolute() and Path(text).exists()), None):
                raise Breach(f"'{file}' is held as text, so the cache would miss a change to it: make it a Path")

    def perfect(self) -> None:
        task, scored = self.track.task, False
        for name, case in self.cases.items():
            truth = self.track.perfect(case)
            task.check(case, [], self.cache)
            key = task.answer_key(case, self.cache)
            for score in task.score({CONFIGURED: task.complete(truth, key, self.cache)}, key):
                if score.metric == task.objective and not score.item:
                    scored = True
                    if not np.isclose(score.value, self.track.best):
                        raise Breach(f"that of '{name}' has an {METRICS[score.metric].label} of {score.value:.3g}")
        if not scored:
            raise Breach("none of them holds anything to score")


def _first_cases(dataset: Dataset) -> dict[str, Case]:
    return {name: Case(dataset.scene(name), dataset.truth(name)) for name in dataset.scene_ids()[:SCENES]}


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif dataclasses.is_dataclass(value):
        yield from _texts([getattr(value, field.name) for field in dataclasses.fields(value)])
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
