"""Semantic predictions as ScanNet++ takes them: a zip of `<scene>.txt`, with a class id on each vertex's line."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from ..datasets.class_map import class_indices
from ..datasets.errors import InputError
from ..datasets.scannetpp_truth import ScanNetPPTruth
from ..datasets.semantic import SemanticClass
from ..methods.lifting.contract import SemanticPrediction
from ..reports.results import RunRecord, folder_name
from .cache import StepCache
from .stored_run import StoredRun
from .tasks.contract import CONFIGURED


@dataclass
class _Tally:
    """What went into one zip."""

    filler: str = ""
    counts: Counter[str] = field(default_factory=Counter)
    dropped: dict[str, None] = field(default_factory=dict)


def write_submissions(stored: StoredRun, folder: Path, cache: StepCache) -> Iterator[str]:
    """Write a zip for each method, split and seed, and say what is in each."""
    run = stored.results.run
    if run.task != "semantic":
        raise InputError(f"only semantic results make a ScanNet++ submission, and these are of the {run.task} task")
    tallies: dict[str, _Tally] = {}
    skipped: dict[str, None] = {}
    for one in stored.replay(cache):
        method, split, seed, scene = one.unit
        if not isinstance(one.case.truth, ScanNetPPTruth):
            skipped[f"scenes of the {split} split that are not of ScanNet++"] = None
        elif reason := _why_not(run, method, split):
            skipped[f"{method} on the {split} split, as it {reason}"] = None
        else:
            simulated = "simulated-" * bool(run.splits[split].simulated or run.methods[method].simulates)
            name = f"{split}/{simulated}{folder_name(method)}{f'-seed-{seed}' * bool(run.seeds[1:])}.zip"
            classes, official = one.case.scene.classes, one.case.truth.benchmark.classes()
            ids = _vertex_ids(one.rungs[CONFIGURED], classes, official, tallies.setdefault(name, _Tally()))
            (folder / split).mkdir(exist_ok=True)
            with ZipFile(folder / name, "a", ZIP_DEFLATED) as archive:
                archive.writestr(f"{scene}.txt", "".join(f"{value}\n" for value in ids.tolist()))
    if not tallies:
        raise InputError(f"nothing to submit. Left out: {'; '.join(skipped) or 'every scene, as all failed'}")
    for name, tally in tallies.items():
        yield f"{name}: {tally.counts['scenes']} scenes"
        if unlabelled := tally.counts["unlabelled"]:
            share = unlabelled / tally.counts["vertices"]
            yield f"  {share:.1%} of the vertices have no label, which the format forbids: they read '{tally.filler}'"
        if tally.dropped:
            yield f"  dropped, as the benchmark has no such class: {', '.join(tally.dropped)}"
    yield from (f"Left out: {what}" for what in skipped)


def official_ids(classes: Sequence[SemanticClass], official: Sequence[SemanticClass]) -> np.ndarray:
    """Each class's benchmark id: its namesake's, or else the one that its raw names map to. -1 for none, or several."""
    by_name, ids = {one.name: index for index, one in enumerate(official)}, []
    for one in classes:
        mapped = set(class_indices(official, one.dataset_names).tolist()) - {-1}
        ids.append(by_name.get(one.name.lower(), mapped.pop() if len(mapped) == 1 else -1))
    return np.array(ids)


def _why_not(run: RunRecord, method: str, split: str) -> str | None:
    if rung := run.methods[method].oracle_rung:
        return f"uses the {rung} oracle"
    return next(("failed on a scene" for one in run.failures if (one.method, one.split) == (method, split)), None)


def _vertex_ids(
    prediction: SemanticPrediction, classes: Sequence[SemanticClass], official: Sequence[SemanticClass], tally: _Tally
) -> np.ndarray:
    ids = official_ids(classes, official)
    kept = ids[prediction.classes] >= 0
    claims = {name: getattr(prediction, name)[kept] for name in ("vertices", "classes", "scores")}
    labels = replace(prediction, **claims).labels()
    # The benchmark lists its rarest class last. One that is never predicted has no IoU to lose to false claims.
    filler = max(set(range(len(official))) - set(ids.tolist()), default=len(official) - 1)
    tally.filler = official[filler].name
    tally.counts.update(scenes=1, vertices=len(labels), unlabelled=int((labels < 0).sum()))
    tally.dropped |= {one.name: None for one, known in zip(classes, ids >= 0, strict=True) if not known}
    return np.append(ids, filler)[labels]
