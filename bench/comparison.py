"""Compare each method with a baseline, scene by scene."""

from dataclasses import replace

import numpy as np

from ..datasets.errors import InputError, unknown_name
from ..metrics.catalogue import METRICS, Metric
from ..metrics.intervals import fewest_scenes
from ..metrics.paired import Difference, holm, holm_alpha, significant
from ..metrics.statistics import Statistic
from ..reports.comparison import BETTER, NO_DIFFERENCE, SAME, TOO_FEW, WORSE, Comparison, Gap
from ..reports.results import Results
from .rescaling import rescaling
from .split_scores import Key, SplitScores
from .stored import task_of


def compare(results: Results, baseline: str) -> list[Comparison]:
    """One comparison for each split and other method."""
    if baseline not in results.run.methods:
        if namesakes := [name for name in results.run.methods if name.startswith(f"{baseline}@")]:
            raise InputError(f"several runs have a method '{baseline}': name one of {', '.join(namesakes)}")
        raise InputError(unknown_name("baseline", baseline, results.run.methods))
    return [one for split in results.run.splits for one in compare_on(results, split, baseline)]


def compare_on(results: Results, split: str, baseline: str) -> list[Comparison]:
    task = task_of(results.run)
    scores = SplitScores.of(task, results.run, results.scenes, split)
    present = [name for name in results.run.methods if name in scores.complete or name in scores.failed]
    if baseline not in present:
        return []
    refusals = {name: _refusal(results, scores, split, name, baseline) for name in present if name != baseline}
    gaps: dict[str, list[Gap]] = {name: [] for name, refusal in refusals.items() if not refusal}
    for key in scores.complete[baseline].statistics if gaps else ():
        if METRICS[key[1]].table == "cost":
            continue
        if tests := {name: found for name in gaps if (found := scores.difference(name, baseline, key))}:
            adjusted = holm([test.p for test in tests.values()])
            for (name, test), p in zip(tests.items(), adjusted, strict=True):
                gaps[name].append(_gap(scores, name, baseline, key, test, p, holm_alpha(adjusted)))
    found = []
    for name, refusal in refusals.items():
        one = Comparison(split, name, baseline, gaps.get(name, []), refusal)
        gains = [gap for gap in one.gaps if gap.verdict == BETTER]
        found.append(one if refusal else replace(one, rescaling=rescaling(task, results, split, name, baseline, gains)))
    return found


def _refusal(results: Results, scores: SplitScores, split: str, name: str, baseline: str) -> str:
    scenes = set(results.run.splits[split].scenes)
    for one in (name, baseline):
        if failed := scores.failed.get(one):
            return f"{one} is incomplete ({len(scenes - failed)}/{len(scenes | failed)})"
    rungs = {one: results.run.methods[one].oracle_rung for one in (name, baseline)}
    if rungs[name] != rungs[baseline]:
        return ", and ".join(f"{one} uses {f'the {rung}' if rung else 'no'} oracle" for one, rung in rungs.items())
    return ""


def _gap(scores: SplitScores, name: str, baseline: str, key: Key, test: Difference, p: np.ndarray, alpha: float) -> Gap:
    metric, methods = METRICS[key[1]], (scores.complete[name], scores.complete[baseline])
    own, base = (method.statistics[key] for method in methods)
    seeds, base_seeds = ([repeat.value for repeat in method.repeats[key]] for method in methods)
    ends = test.interval(alpha)
    if not test.shifts.any():
        verdict, ends = SAME, None
    elif not significant(p):
        verdict = NO_DIFFERENCE if ends else TOO_FEW
    elif isinstance(metric.best, str):
        verdict = BETTER if metric.merit(np.array(test.value)) > 0 else WORSE
    else:  # The test is of the signed gap, and does not say which is nearer the ideal.
        verdict = "higher" if test.value > 0 else "lower"
    ends = ends if own.scenes >= fewest_scenes(own, metric) else None
    return Gap(*key, own.scenes, seeds, base_seeds, test.value, ends, float(p), _record(own, base, metric), verdict)


def _record(own: Statistic, base: Statistic, metric: Metric) -> tuple[int, int, int] | None:
    if not own.summed or not isinstance(metric.best, str):
        return None
    ours, theirs = (metric.merit(statistic.each_scene()) for statistic in (own, base))
    decided = ~np.isclose(ours, theirs, rtol=1e-9, atol=1e-12)  # A scene without a score is a tie.
    wins, losses = int((decided & (ours > theirs)).sum()), int((decided & (ours < theirs)).sum())
    return wins, own.scenes - wins - losses, losses
