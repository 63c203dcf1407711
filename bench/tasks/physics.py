"""What the mass and points tasks share."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from math import inf
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pandas as pd

from ...datasets.contract import Dataset
from ...datasets.errors import InputError, SceneFailure
from ...datasets.objects import MassTruth, ObjectDataset, ObjectScene, PartTruth, PointTruth
from ...methods.contract import Cache, Context, Method
from ...methods.observers.contract import TRUE_OBSERVATIONS, Usage
from ...methods.physics.contract import (
    TRUE_MATERIALS,
    Estimate,
    MassPrediction,
    PointPrediction,
    Uncertainty,
)
from ...methods.physics.predictions import MassFile, PointFile
from ...methods.training import trained_splat
from ...methods.training.settings import TrainSettings
from ...metrics.calibration import RankCorrelation, calibration
from ...metrics.catalogue import METRICS
from ...metrics.quantities import errors, log_gaps, pairwise_accuracy, pooled_mean
from ...metrics.statistics import Combined, Mean, Statistic
from ...reports.pictures import Pictures
from .contract import CONFIGURED, Case, Score, Task

TruthT = TypeVar("TruthT", MassTruth, PointTruth)
PredictionT = TypeVar("PredictionT", MassPrediction, PointPrediction)

HEADLINE = ("ade", "alde", "ape", "mnre", "pra", "log_bias")
_LADDER = (CONFIGURED, TRUE_OBSERVATIONS, TRUE_MATERIALS)
_USAGE = {"model_calls": "calls", "input_tokens": "input_tokens", "output_tokens": "output_tokens"}


class PhysicsTask(Task[ObjectScene, TruthT, Case[ObjectScene, TruthT], PredictionT], Generic[TruthT, PredictionT]):
    objective: ClassVar[str] = "alde"

    def case(self, dataset: Dataset, scene_id: str, methods: Sequence[Method]) -> Case[ObjectScene, TruthT]:
        if isinstance(dataset, ObjectDataset) and all(type(method) in (MassFile, PointFile) for method in methods):
            return Case(dataset.outline(scene_id), dataset.truth(scene_id))
        return super().case(dataset, scene_id, methods)

    def check(self, case: Case[ObjectScene, TruthT], methods: Sequence[Method], cache: Cache) -> None:
        for method in methods if case.truth.parts is None else ():
            if what := method.simulates() or method.oracle_rung():
                kind = f"a simulated {what}" if method.simulates() else f"the {what} oracle"
                raise InputError(
                    f"{kind} answers from each object's true parts, and this dataset has none; "
                    "use a real observer, or the dataset synthetic-objects"
                )

    def lacks_splat(self, scene: ObjectScene) -> bool:
        return scene.splat is None and scene.capture is not None

    def with_splat(self, scene: ObjectScene, training: TrainSettings, cache: Cache) -> ObjectScene:
        if scene.splat or scene.capture is None:
            return scene
        return replace(scene, splat=trained_splat(cache, scene.capture, training))

    def answer_key(self, case: Case[ObjectScene, TruthT], cache: Cache) -> Case[ObjectScene, TruthT]:
        return case

    def oracle(self, key: Case[ObjectScene, TruthT]) -> PartTruth | None:
        return key.truth.parts

    def rungs(self, method: Method, key: Case[ObjectScene, TruthT]) -> tuple[str, ...]:
        return method.rungs() if key.truth.parts else ()

    def pictures(
        self, method: Method, prepared: Any, prediction: PredictionT, key: Case[ObjectScene, TruthT], context: Context
    ) -> Pictures | None:
        if key.scene.capture is None:
            return None
        from .physics_pictures import draw

        return draw(method, prepared, key.scene, key.truth.parts, context)

    def save(self, prediction: PredictionT, folder: Path, rung: str) -> None:
        text = json.dumps(asdict(prediction), default=lambda array: array.tolist())
        (folder / f"{rung}.json").write_text(text, encoding="utf-8")


def estimate_fields(stored: dict[str, Any]) -> dict[str, Any]:
    """An estimate's fields, from what `save` wrote."""
    return stored | {"uncertainty": Uncertainty(**stated) if (stated := stored.get("uncertainty")) else None}


def item_scores(
    rungs: Mapping[str, Estimate], truth: float, clamp: tuple[float, float] | None = None
) -> dict[str, float]:
    """The scores of one object's mass, or of one property at one point."""
    scored = {rung: _midpoint(estimate, clamp) for rung, estimate in rungs.items()}
    true = np.array(truth)
    values = {"predicted": scored[CONFIGURED], "truth": true} | errors(scored[CONFIGURED], true)
    values |= {f"alde_{rung}": errors(scored[rung], true)["alde"] for rung in _LADDER[1:] if rung in scored}
    if all(rung in scored for rung in _LADDER):
        values |= log_gaps(*(scored[rung] for rung in _LADDER), truth=true)
    if stated := rungs[CONFIGURED].uncertainty:
        # The distribution is judged as the method stated it, without the clamp.
        values |= calibration(
            _midpoint(rungs[CONFIGURED], None), _variance(stated), np.array(stated.family == "lognormal"), true
        )
    return {metric: float(value) for metric, value in values.items()}


def usage_scores(quantity: str, usage: Usage) -> Iterator[Score]:
    for metric, name in _USAGE.items():
        if value := getattr(usage, name):
            yield Score(quantity, "", metric, value)


def item_statistics(items: pd.DataFrame, whole: pd.DataFrame, scenes: Sequence[str]) -> dict[str, Statistic]:
    """From the rows of `item_scores` and those of whole scenes. A score that any item lacks is left out."""
    table = items.pivot(index=["scene", "class"], columns="metric", values="value").dropna(axis="columns")
    scene = pd.Index(scenes).get_indexer(table.index.get_level_values("scene"))
    column = {str(metric): table[metric].to_numpy(float) for metric in table}
    found = {metric: pooled_mean(values, scene) for metric, values in column.items() if metric in METRICS}
    found["pra"] = pairwise_accuracy(column["predicted"], column["truth"], scene)
    if "z" in column:
        found["z_rms"] = Combined(np.sqrt, [pooled_mean(column["z"] ** 2, scene)])
        found["spread_correlation"] = RankCorrelation(column["spread"], column["alde"], scene)
    for metric, rows in whole.loc[whole["metric"].isin(list(_USAGE))].groupby("metric"):
        found[str(metric)] = Mean(rows.set_index("scene")["value"].reindex(scenes, fill_value=0).to_numpy(float))
    return found


def _midpoint(estimate: Estimate, clamp: tuple[float, float] | None) -> np.ndarray:
    ends = [float(estimate.low), float(estimate.high)]
    return np.array(np.mean(np.clip(ends, *clamp) if clamp else ends))


def _variance(stated: Uncertainty) -> np.ndarray:
    if stated.family not in ("normal", "lognormal") or not all(
        0 <= part < inf for part in (stated.aleatoric, stated.epistemic)
    ):
        raise SceneFailure(f"an uncertainty is normal or lognormal, with finite variances of 0 or more, not {stated}")
    return np.array(stated.aleatoric + stated.epistemic, float)
