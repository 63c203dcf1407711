"""The mass task: one mass an object."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from pydantic import PositiveFloat, field_validator

from ...datasets.errors import SceneFailure
from ...datasets.formats.text import read_json
from ...datasets.objects import MassTruth, ObjectScene
from ...methods.observers.contract import Usage
from ...methods.physics.contract import MassPrediction
from ...metrics.statistics import Statistic
from .contract import CONFIGURED, Case, Score
from .physics import HEADLINE, PhysicsTask, estimate_fields, item_scores, item_statistics, usage_scores


class MassTask(PhysicsTask[MassTruth, MassPrediction]):
    """One mass an object."""

    clamp_kg: tuple[PositiveFloat, PositiveFloat] | None = None
    """Each end of a predicted range is cut to these bounds before the midpoint is taken."""

    @field_validator("clamp_kg")
    @classmethod
    def _ordered(cls, clamp: tuple[float, float] | None) -> tuple[float, float] | None:
        if clamp and clamp[0] >= clamp[1]:
            raise ValueError("the lower bound comes first, as in [0.01, 100]")
        return clamp

    def describe(self) -> str:
        clamp = "each end clamped to {:g} to {:g} kg".format(*self.clamp_kg) if self.clamp_kg else "with no clamp"
        return f"Mass in kg: the midpoint of each predicted range, {clamp}."

    def headline(self) -> list[tuple[str, str]]:
        return [("mass", metric) for metric in HEADLINE]

    def score(self, rungs: Mapping[str, MassPrediction], key: Case[ObjectScene, MassTruth]) -> list[Score]:
        for prediction in rungs.values():
            if not isinstance(prediction, MassPrediction):
                raise SceneFailure(f"`predict` returned a {type(prediction).__name__}, not a MassPrediction")
        values = item_scores(rungs, key.truth.kilograms, self.clamp_kg)
        return [*(Score("mass", "", *pair) for pair in values.items()), *usage_scores("mass", rungs[CONFIGURED].usage)]

    def statistics(self, scores: pd.DataFrame, scenes: Sequence[str]) -> dict[str, Statistic]:
        return item_statistics(scores, scores, scenes)

    def load(self, folder: Path, rung: str) -> MassPrediction:
        stored = estimate_fields(read_json(folder / f"{rung}.json"))
        return MassPrediction(usage=Usage(**stored.pop("usage")), **stored)
