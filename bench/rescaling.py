"""How much of a method's gain in mass comes from multiplying the baseline's answers by one number."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..datasets.errors import InputError
from ..metrics.quantities import errors
from ..reports.comparison import Gap, Rescaling
from ..reports.results import Results
from .tasks.contract import CONFIGURED, Task
from .tasks.mass import MassTask


def rescaling(
    task: Task, results: Results, split: str, name: str, baseline: str, gains: Iterable[Gap]
) -> Rescaling | None:
    """The factor is the median ratio of the two methods' answers.

    It is not fitted to the truth: APE falls with nearly any factor below 1, which would explain honest gains away.
    """
    if not isinstance(task, MassTask):
        return None
    scores = results.scenes.loc[(results.scenes["split"] == split) & (results.scenes["class"] == "")]
    own, base, truth = (
        scores.loc[(scores["method"] == method) & (scores["metric"] == metric)].pivot(
            index="seed", columns="scene", values="value"
        )
        for method, metric in ((name, "predicted"), (baseline, "predicted"), (baseline, "truth"))
    )
    factor = float(np.exp(np.median(np.log(own.to_numpy()).mean(0) - np.log(base.to_numpy()).mean(0))))
    clamp = task.clamp_kg or (0, np.inf)
    ends = _unclamped(task, results, split, baseline, base) if task.clamp_kg else None
    answers = base.to_numpy()[..., None] if ends is None else ends
    terms = errors(np.clip(factor * answers, *clamp).mean(-1), truth.to_numpy())
    reached = {gap.metric: float(terms[gap.metric].mean()) for gap in gains if gap.metric in terms}
    return Rescaling(factor, reached, exact=ends is not None or not task.clamp_kg)


def _unclamped(task: MassTask, results: Results, split: str, name: str, scored: pd.DataFrame) -> np.ndarray | None:
    """(seeds, scenes, 2) ranges as they were predicted, since the clamp comes after a rescaling; None if gone."""
    ends = []
    for seed, scene in ((seed, scene) for seed in scored.index for scene in scored.columns):
        if not (folder := results.predictions(name, split, int(seed), scene)):
            return None
        try:
            prediction = task.load(folder, CONFIGURED)
        except (InputError, OSError):
            return None
        ends.append((prediction.low, prediction.high))
    ranges = np.reshape(ends, (*scored.shape, 2))
    return ranges if np.allclose(np.clip(ranges, *task.clamp_kg or (0, np.inf)).mean(-1), scored) else None
