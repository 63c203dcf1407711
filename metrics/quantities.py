"""Errors of a positive quantity, such as mass, as NeRF2Physics defines them, and where they come from.

An item is an object or a measured point. `scene` gives each item's scene, numbered from 0 without a gap.
"""

import numpy as np

from .pair_order import PairOrder
from .statistics import Mean, PooledRatio, Statistic

GAPS = ("gap_perception", "gap_fusion", "gap_geometry")


def errors(predicted: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """Each item's term of ADE, ALDE, APE, MnRE and the signed log bias."""
    log_ratio = np.log(predicted) - np.log(truth)
    return {
        "ade": np.abs(predicted - truth),
        "alde": np.abs(log_ratio),
        "ape": np.abs(predicted - truth) / truth,
        "mnre": np.minimum(predicted / truth, truth / predicted),
        "log_bias": log_ratio,
    }


def log_gaps(
    predicted: np.ndarray, with_observations: np.ndarray, with_materials: np.ndarray, truth: np.ndarray
) -> dict[str, np.ndarray]:
    """The steps in the logarithm from a prediction, by the two oracle rungs, to the truth. They sum to its log bias."""
    steps = -np.diff(np.log([predicted, with_observations, with_materials, truth]), axis=0)
    return dict(zip(GAPS, steps, strict=True))


def pooled_mean(values: np.ndarray, scene: np.ndarray) -> Statistic:
    """The mean over all items, so that a scene with more of them counts for more."""
    sums, counts = np.bincount(scene, values), np.bincount(scene)
    if not np.ptp(counts):
        return Mean(sums / counts)
    return PooledRatio(sums[:, None], counts[:, None], counts[:, None])


def pairwise_accuracy(predicted: np.ndarray, truth: np.ndarray, scene: np.ndarray | None = None) -> PairOrder:
    """PRA: the share of pairs put in the right order. Tied truths are skipped, and tied predictions are wrong.

    Pairs within a scene count as those across scenes do. By default each item is a scene.
    """
    return PairOrder(predicted, truth, np.arange(len(truth)) if scene is None else scene)
