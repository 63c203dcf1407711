"""A stored run beside its dataset again. None of its methods is loaded."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isclose, nan
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import yaml

from ..datasets import plugins
from ..datasets.contract import Dataset
from ..datasets.errors import InputError
from ..datasets.formats.text import read_yaml
from ..datasets.splat_file import SplatPattern
from ..datasets.workspace import home
from ..reports.pictures import is_picture
from ..reports.results import Results
from . import progress
from .cache import StepCache
from .problems import Problems
from .protocol import Header, describe_split
from .protocol_file import with_overrides
from .results_folder import Unit
from .stored import open_results, task_of
from .tasks.contract import CONFIGURED, Case, Score, Task

_SETTABLE = "only `scoring`, `interval` and the paths of a split may be set; for anything else, run the protocol again"


@dataclass(frozen=True, eq=False)
class Replayed:
    """One stored prediction, which has just given its stored scores again."""

    unit: Unit
    case: Case
    rungs: dict[str, Any]
    files: list[Path]
    scores: list[Score]
    """Under the rule that is set now."""


@dataclass(frozen=True, eq=False)
class StoredRun:
    results: Results
    protocol: dict[str, Any]
    """Resolved, with what was set."""
    task: Task
    datasets: dict[str, list[Dataset]]

    @classmethod
    def open(cls, reference: str, overrides: Sequence[str]) -> "StoredRun":
        results = open_results([reference])
        if not results.origins:
            raise InputError(f"the results folder of {reference} is gone, and MLflow does not hold its predictions")
        file = next(iter(results.origins.values())).folder / "protocol.yaml"
        problems, stored, context = Problems(str(file)), read_yaml(file), {"base": Path.cwd()}
        for override in overrides:
            if override.partition("=")[0].partition(".")[0].strip() not in ("scoring", "interval", "splits"):
                raise InputError(f"--set {override}: {_SETTABLE}")
        raw, task, datasets = with_overrides(stored, overrides), task_of(results.run), {}
        with problems.at(fatal=True):
            before, header = (Header.model_validate(one, context=context) for one in (stored, raw))
            if header.splits.keys() != before.splits.keys() or not results.run.splits.keys() <= before.splits.keys():
                raise InputError(f"its splits are {', '.join(results.run.splits)}: {_SETTABLE}")
        with problems.at("scoring"):
            task = task.model_validate(header.scoring or {}, context=context)
        for split in results.run.splits:
            with problems.at("splits", split):
                parts = [
                    one if isinstance(one, list) else [one] for one in (before.splits[split], header.splits[split])
                ]
                if len(parts[0]) != len(parts[1]):
                    raise InputError(_SETTABLE)
                datasets[split] = [_moved(old, new, file, overrides) for old, new in zip(*parts, strict=True)]
        problems.raise_any()
        splits = {name: [describe_split(part) for part in parts] for name, parts in datasets.items()}
        typed = yaml.safe_load(file.read_bytes())  # To be written again, and `read_yaml` leaves numbers as text.
        resolved = typed | {
            "interval": header.interval,
            "scoring": task.model_dump(mode="json"),
            "splits": typed["splits"] | {name: parts if parts[1:] else parts[0] for name, parts in splits.items()},
            "methods": {name: given for name, given in typed["methods"].items() if name in results.run.methods},
        }
        return cls(results, resolved, task, datasets)

    def replay(self, cache: StepCache) -> Iterator[Replayed]:
        """Scene by scene. A dataset that has changed since the run is refused: the old rule gives other scores."""
        run, earlier = self.results.run, task_of(self.results.run)
        failed = {(one.method, one.split, one.seed, one.scene) for one in run.failures}
        stored: dict[Unit, list[Score]] = {}
        for method, split, seed, scene, *score in self.results.scenes.to_numpy().tolist():
            stored.setdefault((method, split, seed, scene), []).append(Score(*score))
        for split, record in run.splits.items():
            owners = {scene: dataset for dataset in self.datasets[split] for scene in dataset.scene_ids()}
            for scene in progress.track(record.inputs, f"Scoring the {split} scenes"):
                units = [(method, split, seed, scene) for method in run.methods for seed in run.seeds]
                if not (files := {unit: self._files(unit) for unit in units if unit not in failed}):
                    continue
                if scene not in owners:
                    raise InputError(f"the {split} split no longer holds {scene}")
                case, known = self.task.case(owners[scene], scene, []), stored.get(next(iter(files)), [])
                # Only a method that had a splat has rungs.
                had_splat = run.training or any(_rungs(own)[1:] for own in files.values())
                self.task.check(case, [], cache)
                keys = [
                    task.untrained_key(case, earlier, known, cache)
                    if had_splat and task.lacks_splat(case.scene)
                    else task.answer_key(case, cache)
                    for task in ([earlier] if earlier == self.task else [earlier, self.task])
                ]
                for unit, own in files.items():
                    rungs = self._load(own)
                    scores = _scored_as_before(earlier, rungs, keys[0], stored.get(unit, []), unit, cache)
                    yield Replayed(unit, case, rungs, own, self.task.score(rungs, keys[1]) if keys[1:] else scores)

    def _files(self, unit: Unit) -> list[Path]:
        if (folder := self.results.predictions(*unit)) is None or not any(folder.glob(f"{CONFIGURED}.*")):
            raise InputError(f"the prediction of {unit[0]} for {unit[3]} is not in the results' predictions/ any more")
        return sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith("."))

    def _load(self, files: list[Path]) -> dict[str, Any]:
        try:
            return {rung: self.task.load(files[0].parent, rung) for rung in _rungs(files)}
        except (OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile) as error:
            raise InputError(f"the prediction in {files[0].parent} is damaged: {error}") from None


def _rungs(files: list[Path]) -> list[str]:
    return list(dict.fromkeys([CONFIGURED, *(file.stem for file in files if not is_picture(file))]))


def _moved(before: Any, after: Any, protocol: Path, overrides: Sequence[str]) -> Dataset:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        raise InputError(_SETTABLE)
    name = str(after.get("dataset"))
    named = name != before.get("dataset") or any(name in override for override in overrides)
    if name not in plugins.registered("datasets") and not (named or protocol.is_relative_to(home() / "results")):
        raise InputError(
            f"results from outside this workspace don't get to run code: if you trust {name}, "
            "name it again with --set splits.SPLIT.dataset=FILE.py:Class"
        )
    dataset = plugins.build("datasets", after, Path.cwd(), key="dataset")
    if not isinstance(dataset, Dataset):
        raise InputError(f"{name} is not a dataset")
    for key in (before.keys() | after.keys()) - {"dataset"}:
        is_place = before.get(key) is not None and isinstance(getattr(dataset, key, None), Path | SplatPattern)
        if before.get(key) != after.get(key) and not is_place:
            raise InputError(f"{key} does not say where the dataset lies: {_SETTABLE}")
    return dataset


def _scored_as_before(
    task: Task, rungs: dict[str, Any], key: Any, stored: list[Score], unit: Unit, cache: StepCache
) -> list[Score]:
    changed = f"the dataset, or the stored prediction of {unit[0]} for {unit[3]}, has changed since the run"
    try:
        task.complete(rungs[CONFIGURED], key, cache)
        scores = task.score(rungs, key)
    except (InputError, IndexError, ValueError) as error:
        raise InputError(f"{changed}: {error}") from None
    now = {score[:3]: score.value for score in scores}
    for score in stored:
        if not isclose(value := now.get(score[:3], nan), score.value, rel_tol=1e-9, abs_tol=1e-12):
            what = " ".join(filter(None, score[1:3]))
            raise InputError(f"{changed}: by the run's own rule, {what} was {score.value:.6g} and is now {value:.6g}")
    return scores
