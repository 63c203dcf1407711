"""The mass task: one mass an object."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import PositiveFloat, field_validator

from ...datasets.formats.text import read_json
from ...datasets.objects import MassTruth, ObjectScene
from ...methods.contract import Cache
from ...methods.physics.contract import MassPrediction
from ...metrics.catalogue import METRICS
from ...metrics.quantities import errors, pairwise_accuracy
from ...metrics.statistics import Mean, Statistic
from .contract import CONFIGURED, Case, Score, Task


class MassTask(Task[ObjectScene, MassTruth, MassTruth, MassPrediction]):
    """One mass an object."""

    objective: ClassVar[str] = "alde"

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
        return [("mass", metric) for metric in ("ade", "alde", "ape", "mnre", "pra", "log_bias")]

    def answer_key(self, case: Case[ObjectScene, MassTruth], cache: Cache) -> MassTruth:
        return case.truth

    def score(self, rungs: Mapping[str, MassPrediction], key: MassTruth) -> list[Score]:
        predicted = self._kilograms(rungs[CONFIGURED])
        values = {"predicted": predicted, "truth": key.kilograms} | errors(np.array(predicted), np.array(key.kilograms))
        return [Score("mass", "", metric, float(value)) for metric, value in values.items()]

    def statistics(self, scores: pd.DataFrame, scenes: Sequence[str]) -> dict[str, Statistic]:
        table = scores.pivot(index="scene", columns="metric", values="value").loc[list(scenes)]
        means: dict[str, Statistic] = {metric: Mean(table[metric].to_numpy()) for metric in table if metric in METRICS}
        return means | {"pra": pairwise_accuracy(table["predicted"].to_numpy(), table["truth"].to_numpy())}

    def save(self, prediction: MassPrediction, folder: Path, rung: str) -> None:
        (folder / f"{rung}.json").write_text(json.dumps(asdict(prediction), default=float))

    def load(self, folder: Path, rung: str) -> MassPrediction:
        return MassPrediction(**read_json(folder / f"{rung}.json"))

    def _kilograms(self, prediction: MassPrediction) -> float:
        ends = [float(prediction.low), float(prediction.high)]
        return float(np.mean(np.clip(ends, *self.clamp_kg) if self.clamp_kg else ends))
