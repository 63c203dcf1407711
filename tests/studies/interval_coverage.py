"""How often the intervals hold the truth, and how often the paired test raises a false alarm.

Scenes are drawn with replacement from a population whose true score is known. The ABO-500 populations need
SPLATBENCH_SHARED. A figure in parentheses is one that the tables withhold.
"""

import json
import os
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from splatbench.bench import literature
from splatbench.metrics import intervals
from splatbench.metrics.calibration import RankCorrelation, calibration
from splatbench.metrics.catalogue import METRICS
from splatbench.metrics.paired import ALPHA, paired_difference
from splatbench.metrics.quantities import errors, pairwise_accuracy
from splatbench.metrics.statistics import Combined, Mean, PooledRatio

SIZES, TRIALS = (5, 7, 10, 20, 50, 100), 1000
intervals.DRAWS = 2000  # A fifth of the tables', for speed.


def mean_of(values):
    return len(values), lambda drawn: Mean(values[drawn])


def pooled_iou(presence):
    """Simulated: classes of unequal difficulty, with log-normal sizes and false positives."""
    rng, shape = np.random.default_rng(0), (2000, len(presence))
    size = rng.lognormal(7, 1, shape) * (rng.random(shape) < presence)
    ease = rng.uniform(0.15, 0.85, len(presence))
    hits = size * rng.beta(4 * ease, 4 * (1 - ease), shape)
    union = size + rng.lognormal(5, 1, shape) * (rng.random(shape) < 0.8 * presence)
    return len(size), lambda drawn: PooledRatio(hits[drawn], union[drawn], union[drawn])


def abo500():
    if not (shared := os.environ.get("SPLATBENCH_SHARED")):
        print("Without SPLATBENCH_SHARED, the ABO-500 rows are left out.")
        return None
    folder = Path(shared) / "data" / "abo500"
    ranges, masses = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("preds_mass", "filtered_product_weights")
    )
    return np.mean(list(ranges.values()), axis=1), np.array([masses[name.partition("_")[0]] for name in ranges])


def populations(masses):
    """By name: the metric, the population's size, and its statistic on drawn scenes."""
    lifter = [row for one in literature.published() for row in one.rows if row.scenes and not row.rung]
    found = {
        "mIoU, 17 published scenes": ("miou", *mean_of(np.array([v for row in lifter for v in row.scenes.values()]))),
        "mIoU near 1, simulated": ("miou", *mean_of(np.random.default_rng(0).beta(12, 1.3, 2000))),
        "Pooled IoU, 6 classes, simulated": ("miou", *pooled_iou(np.array([1, 0.9, 0.8, 0.7, 0.3, 0.2]))),
        "Pooled IoU, 100 classes, simulated": ("miou", *pooled_iou(np.geomspace(1, 0.04, 100))),
    }
    if masses:
        predicted, truth = masses
        terms = errors(predicted, truth)
        found |= {METRICS[metric].label: (metric, *mean_of(values)) for metric, values in terms.items()}
        found["PRA"] = "pra", 100, lambda drawn: pairwise_accuracy(predicted[drawn], truth[drawn])
        spread = np.random.default_rng(0).lognormal(0, 0.3, 100)
        stated = calibration(predicted, spread**2, np.array(True), truth)
        simulated = {
            "coverage_90": mean_of(stated["coverage_90"]),
            "log_score": mean_of(stated["log_score"]),
            "z_rms": (100, lambda drawn: Combined(np.sqrt, [Mean(stated["z"][drawn] ** 2)])),
            "spread_correlation": (100, lambda at: RankCorrelation(spread[at], terms["alde"][at], np.arange(len(at)))),
        }
        found |= {f"{METRICS[name].label}, simulated spreads": (name, *one) for name, one in simulated.items()}
    return found


def student(statistic):
    values = statistic.pseudo_values()
    return values.mean() + stdtrit(len(values) - 1, [0.025, 0.975]) * values.std(ddof=1) / np.sqrt(len(values))


def coverage(metric, size, statistic_of, scenes, method):
    """Among the samples that give an interval."""
    rng, truth = np.random.default_rng(scenes), statistic_of(np.arange(size)).value
    held, trusted = [], []
    for _ in range(TRIALS):
        statistic = statistic_of(rng.integers(size, size=scenes))
        ends = student(statistic) if method == "student" else intervals.interval(statistic, method, metric.bounds)
        withheld = method == "percentile" and statistic.classes > 1
        trusted.append(scenes >= intervals.fewest_scenes(statistic, metric) and not withheld)
        if ends is not None and np.ptp(ends) > 0:
            held.append(ends[0] <= truth <= ends[1])
    return f"{np.mean(held):.2f}" if np.mean(trusted) > 0.5 else f"({np.mean(held):.2f})"


def false_alarms(size, statistic_of, scenes, trials=TRIALS):
    """Two methods whose results on each scene come from the one population."""
    rng, alarms = np.random.default_rng(scenes), 0
    for _ in range(trials):
        drawn = rng.integers(size, size=2 * scenes)
        one, other = statistic_of(drawn[:scenes]), statistic_of(drawn[scenes:])
        test = paired_difference(one, other, lambda drawn=drawn: statistic_of(drawn))
        alarms += bool(test and test.p <= ALPHA)
    return f"{alarms / trials:.3f}"


def difference_coverage(one, other, scenes):
    rng, held = np.random.default_rng(scenes), 0
    for drawn in rng.integers(len(one), size=(TRIALS, scenes)):
        low, high = paired_difference(Mean(one[drawn]), Mean(other[drawn]), None).interval(ALPHA)
        held += low <= np.mean(one - other) <= high
    return f"{held / TRIALS:.2f}"


def show(title, sizes, rows):
    print(f"\n| {title} | {' | '.join(map(str, sizes))} |\n|-|{'-|' * len(sizes)}")
    for name, measure in rows.items():
        print(f"| {name} | {' | '.join(measure(scenes) for scenes in sizes)} |", flush=True)


def main():
    masses = abo500()
    found, few = populations(masses), (7, 10, 100)
    for method, sizes in (("bootstrap-t", SIZES), ("percentile", few), ("student", few)):
        rows = {
            name: lambda scenes, one=one, method=method: coverage(METRICS[one[0]], *one[1:], scenes, method)
            for name, one in found.items()
        }
        show(f"Coverage, {method}", sizes, rows)
    tested = [name for name in found if name.startswith(("mIoU, 17", "Pooled IoU, 6", "ADE", "APE", "PRA"))]
    show("False alarms", few, {name: lambda n, name=name: false_alarms(*found[name][1:], n) for name in tested})
    if masses:
        scaled, own = (errors(factor * masses[0], masses[1]) for factor in (0.55, 1))
        rows = {
            METRICS[m].label: lambda n, m=m: difference_coverage(scaled[m], own[m], n) for m in ("ade", "alde", "ape")
        }
        show("Coverage of a difference, 0.55 times against 1", (7, 10, 20, 100), rows)


if __name__ == "__main__":
    main()
