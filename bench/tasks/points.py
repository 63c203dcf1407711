"""The points task: friction, hardness, density and stiffness where they were measured."""

from collections.abc import Mapping, Sequence
from math import inf
from pathlib import Path
from statistics import fmean

import pandas as pd

from ...datasets.errors import SceneFailure
from ...datasets.formats.text import read_json
from ...datasets.objects import PROPERTIES, ObjectScene, PointTruth, Query
from ...methods.observers.contract import Usage
from ...methods.physics.contract import Estimate, PointPrediction
from ...metrics.statistics import Statistic
from .contract import CONFIGURED, Case, Score
from .physics import HEADLINE, PhysicsTask, estimate_fields, item_scores, item_statistics, usage_scores


class PointsTask(PhysicsTask[PointTruth, PointPrediction]):
    """Friction, hardness, density and stiffness at measured points."""

    def describe(self) -> str:
        return (
            "The midpoint of each predicted range, pooled over points. "
            "Density in kg per cubic metre, stiffness in GPa, and hardness as Shore A, or Shore D + 100."
        )

    def headline(self) -> list[tuple[str, str]]:
        return [(name, metric) for name in PROPERTIES for metric in HEADLINE]

    def score(self, rungs: Mapping[str, PointPrediction], key: Case[ObjectScene, PointTruth]) -> list[Score]:
        queries = key.scene.queries
        for prediction in rungs.values():
            _check(prediction, queries)
        points: dict[str, dict[str, dict[str, float]]] = {}
        for index, (query, truth) in enumerate(zip(queries, key.truth.values, strict=True)):
            estimates = {rung: prediction.estimates[index] for rung, prediction in rungs.items()}
            points.setdefault(query.property, {})[query.id] = item_scores(estimates, truth)
        rows = []
        for name, by_id in points.items():
            rows += [Score(name, point, *pair) for point, values in by_id.items() for pair in values.items()]
            rows.append(Score(name, "", self.objective, fmean(values[self.objective] for values in by_id.values())))
            rows += usage_scores(name, rungs[CONFIGURED].usage)
        return rows

    def statistics(self, scores: pd.DataFrame, scenes: Sequence[str]) -> dict[str, Statistic]:
        whole = scores["class"] == ""
        return item_statistics(scores.loc[~whole], scores.loc[whole], scenes)

    def load(self, folder: Path, rung: str) -> PointPrediction:
        stored = read_json(folder / f"{rung}.json")
        estimates = tuple(Estimate(**estimate_fields(estimate)) for estimate in stored["estimates"])
        return PointPrediction(estimates, Usage(**stored["usage"]), stored["details"])


def _check(prediction: PointPrediction, queries: Sequence[Query]) -> None:
    if not isinstance(prediction, PointPrediction):
        raise SceneFailure(f"`predict` returned a {type(prediction).__name__}, not a PointPrediction")
    if len(prediction.estimates) != len(queries):
        raise SceneFailure(f"the prediction has {len(prediction.estimates)} estimates for {len(queries)} queries")
    for query, estimate in zip(queries, prediction.estimates, strict=True):
        low, high = estimate.low, estimate.high
        if not (0 <= low < inf and 0 <= high < inf and low + high > 0):
            raise SceneFailure(f"the {query.property} at the point '{query.id}' is [{low}, {high}], not positive")
